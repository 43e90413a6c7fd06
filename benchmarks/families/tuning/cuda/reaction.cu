#include "blocked.cuh"
#include "border.cuh"

extern "C" __global__ void __launch_bounds__(128) reaction(const float *u, const float *v, float *next_u, float *next_v) {
    const float *const from[] = {u, v};
    float *const to[] = {next_u, next_v};
    blocked<Mirror>(from, to, [](float *own, const float *laplacian) {
        const float reacted = own[0] * own[1] * own[1];
        own[0] += 0.2f * laplacian[0] - reacted + FEED * (1 - own[0]);
        own[1] += 0.1f * laplacian[1] + reacted - (FEED + KILL) * own[1];
    });
}
