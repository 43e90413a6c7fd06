#include "border.cuh"
#include "tile.cuh"

__device__ __forceinline__ float five(const float *v) { return (v[0] + v[4]) + 4 * (v[1] + v[3]) + 6 * v[2]; }

// The filters commute, so the curvature across is taken before the taps down.
extern "C" __global__ void __launch_bounds__(256) ridges(const float *__restrict__ src, float *__restrict__ dst) {
    const Tile<3, Wrap> tile(src);
    float own[ROWS + 6], beside[ROWS + 6], out[ROWS];
#pragma unroll
    for (int i = 0; i < ROWS + 6; i++) {
        float v[7];
#pragma unroll
        for (int dx = 0; dx < 7; dx++) v[dx] = tile(dx - 3, i - 3);
        own[i] = five(v + 1);
        beside[i] = (v[0] + v[6]) + 4 * (v[1] + v[5]) + 7 * (v[2] + v[4]) + 8 * v[3];
    }
#pragma unroll
    for (int i = 0; i < ROWS; i++) {
        const float soft = five(own + i + 1), bend = 4 * soft - five(own + i) - five(own + i + 2) - five(beside + i + 1);
        out[i] = (soft + AMOUNT * fmaxf(bend, 0)) * (1.0f / 256);
    }
    tile.store(dst, out);
}
