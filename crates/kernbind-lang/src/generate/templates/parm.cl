#define $AT_bound $BOUND
#define $AT_tuplesize $TUPLESIZE

KB_FUNCTION $TYPE $AT_get(const kb_context *kb) { return kb->$NAME_value; }
