// So many elements certainly lie around the one being worked on, so reads within them need no border.
typedef struct {
    int sides, above, below;
    uint zero; // A zero that the compiler may not know of.
} kb_halo;

// In a stencil the compiler settles this, and the border's code goes.
KB_FUNCTION bool kb_is_within(int index, int own, int before, int after) {
    return before + after > 0 && (uint)index - own + before <= before + after;
}

// `index` as an offset from `own`. Sums of `int2` may wrap, which would hide that columns follow one another.
KB_FUNCTION long kb_beside(int index, int own) { return (long)own + (int)((uint)index - own); }
