KB_FUNCTION $TYPE $AT_get(const kb_context *kb) { return $AT_getAt(kb, $X, $Y, $Z); }

KB_FUNCTION $TYPE $AT_set(kb_context *kb, $TYPE value) {
    $AT_setAt(kb, $X, $Y, $Z, value);
    return value;
}
