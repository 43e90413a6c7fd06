#define $AT_bound $BOUND
#define $AT_tuplesize $TUPLESIZE
#define $AT_type $TYPE

KB_FUNCTION $TYPE $AT_get(const kb_context *kb) { return kb->$NAME_value; }
