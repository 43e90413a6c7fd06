kernel void kernelName(int stride_x, int stride_y, int stride_z, int stride_offset,
                       global float *height, global float *__scratch)
{
    int at = stride_offset + stride_x * get_global_id(0) + stride_y * get_global_id(1) + stride_z * get_global_id(2);
    float sum = 0;
    for (int dz = -1; dz <= 1; dz++)
        for (int dy = -1; dy <= 1; dy++)
            for (int dx = -1; dx <= 1; dx++)
                sum += height[at + stride_x * dx + stride_y * dy + stride_z * dz];
    __scratch[at] = sum / 27;
}

kernel void writeBack(int stride_x, int stride_y, int stride_z, int stride_offset,
                      global float *height, global float *__scratch)
{
    int at = stride_offset + stride_x * get_global_id(0) + stride_y * get_global_id(1) + stride_z * get_global_id(2);
    height[at] = __scratch[at];
}
