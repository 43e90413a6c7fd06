    // A work-item takes a band of rows through several iterations in one sweep. Each iteration
    // trails the one before it by $RADIUS row(s), and keeps its last $RINGROWS in a ring that stays in cache.
    // Bands overlap, so that none waits for another.
    const int top = get_global_id(0) * $BAND, bottom = min(top + $BAND, $YRES), iteration = kb->iteration;
    const int lead = (kb_levels - 1) * $RADIUS;
    global $STORED *rings = kb_rings + get_global_id(0) * $RINGS * $RING;
    for (int front = top - lead; front < bottom + lead; front++) {
        for (int level = 0; level < kb_levels; level++) {
            const int y = front - level * $RADIUS, overlap = lead - level * $RADIUS;
            if (y < max(top - overlap, 0) || y >= min(bottom + overlap, $YRES)) continue;
            const bool first = level == 0, last = level == kb_levels - 1;
            kb->iteration = iteration + level;
            kb_row(kb, y,
                first ? $PARAMETER_read : rings + (level - 1) * $RING, first ? -1 : $RINGROWS - 1,
                last ? $PARAMETER_write : rings + level * $RING, last ? -1 : $RINGROWS - 1);
        }
    }
}
