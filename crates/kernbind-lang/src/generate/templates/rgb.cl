// The Y, U, V and alpha of an upright pixel of a video frame.
KB_FUNCTION float4 $AT_samples(const kb_context *kb, int upright_x, int upright_y) {
    const int x = $STOREDX, y = $STOREDY;
    const int column = x / $BLOCKWIDTH, row = y / $BLOCKHEIGHT;
    const float luma = $LUMA;
    const float u = $U;
    const float v = $V;
    return (float4)(luma, u, v, $ALPHA);
}

KB_FUNCTION float4 $AT_color_of(float4 samples) {
    const float luma = samples.x, u = samples.y, v = samples.z;
    return (float4)(
        kb_unit_range($RED),
        kb_unit_range($GREEN),
        kb_unit_range($BLUE),
        samples.w);
}

KB_FUNCTION float4 $AT_rgb(const kb_context *kb, int x, int y) { return $AT_color_of($AT_samples(kb, x, y)); }
