// Fills a texture with red that rises to the right and green that rises downwards.

RWTexture2D<float4> Output;

[numthreads(16, 16, 1)]
void main(uint2 id : SV_DispatchThreadID) {
    Output[id] = float4(id % 256 / 255.0, 0.2, 1);
}
