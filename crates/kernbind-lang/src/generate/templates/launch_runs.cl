    // A work-item for each run of $EACH elements, so that the compiler vectorises along it.
    const int first = $ITEM * $EACH, count = min($EACH, $COUNT - first);
    for (int x = first; x < first + count; x++) kb_element(kb, $BEGINx, 0, 0);
}
