#include "blocked.cuh"
#include "border.cuh"

extern "C" __global__ void __launch_bounds__(128) heat(const float *src, float *dst) {
    const float *const from[] = {src};
    float *const to[] = {dst};
    blocked<Wrap>(from, to, [](float *own, const float *laplacian) { own[0] += RATE * laplacian[0]; });
}
