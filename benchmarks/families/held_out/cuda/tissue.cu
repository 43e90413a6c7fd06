#include "reduce.cuh"

struct Voxels { uint4 values; uint2 kept; };

// A histogram for each lane of a warp, so that no two share a bank.
extern "C" __global__ void tissue(const unsigned short *__restrict__ scan, const unsigned char *__restrict__ mask,
                                  int *counts, int *peak) {
    __shared__ int own[64][32];
    for (int i = threadIdx.x; i < 64 * 32; i += 256) own[i / 32][i % 32] = 0;
    __syncthreads();
    int most = 0;
    const auto take = [&](int value, unsigned kept) {
        if (kept) atomicAdd(&own[value >> 10][threadIdx.x % 32], 1), most = max(most, value);
    };
    const auto two = [&](unsigned values, unsigned kept) { take(values & 0xffff, kept & 0xff), take(values >> 16, kept & 0xff00); };
    stride(COUNT / 8, [&](int i) { return Voxels{((const uint4 *)scan)[i], ((const uint2 *)mask)[i]}; }, [&](Voxels eight) {
        two(eight.values.x, eight.kept.x), two(eight.values.y, eight.kept.x >> 16);
        two(eight.values.z, eight.kept.y), two(eight.values.w, eight.kept.y >> 16);
    });
    const int rest = COUNT / 8 * 8 + blockIdx.x * 256 + threadIdx.x;
    if (rest < COUNT) take(scan[rest], mask[rest]);
    most = over_block(most, [](int a, int b) { return max(a, b); });
    if (threadIdx.x == 0) atomicMax(peak, most);
    if (threadIdx.x >= 64) return;
    int sum = 0;
    for (int lane = 0; lane < 32; lane++) sum += own[threadIdx.x][(lane + threadIdx.x) % 32];
    atomicAdd(counts + threadIdx.x, sum);
}
