// The value of an element before this launch, unless the data is written in place.
KB_FUNCTION $TYPE $AT_load(const kb_context *kb, int x, int y, int z) {
    $LOAD
}

KB_FUNCTION $TYPE $AT_load_written(const kb_context *kb, int x, int y, int z) {
    $LOADWRITTEN
}

KB_FUNCTION void $AT_store(kb_context *kb, int x, int y, int z, $TYPE value) {
    if (!($FINITE)) kb_report(kb, 2 * $NUMBER + 1, kb->sites[2 * $NUMBER + 1], x, y, z); //? CHECKFINITE
    $STORE
}

// Carries an element over to the buffer that is being written.
KB_FUNCTION void $AT_keep(kb_context *kb, int x, int y, int z) {
    $KEEP
}
