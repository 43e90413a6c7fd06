kernel void kernelName(
    int stride_x, int stride_y, int stride_z, int stride_offset,
    global float *height,
#ifdef HAS_mask
    global float *mask,
#endif
    float amount)
{
    int idx = stride_offset + stride_x * get_global_id(0) + stride_y * get_global_id(1) + stride_z * get_global_id(2);
    float scale = 1;
#ifdef HAS_mask
    scale = mask[idx];
#endif
    height[idx] += amount * scale;
}
