#include "image_space.cuh"

__device__ __forceinline__ float scene(float x, float y, float z) {
    const float flat = x * x + z * z, ring = sqrtf(flat) - 1.4f;
    const float ball = sqrtf(flat + (y - 0.3f) * (y - 0.3f)) - 0.7f;
    return fminf(fminf(ball, sqrtf(ring * ring + y * y) - 0.25f), y + 0.6f);
}

extern "C" __global__ void march(float *dst) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= W || y >= H) return;
    const float2 p = image_space(x, y);
    const float up = p.y - 0.3f, inverse = rsqrtf(p.x * p.x + up * up + 2.25f);
    const float rx = p.x * inverse, ry = up * inverse, rz = 1.5f * inverse;
    float t = 0;
#pragma unroll 4
    for (int step = 0; step < STEPS; step++) {
        const float d = scene(t * rx, 1 + t * ry, t * rz - 4);
        if (d < 0.001f || t > 20) break;
        t += d;
    }
    dst[y * W + x] = fminf(t, 20);
}
