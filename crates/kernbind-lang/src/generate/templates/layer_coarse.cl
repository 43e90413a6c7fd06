// Several pixels lie over each of this layer's, as luma does over chroma. The first of them owns it.
KB_FUNCTION bool $AT_is_owned(const kb_context *kb) { return $X % $ACROSS == 0 && $Y % $DOWN == 0; }

KB_FUNCTION $TYPE $AT_get(const kb_context *kb) {
    if ($AT_is_owned(kb)) return $AT_load_written(kb, $X / $ACROSS, $Y / $DOWN, 0);
    return $AT_load(kb, $X / $ACROSS, $Y / $DOWN, 0);
}

KB_FUNCTION $TYPE $AT_set(kb_context *kb, $TYPE value) {
    if ($AT_is_owned(kb)) $AT_store(kb, $X / $ACROSS, $Y / $DOWN, 0, value);
    return value;
}
