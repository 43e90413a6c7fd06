    // A work-item for each row. Away from its ends there are no clamps, and the compiler vectorises. //? MARGIN
    // A work-item for each row, so that the compiler vectorises along it. //? !MARGIN
    const int y = $ITEM % $YRES, z = $ITEM / $YRES;
    kb->halo.sides = $MARGIN; //? MARGIN
    $WIDEST
    for (int x = $MARGIN; x < $XRES - $MARGIN; x++) kb_element(kb, x, y, z);
    kb->halo.sides = 0; //? MARGIN
    #pragma clang loop vectorize(disable) unroll(disable) //? MARGIN
    for (int end = 0; end < 2 * $MARGIN; end++) kb_element(kb, end < $MARGIN ? end : $XRES - 2 * $MARGIN + end, y, z); //? MARGIN
}
