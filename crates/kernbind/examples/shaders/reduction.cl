// Each group adds up 256 numbers in local memory. Dispatch it again on the sums until one is left.

__attribute__((reqd_work_group_size(256, 1, 1)))
kernel void reduction(global const float *Input, global float *Sums, uint Count, float Scale) {
    local float partial[256];
    uint id = get_global_id(0), index = get_local_id(0);
    partial[index] = id < Count ? Input[id] * Scale : 0;
    for (uint stride = 128; stride > 0; stride >>= 1) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (index < stride) partial[index] += partial[index + stride];
    }
    if (index == 0) Sums[get_group_id(0)] = partial[0];
}
