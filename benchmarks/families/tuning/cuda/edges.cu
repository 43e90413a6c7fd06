#include "border.cuh"
#include "tile.cuh"

// The mean of the mirrored input is the clamped mean, one pixel out. Both filters are separable.
extern "C" __global__ void __launch_bounds__(256) edges(const float *__restrict__ src, float *__restrict__ dst) {
    const Tile<2, Mirror> tile(src);
    float slope[ROWS + 4], level[ROWS + 4], out[ROWS];
#pragma unroll
    for (int i = 0; i < ROWS + 4; i++) {
        const float a = tile(-2, i - 2), b = tile(-1, i - 2), c = tile(0, i - 2), d = tile(1, i - 2), e = tile(2, i - 2);
        slope[i] = (d + e) - (a + b);
        level[i] = (a + e) + 3 * (b + d) + 4 * c;
    }
#pragma unroll
    for (int i = 0; i < ROWS; i++) {
        const float gx = (slope[i] + slope[i + 4]) + 3 * (slope[i + 1] + slope[i + 3]) + 4 * slope[i + 2];
        const float gy = (level[i + 3] + level[i + 4]) - (level[i] + level[i + 1]);
        const float edge = fminf(sqrtf(gx * gx + gy * gy) * (GAIN / 9), 1);
        out[i] = edge * (2 - edge);
    }
    tile.store(dst, out);
}
