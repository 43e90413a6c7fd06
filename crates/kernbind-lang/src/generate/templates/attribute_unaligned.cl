KB_FUNCTION $TYPE $AT_get(kb_context *kb) {
    if ($ELEMENT < $LEN) return $AT_load_written(kb, $ELEMENT, 0, 0); //? COPIED
    return $AT_getAt(kb, $ELEMENT);
}

KB_FUNCTION $TYPE $AT_set(kb_context *kb, $TYPE value) {
    $AT_setAt(kb, $ELEMENT, value);
    return value;
}
