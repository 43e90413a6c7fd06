    // A work-item for each row. Away from its ends the compiler drops the clamps, and vectorises. //? MARGIN
    // A work-item for each row, so that the compiler vectorises along it. //? !MARGIN
    const int y = get_global_id(0) % $YRES, z = get_global_id(0) / $YRES;
    for (int x = $MARGIN; x < $XRES - $MARGIN; x++) kb_element(kb, x, y, z);
    #pragma clang loop vectorize(disable) unroll(disable) //? MARGIN
    for (int end = 0; end < 2 * $MARGIN; end++) kb_element(kb, end < $MARGIN ? end : $XRES - 2 * $MARGIN + end, y, z); //? MARGIN
}
