KB_FUNCTION void kb_step(
    int x, int y, int z, kb_halo halo$PARAMETERS
) {
    kb_context kb_state = {
        $VALUES
    };
    kb_state.halo = halo;
    kb_element(&kb_state, x, y, z);
}
