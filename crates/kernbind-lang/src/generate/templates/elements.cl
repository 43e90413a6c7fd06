#define $AT_bound $BOUND
#define $AT_len $LEN
#define $AT_tuplesize $TUPLESIZE

KB_FUNCTION $SPACE $STORED *$AT_data(const kb_context *kb) { return ($SPACE $STORED *)$POINTER; }
KB_FUNCTION long $AT_bytes(const kb_context *kb) { return $BYTES; }

// Whether `index` is below `size`. `slot` is 0 for a read and 1 for a write.
KB_FUNCTION bool $AT_holds(kb_context *kb, int index, int size, int slot) {
    if ((uint)index >= size) kb_report(kb, 2 * $NUMBER, kb->sites[2 * $NUMBER + slot], index, 0, 0); //? CHECKRANGE
    return (uint)index < size;
}
