// One iteration to a pass. Each thread takes 8 voxels along z, and loads before it stores.
extern "C" __global__ void __launch_bounds__(256) pressure(const float *__restrict__ src, float *__restrict__ dst,
                                                           const float *__restrict__ divergence) {
    const int at = blockIdx.x * 256 + threadIdx.x, front = blockIdx.y * 8, x = at % W, y = at / W;
    if (at >= W * H) return;
    const int left = x > 0 ? -1 : 0, right = x < W - 1 ? 1 : 0, up = y > 0 ? -W : 0, down = y < H - 1 ? W : 0;
    float column[10], rest[8];
#pragma unroll
    for (int i = 0; i < 10; i++) column[i] = src[min(max(front + i - 1, 0), D - 1) * (W * H) + at];
#pragma unroll
    for (int i = 0; i < 8; i++) {
        const int own = min(front + i, D - 1) * (W * H) + at;
        rest[i] = src[own + left] + src[own + right] + src[own + up] + src[own + down] - divergence[own];
    }
#pragma unroll
    for (int i = 0; i < 8; i++)
        if (front + i < D) dst[(front + i) * (W * H) + at] = (rest[i] + column[i] + column[i + 2]) * (1.0f / 6);
}
