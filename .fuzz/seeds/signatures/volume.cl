#define AT(i) h[i]
float peek(const global float *p, int i) { return vload3(i, p).x; }
kernel void kernelName(int stride_x, int stride_y, int stride_z, int stride_offset, global float *h,
#ifdef HAS_mask
    int step_length, global float *mask,
#endif
    int n_length, global int *n_index, global int *n, int r_size, constant float *r_vals, float time) {
    int i = get_global_id(0);
    AT(i * stride_x) += peek(h, i) + *(mask + step_length);
}
kernel void writeBack(int begin, int length, global float *h) { h[get_global_id(0)] = 0; }
