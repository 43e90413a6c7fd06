// OpenCL 2.0's collectives. Each has scratch of its own, which the compiler moves into the kernel.
#define kb_reduction(type, name, combine)                                                                              \
    KB_FUNCTION type name(type value) {                                                                                \
        local type scratch[KB_LARGEST_GROUP];                                                                          \
        kb_group_reduce(combine, value, scratch);                                                                      \
        return value;                                                                                                  \
    }

// The combination of the values of the items before this one, and of its own if `own` is 1.
#define kb_scan(type, name, combine, neutral, own)                                                                     \
    KB_FUNCTION type name(type value) {                                                                                \
        local type scratch[KB_LARGEST_GROUP];                                                                          \
        const int rank = kb_group_rank();                                                                              \
        scratch[rank] = value;                                                                                         \
        barrier(CLK_LOCAL_MEM_FENCE);                                                                                  \
        if (rank == 0) {                                                                                               \
            for (int i = 1; i < kb_group_count(); i++) scratch[i] = combine(scratch[i - 1], scratch[i]);               \
        }                                                                                                              \
        barrier(CLK_LOCAL_MEM_FENCE);                                                                                  \
        value = rank + own > 0 ? scratch[rank + own - 1] : neutral;                                                    \
        barrier(CLK_LOCAL_MEM_FENCE);                                                                                  \
        return value;                                                                                                  \
    }

#define kb_collectives(type, least, greatest, lesser, greater)                                                         \
    kb_reduction(type, work_group_reduce_add, kb_add)                                                                  \
    kb_reduction(type, work_group_reduce_min, lesser)                                                                  \
    kb_reduction(type, work_group_reduce_max, greater)                                                                 \
    kb_scan(type, work_group_scan_inclusive_add, kb_add, 0, 1)                                                         \
    kb_scan(type, work_group_scan_inclusive_min, lesser, greatest, 1)                                                  \
    kb_scan(type, work_group_scan_inclusive_max, greater, least, 1)                                                    \
    kb_scan(type, work_group_scan_exclusive_add, kb_add, 0, 0)                                                         \
    kb_scan(type, work_group_scan_exclusive_min, lesser, greatest, 0)                                                  \
    kb_scan(type, work_group_scan_exclusive_max, greater, least, 0)                                                    \
    KB_FUNCTION type work_group_broadcast(type value, size_t x, size_t y, size_t z) {                                  \
        local type shared;                                                                                             \
        if (get_local_id(0) == x && get_local_id(1) == y && get_local_id(2) == z) shared = value;                      \
        barrier(CLK_LOCAL_MEM_FENCE);                                                                                  \
        value = shared;                                                                                                \
        barrier(CLK_LOCAL_MEM_FENCE);                                                                                  \
        return value;                                                                                                  \
    }                                                                                                                  \
    KB_FUNCTION type work_group_broadcast(type value, size_t x, size_t y) { return work_group_broadcast(value, x, y, 0); } \
    KB_FUNCTION type work_group_broadcast(type value, size_t x) { return work_group_broadcast(value, x, 0, 0); }

kb_collectives(int, INT_MIN, INT_MAX, min, max)
kb_collectives(uint, 0, UINT_MAX, min, max)
kb_collectives(long, LONG_MIN, LONG_MAX, min, max)
kb_collectives(ulong, 0, ULONG_MAX, min, max)
kb_collectives(float, -INFINITY, INFINITY, fmin, fmax)
kb_collectives(double, -INFINITY, INFINITY, fmin, fmax)

KB_FUNCTION int work_group_all(int holds) { return work_group_reduce_min(holds != 0); }

KB_FUNCTION int work_group_any(int holds) { return work_group_reduce_max(holds != 0); }

KB_FUNCTION void work_group_barrier(cl_mem_fence_flags flags) { barrier(flags); }

KB_FUNCTION size_t get_local_linear_id(void) { return kb_group_rank(); }

KB_FUNCTION size_t get_enqueued_local_size(uint axis) { return get_local_size(axis); }

KB_FUNCTION size_t get_global_linear_id(void) {
    return get_global_id(0) + get_global_size(0) * (get_global_id(1) + get_global_size(1) * get_global_id(2));
}
