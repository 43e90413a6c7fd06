#include "blocked.cuh"

// With no stiffness, what lies outside stays 0.
struct Zero {
    static __device__ int at(int i, int extent) { return i < extent ? i : -1; }
};

extern "C" __global__ void __launch_bounds__(128) wave(const float *height, const float *speed, float *next_height,
                                                       float *next_speed, const float *stiffness) {
    const float *const from[] = {height, speed, stiffness};
    float *const to[] = {next_height, next_speed};
    blocked<Zero>(from, to, [](float *own, const float *laplacian) {
        own[1] = DAMPING * own[1] + 0.25f * own[2] * laplacian[0];
        own[0] += own[1];
    });
}
