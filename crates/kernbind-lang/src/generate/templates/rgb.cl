// The colour of an upright pixel of a video frame.
KB_FUNCTION float4 $AT_rgb(const kb_context *kb, int upright_x, int upright_y) {
    const int x = $STOREDX, y = $STOREDY;
    const int column = x / $BLOCKWIDTH, row = y / $BLOCKHEIGHT;
    const float luma = $LUMA;
    const float u = $U;
    const float v = $V;
    return (float4)(
        kb_unit_range($RED),
        kb_unit_range($GREEN),
        kb_unit_range($BLUE),
        $ALPHA);
}
