// The example plug-in has the first two built in, so the tests that need no others run on it too.

kernel __attribute__((reqd_work_group_size(1, 1, 1)))
void vadd(global const uint *a, global const uint *b, global uint *sum, uint count) {
    __attribute__((xcl_pipeline_loop(1)))
    adding: for (uint i = 0; i < count; i++) sum[i] = a[i] + b[i];
}

kernel void invert(global uchar *pixels) {
    pixels[get_global_id(0)] = 255 - pixels[get_global_id(0)];
}

typedef struct {
    uchar small;
    uint large;
} pair;

kernel void every_kind(global uint *restrict out, constant uint *table, local uint *scratch,
                       short number, int3 vector, pair fields,
                       global const volatile uint *optional) {
    size_t self = get_local_id(0);
    scratch[self] = table[self];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[self] = scratch[get_local_size(0) - 1 - self] + number + vector.z + fields.large +
                (optional ? *optional : 0);
}

// Works in whole 512-bit words, so it runs past the end of most buffers.
kernel void overrun(global uint16 *words, uint count) {
    for (uint i = 0; i < count; i++) words[i] = 7;
}
