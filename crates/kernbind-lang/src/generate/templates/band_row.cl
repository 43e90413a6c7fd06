// One iteration of one row. A mask of -1 addresses the whole picture, and a smaller one a ring of rows.
KB_FUNCTION void kb_row(
    kb_context *kb, int y,
    global const $STORED *restrict from, int from_mask, global $STORED *restrict to, int to_mask
) {
    kb->$OWNER_read = from;
    kb->$OWNER_read_rows = from_mask;
    kb->$OWNER_write = to;
    kb->$OWNER_write_rows = to_mask;
    kb->halo.sides = $RADIUS;
    $WIDEST
    for (int x = $RADIUS; x < $XRES - $RADIUS; x++) kb_element(kb, x, y, 0);
    kb->halo.sides = 0;
    #pragma clang loop vectorize(disable) unroll(disable)
    for (int end = 0; end < 2 * $RADIUS; end++) kb_element(kb, end < $RADIUS ? end : $XRES - 2 * $RADIUS + end, y, 0);
}
