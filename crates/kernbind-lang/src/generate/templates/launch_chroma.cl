    for (int column = 0; column < $COLUMNS; column++) kb_chroma_block(kb, column, item); //? CPU
    const uint item = get_global_id(0); //? !CPU
    if (item < $COLUMNS * $ROWS) kb_chroma_block(kb, item % $COLUMNS, item / $COLUMNS); //? !CPU
}
