// `results` holds a sum, a minimum and a maximum, then the sum of what the additions returned.
kernel void in_global(global float *results, global float *in) {
    float value = in[get_global_id(0)];
    atomic_add_float(results, value == value ? value : 0);
    atomic_min_float(results + 1, value);
    atomic_max_float(results + 2, value);
    atomic_add_float(results + 3, atomic_add_float(results + 4, 1));
}

kernel void in_local(global float *results, global float *in) {
    local float shared[3];
    if (get_local_id(0) == 0) vstore3((float3)(0, INFINITY, -INFINITY), 0, shared);
    barrier(CLK_LOCAL_MEM_FENCE);
    float value = in[get_global_id(0)];
    atomic_add_float(shared, value == value ? value : 0);
    atomic_min_float(shared + 1, value);
    atomic_max_float(shared + 2, value);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0) {
        atomic_add_float(results, shared[0]);
        atomic_min_float(results + 1, shared[1]);
        atomic_max_float(results + 2, shared[2]);
    }
}

// Each item of one group writes what it was told.
kernel void reduce(global float *out, global float *in) {
    local float floats[256];
    local int ints[256];
    local uint uints[256];
    int item = get_global_id(0) + get_global_size(0) * get_global_id(1);
    float value = in[item];
    out += 5 * item;
    out[0] = group_sum(value, floats);
    out[1] = group_min(value, floats);
    out[2] = group_max(value, floats);
    out[3] = group_min((int)value, ints);
    out[4] = group_sum(1u, uints);
}

#if KB_PRECISION == 64
kernel void in_doubles(global double *sum) { atomic_add_double(sum, 1 + 0x1p-30); }
#endif
