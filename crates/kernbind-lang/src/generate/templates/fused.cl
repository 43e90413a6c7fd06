typedef struct {
    kb_halo halo;
    $FIELDS
} kb_context;

// All the steps, for one element. What only passes from step to step never reaches memory.
KB_FUNCTION void kb_element(kb_context *kb, int x, int y, int z) {
    $BETWEEN
    $CALLS
}
