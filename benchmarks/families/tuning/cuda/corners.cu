#include "border.cuh"
#include "tile.cuh"

extern "C" __global__ void __launch_bounds__(256) corners(const float *__restrict__ src, float *__restrict__ dst) {
    const Tile<2, Clamp> tile(src);
    // The products of twice the gradient, summed across. Beyond the edge they are the edge's own.
    float sums[ROWS + 2][3] = {}, out[ROWS];
    const float first = tile.x > 0, last = tile.x < W - 1, shares[3] = {first, 3 - first - last, last};
#pragma unroll
    for (int i = 0; i < ROWS + 2; i++) {
#pragma unroll
        for (int dx = -1; dx <= 1; dx++) {
            const float gx = tile(dx + 1, i - 1) - tile(dx - 1, i - 1), gy = tile(dx, i) - tile(dx, i - 2);
            const float sx = shares[dx + 1] * gx, sy = shares[dx + 1] * gy;
            sums[i][0] += sx * gx, sums[i][1] += sy * gy, sums[i][2] += sx * gy;
        }
    }
#pragma unroll
    for (int i = 0; i < ROWS; i++) {
        float t[3];
#pragma unroll
        for (int n = 0; n < 3; n++) {
            const float own = sums[i + 1][n];
            t[n] = (tile.y + i > 0 ? sums[i][n] : own) + own + (tile.y + i < H - 1 ? sums[i + 2][n] : own);
        }
        out[i] = (t[0] * t[1] - t[2] * t[2] - K * (t[0] + t[1]) * (t[0] + t[1])) * (1.0f / 16);
    }
    tile.store(dst, out);
}
