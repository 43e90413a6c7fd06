// --check. Each channel of the report holds a rank, a count, and a ring of records. A work-item
// adds a record when its element is the lowest so far, so the lowest of all is among the last.

KB_FUNCTION void kb_mark(kb_context *kb, int slot, int site) { kb->sites[slot] = site; }

KB_FUNCTION void kb_report(kb_context *kb, int channel, int site, int x, int y, int z) {
    global int *report = kb->report + $SPARE + channel * (2 + 5 * $RING);
    const int element = at_elemnum(kb), rank = INT_MAX - element;
    if (atomic_max(report, rank) < rank) {
        global int *record = report + 2 + 5 * (atomic_inc(report + 1) % $RING);
        record[0] = element;
        record[1] = site;
        record[2] = x;
        record[3] = y;
        record[4] = z;
    }
}

// Whether `base` points into the data that starts at `start`.
KB_FUNCTION bool kb_points_into(long base, long start, long bytes) {
    return start != 0 && base >= start && base < start + bytes;
}

// Passes `index` through if it stays in the data. Else it leads to the report's spare room.
KB_FUNCTION long kb_checked_index(kb_context *kb, global const void *pointer, long step, int binding, int site, long index) {
    const long base = (long)pointer, address = base + index * step;
    long start = 0, bytes = 0;
    $EXTENTS
    if (address >= start && address + step <= start + bytes) return index;
    kb_report(kb, 2 * (binding < 0 ? $BINDINGS : binding), site, convert_int_sat(index), 0, 0);
    return ((long)kb->report + 2 * $SPARE - base) / step;
}
