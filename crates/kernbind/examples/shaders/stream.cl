// Reads and writes every element once, so that memory is all that limits it.

__attribute__((reqd_work_group_size(256, 1, 1)))
kernel void stream(global const float4 *Input, global float4 *Output) {
    uint id = (get_group_id(1) * 1024 + get_group_id(0)) * 256 + get_local_id(0);
    Output[id] = Input[id] * 2 + 1;
}
