    // A work-item for each column of $EACH elements, which share their loads and their addresses.
    const uint item = get_global_id(0);
    if (item >= $ITEMSu) return;
    const int x = item % $XRES, top = item / $XRES % $STRIPS * $EACH, z = item / $XRES / $STRIPS;
    if (top + $EACH > $YRES) { //? RAGGED
        for (int y = top; y < $YRES; y++) kb_element(kb, x, y, z); //? RAGGED
        return; //? RAGGED
    } //? RAGGED
    #pragma unroll
    for (int row = 0; row < $EACH; row++) {
        kb->halo = (kb_halo){.above = row, .below = $EACH - 1 - row};
        kb_element(kb, x, top + row, z);
    }
}
