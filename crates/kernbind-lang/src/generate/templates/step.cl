KB_FUNCTION void kb_step(
    int x, int y, int z, kb_room room$PARAMETERS
) {
    kb_context kb_state = {
        $VALUES
    };
    kb_state.room = room;
    kb_element(&kb_state, x, y, z);
}
