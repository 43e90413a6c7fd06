
// Many iterations in one launch. Each has $PARTS part(s). A work-item claims its own, and then any that no one
// has. `kb_claims` counts the parts that are done, and then each part's iterations that are claimed.
kernel void $ENTRY(
    $LAUNCHPARAMETERS
) {
    for (int round = 0, done; round < kb_rounds; round = done / $PARTS) {
        int finished = 0;
        for (int turn = 0; turn < $PARTS; turn++) {
            const int part = (get_global_id(0) * $SHARE + turn) % $PARTS;
            global int *claim = kb_claims + (part + 1) * $SPACING;
            if (__atomic_load_n(claim, __ATOMIC_RELAXED) != round) continue;
            if (!__sync_bool_compare_and_swap(claim, round, round + 1)) continue;
            const int end = (part + 1L) * $ITEMS / $PARTS;
            for (int item = (long)part * $ITEMS / $PARTS; item < end; item++) kb_item(
                $PASSED
                item);
            finished++;
        }
        if (finished) __atomic_fetch_add(kb_claims, finished, __ATOMIC_RELEASE);
        while ((done = __atomic_load_n(kb_claims, __ATOMIC_ACQUIRE)) < (round + 1) * $PARTS) {
#ifdef __SSE2__
            __builtin_ia32_pause();
#endif
        }
    }
}
