// Code that is only analysed. Each access stores its index at a place of its own.

KB_FUNCTION void kb_mark(kb_context *kb, int slot, int site) { kb->sites[slot] = site; }

KB_FUNCTION void kb_trace(const kb_context *kb, int slot, int x, int y, int z) {
    vstore3((int3)(x, y, z), kb->sites[slot] * $SITES + slot, kb->report);
}
