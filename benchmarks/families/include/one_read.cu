#include "reduce.cuh"

extern "C" __global__ void one_read(const uint4 *__restrict__ src, unsigned char *never) {
    unsigned bits = 0;
    stride(COUNT, [&](int i) { return src[i]; }, [&](uint4 quad) {
        bits |= quad.x | quad.y | quad.z | quad.w;
    });
    if (bits == 0x12345678) *never = 1;
}
