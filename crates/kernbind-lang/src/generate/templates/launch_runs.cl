    // A work-item for each run of $EACH elements.
    const int first = item * $EACH, count = min($EACH, $COUNT - first);
    for (int x = first; x < first + count; x++) kb_element(kb, $BEGINx, 0, 0);
}
