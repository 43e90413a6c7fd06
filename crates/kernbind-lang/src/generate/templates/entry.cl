kernel $ATTRIBUTESvoid $ENTRY( //? !ROUNDS
    $PARAMETERS //? !ROUNDS
KB_FUNCTION void kb_item( //? ROUNDS
    $LEADINGPARAMETERS //? ROUNDS
    int item //? ROUNDS
) {
    kb_context kb_state = {
        $VALUES
    };
    kb_context *kb = &kb_state;
    kb->room.zero = get_global_id(1); //? OPAQUE
