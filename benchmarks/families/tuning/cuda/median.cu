#include "border.cuh"
#include "tile.cuh"

__device__ __forceinline__ float between(float a, float b, float c) { return fmaxf(fminf(a, b), fminf(fmaxf(a, b), c)); }

// Each row's sorted triple serves three pixels.
extern "C" __global__ void __launch_bounds__(256) median(const float *__restrict__ src, float *__restrict__ dst) {
    const Tile<1, Clamp> tile(src);
    float low[ROWS + 2], middle[ROWS + 2], high[ROWS + 2], out[ROWS];
#pragma unroll
    for (int i = 0; i < ROWS + 2; i++) {
        const float a = tile(-1, i - 1), b = tile(0, i - 1), c = tile(1, i - 1);
        low[i] = fminf(fminf(a, b), c), middle[i] = between(a, b, c), high[i] = fmaxf(fmaxf(a, b), c);
    }
#pragma unroll
    for (int i = 0; i < ROWS; i++)
        out[i] = between(fmaxf(fmaxf(low[i], low[i + 1]), low[i + 2]), between(middle[i], middle[i + 1], middle[i + 2]),
                         fminf(fminf(high[i], high[i + 1]), high[i + 2]));
    tile.store(dst, out);
}
