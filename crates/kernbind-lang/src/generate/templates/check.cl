// --check. Each channel of the report holds a rank, a count, and a ring of records. A work-item
// adds a record when its element is the lowest so far, so the lowest of all is among the last.

KB_FUNCTION void kb_mark(kb_context *kb, int slot, int site) { kb->sites[slot] = site; }

KB_FUNCTION void kb_report(kb_context *kb, int channel, int site, int x, int y, int z) {
    global int *report = kb->report + channel * (2 + 5 * $RING);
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

// Reports an index that a bounds guard has refused.
KB_FUNCTION bool kb_stray(kb_context *kb, int subject, int site, long index) {
    kb_report(kb, 2 * subject, site, convert_int_sat(index), 0, 0);
    return false;
}

// Notes which element updates a number of a binding, and reports a second one. `start` and `count` are the binding's notes.
KB_FUNCTION void kb_watch(kb_context *kb, int binding, int start, int count, int site, long number) {
    if (number < 0 || number >= count) return;
    const int own = at_elemnum(kb) + 1, first = atomic_cmpxchg(kb->report + $NOTES + start + number, 0, own);
    if (first != 0 && first != own) kb_report(kb, $RACES + binding, site, number, first - 1, 0);
}
