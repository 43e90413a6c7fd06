// Reductions and other collectives over a work-group.

// This work-item's place among all those of its group, and their number.
KB_FUNCTION int kb_group_rank(void) {
    return get_local_id(0) + get_local_size(0) * (get_local_id(1) + get_local_size(1) * get_local_id(2));
}

KB_FUNCTION int kb_group_count(void) { return get_local_size(0) * get_local_size(1) * get_local_size(2); }

// Replaces `value` by the combination of the whole group's: 32 items each fold a column of `scratch`, and the first
// folds their results. The order is fixed, so sums repeat exactly. The last barrier frees `scratch` for reuse.
#define kb_group_reduce(combine, value, scratch)                                        \
    int rank = kb_group_rank(), count = kb_group_count();                               \
    scratch[rank] = value;                                                              \
    barrier(CLK_LOCAL_MEM_FENCE);                                                       \
    if (rank < 32) {                                                                    \
        for (int i = rank + 32; i < count; i += 32) value = combine(value, scratch[i]); \
        scratch[rank] = value;                                                          \
    }                                                                                   \
    barrier(CLK_LOCAL_MEM_FENCE);                                                       \
    if (rank == 0) {                                                                    \
        for (int i = 1; i < count && i < 32; i++) value = combine(value, scratch[i]);   \
        scratch[0] = value;                                                             \
    }                                                                                   \
    barrier(CLK_LOCAL_MEM_FENCE);                                                       \
    value = scratch[0];                                                                 \
    barrier(CLK_LOCAL_MEM_FENCE)

#define kb_add(a, b) ((a) + (b))

// Every item of the group must make the call, and each gets the result. `scratch` has an element for each item.
KB_FUNCTION float group_sum(float value, local float *scratch) {
    kb_group_reduce(kb_add, value, scratch);
    return value;
}
KB_FUNCTION int group_sum(int value, local int *scratch) {
    kb_group_reduce(kb_add, value, scratch);
    return value;
}
KB_FUNCTION uint group_sum(uint value, local uint *scratch) {
    kb_group_reduce(kb_add, value, scratch);
    return value;
}

KB_FUNCTION float group_min(float value, local float *scratch) {
    kb_group_reduce(fmin, value, scratch);
    return value;
}
KB_FUNCTION int group_min(int value, local int *scratch) {
    kb_group_reduce(min, value, scratch);
    return value;
}
KB_FUNCTION uint group_min(uint value, local uint *scratch) {
    kb_group_reduce(min, value, scratch);
    return value;
}

KB_FUNCTION float group_max(float value, local float *scratch) {
    kb_group_reduce(fmax, value, scratch);
    return value;
}
KB_FUNCTION int group_max(int value, local int *scratch) {
    kb_group_reduce(max, value, scratch);
    return value;
}
KB_FUNCTION uint group_max(uint value, local uint *scratch) {
    kb_group_reduce(max, value, scratch);
    return value;
}
