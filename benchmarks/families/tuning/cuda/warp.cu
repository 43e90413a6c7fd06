// Square tiles keep a turned footprint in cache. Each thread loads for 4 rows before it stores.
extern "C" __global__ void __launch_bounds__(256) warp(const float *__restrict__ src, float *__restrict__ dst) {
    constexpr float m[] = MATRIX;
    const int x = blockIdx.x * 32 + threadIdx.x, top = blockIdx.y * 32 + threadIdx.y;
    float out[4];
#pragma unroll
    for (int i = 0; i < 4; i++) {
        const int y = top + 8 * i;
        const float u = fminf(fmaxf(m[0] * x + m[2] + m[1] * y, 0), W - 1);
        const float v = fminf(fmaxf(m[3] * x + m[5] + m[4] * y, 0), H - 1);
        const int column = min((int)u, W - 2), row = min((int)v, H - 2);
        const float *at = src + row * W + column, s = u - column, t = v - row;
        const float upper = at[0] + s * (at[1] - at[0]), lower = at[W] + s * (at[W + 1] - at[W]);
        out[i] = upper + t * (lower - upper);
    }
#pragma unroll
    for (int i = 0; i < 4; i++)
        if (x < W && top + 8 * i < H) dst[(top + 8 * i) * W + x] = out[i];
}
