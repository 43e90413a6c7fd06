    // $EACH elements for each work-item, a group apart, so that several loads are in flight.
    const uint first = get_group_id(0) * ($GROUP * $EACH) + get_local_id(0);
    if (first + $GROUP * ($EACH - 1) >= $COUNT) {
        for (uint x = first; x < $COUNT; x += $GROUP) kb_element(kb, x, 0, 0);
        return;
    }
    #pragma unroll
    for (int step = 0; step < $EACH; step++) kb_element(kb, first + step * $GROUP, 0, 0);
}
