#include "turn.cuh"

extern "C" __global__ void __launch_bounds__(256) quarter(const unsigned *__restrict__ src, unsigned *__restrict__ dst) {
    transposed(src, dst, [](int x) { return W - 1 - x; });
}
