// So many elements certainly lie above and below the one being worked on, so reads within them need no border.
typedef struct {
    int above, below;
} kb_halo;

// In a stencil the compiler settles this, and the border's code goes.
KB_FUNCTION bool kb_is_within(int index, int own, int before, int after) {
    return before + after > 0 && (uint)index - own + before <= before + after;
}

// Stands for the index of a channel of an element of a window. Flattening knows it by its name.
KB_FUNCTION int kb_neighbour(int channel, int x, int y, int z) { return 0; }
