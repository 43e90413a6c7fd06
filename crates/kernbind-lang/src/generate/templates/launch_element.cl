kernel void $ENTRY(
    $LEADINGPARAMETERS
    int x, int y, int z
) {
    kb_context kb_state = {
        $VALUES
    };
    kb_element(&kb_state, x, y, z); //? !CHROMA
    kb_chroma_block(&kb_state, x, y); //? CHROMA
}
