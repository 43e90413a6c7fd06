// Inverts a texture's colours.

Texture2D<float4> Input;
RWTexture2D<float4> Output;

[numthreads(16, 16, 1)]
void main(uint2 id : SV_DispatchThreadID) {
    Output[id] = float4(1 - Input[id].rgb, 1);
}
