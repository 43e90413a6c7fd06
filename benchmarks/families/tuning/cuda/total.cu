#include "reduce.cuh"

extern "C" __global__ void total(const float4 *__restrict__ src, float *out) {
    static_assert(COUNT % 4 == 0, "whole quads");
    float sum = 0;
    stride(COUNT / 4, [&](int i) { return src[i]; }, [&](float4 four) {
        sum += (four.x + four.y) + (four.z + four.w);
    });
    sum = over_block(sum, [](float a, float b) { return a + b; });
    if (threadIdx.x == 0) atomicAdd(out, sum);
}
