// BT.601, limited range.
#bind layer luma float
#bind layer chroma float2
#bind layer &!dst uchar3

@KERNEL {
    const float y = 1.164f * fmax(@luma * 255 - 16, 0.0f);
    const float2 c = @chroma.bufferIndex(@ixy / 2) * 255 - 128;
    const float3 rgb = y + (float3)(1.596f * c.y, -0.391f * c.x - 0.813f * c.y, 2.018f * c.x);
    @dst = convert_uchar3_sat_rte(rgb);
}
