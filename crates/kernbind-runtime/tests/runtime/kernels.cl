// One program for most tests, since each build takes a second.

kernel void scale_add(global uint *x, uint factor, uint term) {
    x[get_global_id(0)] = x[get_global_id(0)] * factor + term;
}

kernel void vadd(global const uint *a, global const uint *b, global uint *sum) {
    size_t i = get_global_id(0);
    sum[i] = a[i] + b[i];
}

// Does not say that it only reads `from`.
kernel void copy_words(global uint *from, global uint *to) {
    to[get_global_id(0)] = from[get_global_id(0)];
}

kernel void copy_wide(global const uint16 *from, global uint16 *to) {
    to[get_global_id(0)] = from[get_global_id(0)];
}

// Takes long enough that work which fails to wait for it overtakes it.
kernel void churn(global uint *x, uint rounds) {
    uint value = x[get_global_id(0)];
    for (uint i = 0; i < rounds; i++) value = (value ^ (value >> 7)) * 1664525u + 1013904223u;
    x[get_global_id(0)] = value;
}

// Writes 28 numbers for each work-item: seven functions, on each axis and one beyond.
kernel void identify(global uint *out) {
    size_t item = 0;
    for (int axis = 2; axis >= 0; axis--)
        item = item * get_global_size(axis) + get_global_id(axis) - get_global_offset(axis);
    for (uint axis = 0; axis < 4; axis++) {
        global uint *row = out + item * 28 + axis * 7;
        row[0] = get_global_id(axis);
        row[1] = get_global_size(axis);
        row[2] = get_global_offset(axis);
        row[3] = get_local_id(axis);
        row[4] = get_local_size(axis);
        row[5] = get_group_id(axis);
        row[6] = get_num_groups(axis);
    }
}

typedef struct {
    uchar tag;
    float weight;
    ulong serial;
    short last;
} record;

constant uint table[3] = {11, 22, 33};

kernel void unpack(global ulong *out, char tiny, record item, float3 point, ushort small,
                   constant uint *lookup, global const uint *optional) {
    out[0] = tiny;
    out[1] = item.tag + (ulong)item.weight + item.serial + item.last;
    out[2] = (ulong)(point.x + 10 * point.y + 100 * point.z);
    out[3] = small;
    out[4] = lookup[small % 3] + table[small % 3];
    out[5] = optional ? optional[0] : 404;
}

// Reverses each group's values through three separate stretches of local memory.
kernel __attribute__((reqd_work_group_size(32, 1, 1)))
void reverse(global uint *x, local uchar *low, local uint4 *high) {
    local uint middle[32];
    uint mine = get_local_id(0), value = x[get_global_id(0)];
    low[mine] = value;
    middle[mine] = value & 0xff00;
    high[mine] = value & 0xffff0000;
    barrier(CLK_LOCAL_MEM_FENCE);
    x[get_global_id(0)] = low[31 - mine] | middle[31 - mine] | high[31 - mine].w;
}

kernel void nothing(void) {}
