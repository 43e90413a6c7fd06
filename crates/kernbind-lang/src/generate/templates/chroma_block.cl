// Works on the pixels that share one chroma sample, and stores them as Y, U and V.
KB_FUNCTION void kb_chroma_block(kb_context *kb, int column, int row) {
    float u_sum = 0, v_sum = 0, pixels = 0;
    #pragma unroll
    for (int pixel = 0; pixel < $BLOCKWIDTH * $BLOCKHEIGHT; pixel++) {
        const int x = column * $BLOCKWIDTH + pixel % $BLOCKWIDTH, y = row * $BLOCKHEIGHT + pixel / $BLOCKWIDTH;
        if (x >= $WIDTH || y >= $HEIGHT) continue; //? RAGGED
        const float old_luma = $LUMA; //? EDITS
        const float old_u = $U; //? EDITS
        const float old_v = $V; //? EDITS
        const float4 old = $AT_rgb(kb, $UPRIGHTX, $UPRIGHTY); //? EDITS
        kb_element(kb, $UPRIGHTX, $UPRIGHTY, 0);
        const float red = kb_unit_range(kb->$OWNER_pixel[0]);
        const float green = kb_unit_range(kb->$OWNER_pixel[1]);
        const float blue = kb_unit_range(kb->$OWNER_pixel[2]);
        float luma = $NEWLUMA;
        float u = $NEWU;
        float v = $NEWV;
        // A pixel that is unchanged but for rounding keeps its samples, even those that RGB cannot hold. //? EDITS
        const bool same = fmax(fmax(fabs(red - old.x), fabs(green - old.y)), fabs(blue - old.z)) < 4e-6f; //? EDITS
        luma = same ? old_luma : luma; //? EDITS
        u = same ? old_u : u; //? EDITS
        v = same ? old_v : v; //? EDITS
        $STORELUMA
        $STOREALPHA
        u_sum += u;
        v_sum += v;
        pixels += 1;
    }
    $STOREU
    $STOREV
}
