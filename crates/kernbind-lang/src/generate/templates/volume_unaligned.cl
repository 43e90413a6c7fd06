KB_FUNCTION $TYPE $AT_get(const kb_context *kb) { return $AT_getAt(kb, kb->x, kb->y, kb->z); }

KB_FUNCTION $TYPE $AT_set(kb_context *kb, $TYPE value) {
    $AT_setAt(kb, kb->x, kb->y, kb->z, value);
    return value;
}
