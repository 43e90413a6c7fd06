__attribute__((min_vector_width($BITS))) //? VECTORS
__attribute__((vec_type_hint(float$LANES))) //? HINT
kernel $ATTRIBUTESvoid $ENTRY( //? !PERSISTENT
    $PARAMETERS //? !PERSISTENT
KB_FUNCTION void kb_item( //? PERSISTENT
    $LEADINGPARAMETERS //? PERSISTENT
    int item //? PERSISTENT
) {
    const int item = get_global_id(0); //? ITEM
