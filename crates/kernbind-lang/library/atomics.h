// Atomic operations on floats, which OpenCL C 1.2 lacks.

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

#ifdef cl_khr_fp64
KB_FUNCTION double atomic_add_double(volatile global double *target, double value) {
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
    ulong seen = as_ulong(*target), expected;
    do {
        expected = seen;
        seen = atom_cmpxchg((volatile global ulong *)target, expected, as_ulong(as_double(expected) + value));
    } while (seen != expected);
    return as_double(seen);
}
#endif
