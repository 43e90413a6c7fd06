KB_FUNCTION global int *$AT_offsets(const kb_context *kb) { return (global int *)kb->$OWNER_offsets; }

KB_FUNCTION int $AT_entriesAt(kb_context *kb, int index) {
    if (!$AT_holds(kb, index, $LEN, 0)) return 0;
    return kb->$OWNER_offsets[index + 1] - kb->$OWNER_offsets[index];
}

KB_FUNCTION int $AT_entries(kb_context *kb) {
    return kb->$OWNER_offsets[kb->x + 1] - kb->$OWNER_offsets[kb->x]; //? ALIGNED
    return $AT_entriesAt(kb, $ELEMENT); //? !ALIGNED
}

KB_FUNCTION $SCALAR $AT_compAt(kb_context *kb, int index, int entry) {
    if (!$AT_holds(kb, entry, $AT_entriesAt(kb, index), 0)) return 0;
    return $AT_load(kb, kb->$OWNER_offsets[index] + entry, 0, 0);
}

KB_FUNCTION $SCALAR $AT_comp(kb_context *kb, int entry) {
    if (!$AT_holds(kb, entry, $AT_entries(kb), 0)) return 0; //? CHECKRANGE
    // Signed, as a loop over the entries is, so that the compiler sees that it need not ask. //? !CHECKRANGE
    if (entry < 0 || entry >= $AT_entries(kb)) return 0; //? !CHECKRANGE
    return $AT_load(kb, kb->$OWNER_offsets[$ELEMENT] + entry, 0, 0);
}

KB_FUNCTION $SPACE $STORED *$AT_tupleAt(const kb_context *kb, int index) {
    return $AT_data(kb) + ((uint)index < $LEN ? kb->$OWNER_offsets[index] : 0);
}

KB_FUNCTION $SPACE $STORED *$AT_tuple(const kb_context *kb) { return $AT_tupleAt(kb, $ELEMENT); }
