#define $AT_bound $BOUND
#define $AT_tuplesize $TUPLESIZE

KB_FUNCTION int $AT_len(const kb_context *kb) { return kb->$NAME_length; }
KB_FUNCTION constant $SCALAR *$AT_data(const kb_context *kb) { return kb->$OWNER_read; }

KB_FUNCTION $TYPE $AT_between($TYPE a, $TYPE b, float t) {
    const $TYPE mixed = a + (b - a) * t;
    return kb_unless_weightless(mixed, a, b, t);
}

KB_FUNCTION $TYPE $AT_getAt(kb_context *kb, float t) {
    const float position = kb_snap(kb_unit_range(t) * ($AT_len(kb) - 1), $AT_len(kb));
    const int below = (int)position, above = kb_clamp_index(below + 1, $AT_len(kb));
    return $AT_between($AT_load(kb, below, 0, 0), $AT_load(kb, above, 0, 0), position - below);
}
