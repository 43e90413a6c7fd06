KB_FUNCTION $TYPE $AT_get(kb_context *kb) {
    if (kb->$OWNER_written) return $AT_load_written(kb, $OWN); //? FRESH
    return $AT_load(kb, $OWN); //? !COPIED
    return $AT_load_written(kb, $OWN); //? COPIED
}

KB_FUNCTION $TYPE $AT_set(kb_context *kb, $TYPE value) {
    if (!kb->$OWNER_written) $AT_keep(kb, $OWN); //? PARTIAL
    kb->$OWNER_written = true; //? FRESH
    $AT_store(kb, $OWN, value);
    return value;
}
