// Atomic operations on floats, which OpenCL C 1.2 lacks, and reductions over a work-group.

// Adds to `*target` and returns what it held. NVIDIA's cards do it in one instruction; others must retry until no one
// has come between. The retry compares bits, since a NaN equals nothing.
KB_FUNCTION float atomic_add_float(volatile global float *target, float value) {
#ifdef __NV_CL_C_VERSION
    float old;
    __asm__ volatile("atom.global.add.f32 %0, [%1], %2;" : "=f"(old) : "l"((ulong)target), "f"(value) : "memory");
    return old;
#else
    uint seen = as_uint(*target), expected;
    do {
        expected = seen;
        seen = atomic_cmpxchg((volatile global uint *)target, expected, as_uint(as_float(expected) + value));
    } while (seen != expected);
    return as_float(seen);
#endif
}
KB_FUNCTION float atomic_add_float(volatile local float *target, float value) {
    uint seen = as_uint(*target), expected;
    do {
        expected = seen;
        seen = atomic_cmpxchg((volatile local uint *)target, expected, as_uint(as_float(expected) + value));
    } while (seen != expected);
    return as_float(seen);
}

// Lowers `*target` to `value` and returns what it held. A NaN value is ignored.
// Positive floats are ordered as their bits are, and negative ones the other way. Most values of a large set change
// nothing, so looking first spares nearly all of the atomic operations.
KB_FUNCTION float atomic_min_float(volatile global float *target, float value) {
    float old = *target;
    if (!(value < old)) return old;
    return as_int(value) >= 0 ? as_float(atomic_min((volatile global int *)target, as_int(value)))
                              : as_float(atomic_max((volatile global uint *)target, as_uint(value)));
}
KB_FUNCTION float atomic_min_float(volatile local float *target, float value) {
    float old = *target;
    if (!(value < old)) return old;
    return as_int(value) >= 0 ? as_float(atomic_min((volatile local int *)target, as_int(value)))
                              : as_float(atomic_max((volatile local uint *)target, as_uint(value)));
}

// Raises `*target` to `value` and returns what it held. A NaN value is ignored.
KB_FUNCTION float atomic_max_float(volatile global float *target, float value) {
    float old = *target;
    if (!(value > old)) return old;
    return as_int(value) >= 0 ? as_float(atomic_max((volatile global int *)target, as_int(value)))
                              : as_float(atomic_min((volatile global uint *)target, as_uint(value)));
}
KB_FUNCTION float atomic_max_float(volatile local float *target, float value) {
    float old = *target;
    if (!(value > old)) return old;
    return as_int(value) >= 0 ? as_float(atomic_max((volatile local int *)target, as_int(value)))
                              : as_float(atomic_min((volatile local uint *)target, as_uint(value)));
}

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
