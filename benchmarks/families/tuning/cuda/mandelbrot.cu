#include "image_space.cuh"

extern "C" __global__ void mandelbrot(int *dst) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= W || y >= H) return;
    const float2 p = image_space(x, y);
    const float cx = p.x * 1.5f - 0.5f, cy = p.y * 1.5f;
    float zx = 0, zy = 0;
    int n = 0;
#pragma unroll 8
    for (; n < LIMIT; n++) {
        const float yy = zy * zy;
        if (!(zx * zx + yy < 4)) break;
        zy = 2 * zx * zy + cy;
        zx = zx * zx - yy + cx;
    }
    dst[y * W + x] = n;
}
