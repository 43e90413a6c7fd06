#include "reduce.cuh"

// Floats order as their bits do: upwards with a clear sign, and downwards with a set one.
__device__ void lower(float *to, float value) {
    if (__float_as_int(value) >= 0) atomicMin((int *)to, __float_as_int(value));
    else atomicMax((unsigned *)to, __float_as_uint(value));
}

__device__ void lift(float *to, float value) {
    if (__float_as_int(value) >= 0) atomicMax((int *)to, __float_as_int(value));
    else atomicMin((unsigned *)to, __float_as_uint(value));
}

struct Points { float4 a, b, c; };

extern "C" __global__ void bounds(const float *__restrict__ P, float *low, float *high, int *count) {
    const float far = __int_as_float(0x7f800000);
    float least[3] = {far, far, far}, most[3] = {-far, -far, -far};
    int found = 0;
    const auto take = [&](float x, float y, float z) {
        if (!(y > LEVEL)) return;
        least[0] = fminf(least[0], x), least[1] = fminf(least[1], y), least[2] = fminf(least[2], z);
        most[0] = fmaxf(most[0], x), most[1] = fmaxf(most[1], y), most[2] = fmaxf(most[2], z);
        found++;
    };
    stride(COUNT / 4, [&](int i) { return ((const Points *)P)[i]; }, [&](Points four) {
        take(four.a.x, four.a.y, four.a.z), take(four.a.w, four.b.x, four.b.y);
        take(four.b.z, four.b.w, four.c.x), take(four.c.y, four.c.z, four.c.w);
    });
    const int rest = COUNT / 4 * 4 + blockIdx.x * 256 + threadIdx.x;
    if (rest < COUNT) take(P[3 * rest], P[3 * rest + 1], P[3 * rest + 2]);
#pragma unroll
    for (int axis = 0; axis < 3; axis++) {
        const float a = over_block(least[axis], [](float a, float b) { return fminf(a, b); });
        const float b = over_block(most[axis], [](float a, float b) { return fmaxf(a, b); });
        if (threadIdx.x == 0) lower(low + axis, a), lift(high + axis, b);
    }
    found = over_block(found, [](int a, int b) { return a + b; });
    if (threadIdx.x == 0) atomicAdd(count, found);
}
