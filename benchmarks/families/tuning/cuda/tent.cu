#include "border.cuh"
#include "separable.cuh"

extern "C" __global__ void __launch_bounds__(256) tent(const float *__restrict__ src, float *__restrict__ dst) {
    separable<Mirror>(src, dst);
}
