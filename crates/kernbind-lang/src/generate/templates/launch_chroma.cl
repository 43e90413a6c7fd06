    const int row = get_global_id(0); //? CPU
    for (int column = $MARGIN; column < $COLUMNS - $MARGIN; column++) kb_chroma_block(kb, column, row); //? CPU
    // Away from the ends of the row, the compiler could drop the clamps. //? MARGIN
    #pragma clang loop vectorize(disable) unroll(disable) //? MARGIN
    for (int end = 0; end < 2 * $MARGIN; end++) kb_chroma_block(kb, end < $MARGIN ? end : $COLUMNS - 2 * $MARGIN + end, row); //? MARGIN
    const uint item = get_global_id(0); //? !CPU
    if (item < $COLUMNS * $ROWS) kb_chroma_block(kb, item % $COLUMNS, item / $COLUMNS); //? !CPU
}
