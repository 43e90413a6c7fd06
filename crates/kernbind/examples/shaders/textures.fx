// Inverts every layer of a texture array, or makes it grey. Threads beyond the edge do no harm.

Texture2DArray<float4> Input;
RWTexture2DArray<float4> Output;

[numthreads(32, 32, 1)]
void InvertCS(uint3 id : SV_DispatchThreadID) {
    float4 color = Input.Load(int4(id, 0));
    Output[id] = float4(1 - color.rgb, color.a);
}

[numthreads(32, 32, 1)]
void GreyCS(uint3 id : SV_DispatchThreadID) {
    float4 color = Input[id];
    Output[id] = float4(dot(color.rgb, 1.0 / 3).xxx, color.a);
}

technique11 invert {
    pass P0 { SetComputeShader(CompileShader(cs_5_0, InvertCS())); }
}

technique11 grey {
    pass P0 { SetComputeShader(CompileShader(cs_5_0, GreyCS())); }
}
