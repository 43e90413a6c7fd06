KB_FUNCTION void kb_body(kb_context *kb);

KB_FUNCTION void kb_element(kb_context *kb, int x, int y, int z) {
    kb->x = x;
    kb->y = y;
    kb->z = z;
    $BEFORE
    kb_body(kb);
    $AFTER
}
