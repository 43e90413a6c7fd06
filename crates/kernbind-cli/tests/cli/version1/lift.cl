kernel void lift(int stride_x, int stride_y, int stride_z, int stride_offset, global float *height,
#ifdef HAS_mask
                 global float *mask,
#endif
                 float amount, float time) {
    height[stride_offset + get_global_id(0) * stride_x + get_global_id(1) * stride_y + get_global_id(2) * stride_z] += amount + time;
}
