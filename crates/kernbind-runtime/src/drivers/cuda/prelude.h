// The work-item functions, for kernels that CUDA launches. NVIDIA's own read %envreg registers,
// which only its OpenCL library sets. ptx.rs replaces the instructions that are marked `kernbind.`.

#define KERNBIND_INLINE static inline __attribute__((always_inline, unused))

#define KERNBIND_REGISTER(function, name, beyond) \
    KERNBIND_INLINE size_t function(uint axis) { \
        uint x, y, z; \
        __asm__("mov.u32 %0, %%" name ".x;" : "=r"(x)); \
        __asm__("mov.u32 %0, %%" name ".y;" : "=r"(y)); \
        __asm__("mov.u32 %0, %%" name ".z;" : "=r"(z)); \
        return axis == 0 ? x : axis == 1 ? y : axis == 2 ? z : beyond; \
    }

KERNBIND_REGISTER(kernbind_group_id, "ctaid", 0)
KERNBIND_REGISTER(kernbind_num_groups, "nctaid", 1)

KERNBIND_INLINE size_t kernbind_global_offset(uint axis) {
    ulong x, y, z;
    __asm__("/* kernbind.offset_x */ mov.u64 %0, 0;" : "=l"(x));
    __asm__("/* kernbind.offset_y */ mov.u64 %0, 0;" : "=l"(y));
    __asm__("/* kernbind.offset_z */ mov.u64 %0, 0;" : "=l"(z));
    return axis == 0 ? x : axis == 1 ? y : axis == 2 ? z : 0;
}

KERNBIND_INLINE uint kernbind_work_dim(void) {
    ulong dimensions;
    __asm__("/* kernbind.dimensions */ mov.u64 %0, 0;" : "=l"(dimensions));
    return (uint)dimensions;
}

KERNBIND_INLINE size_t kernbind_global_size(uint axis) {
    return kernbind_num_groups(axis) * get_local_size(axis);
}

KERNBIND_INLINE size_t kernbind_index(uint axis) {
    return kernbind_group_id(axis) * get_local_size(axis) + get_local_id(axis);
}

KERNBIND_INLINE size_t kernbind_global_id(uint axis) {
    return kernbind_index(axis) + kernbind_global_offset(axis);
}

KERNBIND_INLINE size_t kernbind_global_linear_id(void) {
    size_t row = kernbind_index(2) * kernbind_global_size(1) + kernbind_index(1);
    return row * kernbind_global_size(0) + kernbind_index(0);
}

#undef KERNBIND_REGISTER
#undef KERNBIND_INLINE

#define get_group_id kernbind_group_id
#define get_num_groups kernbind_num_groups
#define get_global_offset kernbind_global_offset
#define get_work_dim kernbind_work_dim
#define get_global_size kernbind_global_size
#define get_global_id kernbind_global_id
#define get_global_linear_id kernbind_global_linear_id
#line 1 "<source>"
