    // There are $ITEMS work-items, however many elements there are.
    for (int x = (long)$COUNT * item / $ITEMS, end = $COUNT * (item + 1L) / $ITEMS; x < end; x++) //? RUNS
        kb_element(kb, x, 0, 0); //? RUNS
    for (int row = (long)$ROWS * item / $ITEMS, end = $ROWS * (item + 1L) / $ITEMS; row < end; row++) //? ROWS
        for (int x = 0; x < $XRES; x++) kb_element(kb, x, row % $YRES, row / $YRES); //? ROWS
    for (uint item = get_global_id(0); item < $COUNT; item += $ITEMS) //? !CPU
        kb_element(kb, item, 0, 0); //? STRIDED
        kb_element(kb, item % $XRES, item / $XRES % $YRES, item / $XRES / $YRES); //? SCATTERED
}
