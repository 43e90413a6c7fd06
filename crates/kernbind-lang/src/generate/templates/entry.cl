kernel $ATTRIBUTESvoid $ENTRY( //? !PERSISTENT
    $PARAMETERS //? !PERSISTENT
KB_FUNCTION void kb_item( //? PERSISTENT
    $LEADINGPARAMETERS //? PERSISTENT
    int item //? PERSISTENT
) {
    kb_context kb_state = {
        $VALUES
    };
    kb_context *kb = &kb_state;
    kb->halo.zero = get_global_id(1); //? OPAQUE
