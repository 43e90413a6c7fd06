#include "reduce.cuh"

// A histogram for each lane of a warp, so that no two share a bank.
extern "C" __global__ void histogram(const float4 *__restrict__ src, int *bins) {
    static_assert(COUNT % 4 == 0, "whole quads");
    __shared__ int own[256][32];
    for (int i = threadIdx.x; i < 256 * 32; i += 256) own[i / 32][i % 32] = 0;
    __syncthreads();
    const auto count = [&](float value) {
        const int bin = (int)((value - LOW) * (256 / (HIGH - LOW)));
        atomicAdd(&own[min(max(bin, 0), 255)][threadIdx.x % 32], 1);
    };
    stride(COUNT / 4, [&](int i) { return src[i]; }, [&](float4 four) {
        count(four.x), count(four.y), count(four.z), count(four.w);
    });
    __syncthreads();
    int sum = 0;
    for (int lane = 0; lane < 32; lane++) sum += own[threadIdx.x][(lane + threadIdx.x) % 32];
    atomicAdd(bins + threadIdx.x, sum);
}
