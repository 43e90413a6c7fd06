#define INDEX(x, y, z) (height_stride_offset + height_stride_x * (x) + height_stride_y * (y) + height_stride_z * (z))

kernel void kernelName(
    int height_stride_x, int height_stride_y, int height_stride_z, int height_stride_offset,
    global float *height,
#ifdef HAS_mask
    global float *mask,
#endif
    global float *__scratch)
{
    int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    float sum = 0;
    for (int dz = -1; dz <= 1; dz++)
        for (int dy = -1; dy <= 1; dy++)
            for (int dx = -1; dx <= 1; dx++)
                sum += height[INDEX(x + dx, y + dy, z + dz)];
    float result = sum / 27;
#ifdef HAS_mask
    if (mask[INDEX(x, y, z)] < 0.5) result = height[INDEX(x, y, z)];
#endif
    __scratch[INDEX(x, y, z)] = result;
}

kernel void writeBack(
    int height_stride_x, int height_stride_y, int height_stride_z, int height_stride_offset,
    global float *height,
#ifdef HAS_mask
    global float *mask,
#endif
    global float *__scratch)
{
    int idx = INDEX(get_global_id(0), get_global_id(1), get_global_id(2));
    height[idx] = __scratch[idx];
}
