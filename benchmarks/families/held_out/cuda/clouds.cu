#include "image_space.cuh"

// In 1..2, since a conversion is slow.
__device__ __forceinline__ float lattice(unsigned h) { return __int_as_float(0x3f800000 | (h ^ h >> 15) * 0x2c1b3c6du >> 9); }

__device__ __forceinline__ float smooth_noise(float x, float y) {
    const float column = floorf(x), row = floorf(y);
    float s = x - column, t = y - row;
    s = s * s * (3 - 2 * s), t = t * t * (3 - 2 * t);
    const unsigned h = (int)column * 0x9e3779b1u + (int)row * 0x85ebca77u;
    const float a = lattice(h), b = lattice(h + 0x9e3779b1u);
    const float c = lattice(h + 0x85ebca77u), d = lattice(h + 0x85ebca77u + 0x9e3779b1u);
    const float lower = a + (b - a) * s, upper = c + (d - c) * s;
    return lower + (upper - lower) * t - 1;
}

extern "C" __global__ void clouds(float *dst) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= W || y >= H) return;
    const float2 p = image_space(x, y);
    float density = -COVER, amplitude = 0.5f, frequency = 6;
#pragma unroll
    for (int octave = 0; octave < OCTAVES; octave++, amplitude /= 2, frequency *= 2) {
        density += amplitude * smooth_noise(p.x * frequency, p.y * frequency);
        if (density + amplitude < 0) break;
    }
    dst[y * W + x] = fmaxf(density, 0);
}
