// In 16.16 fixed point. Byte 2 is the result.
__device__ __forceinline__ unsigned level(int value) { return min(max(value, 0), 0xffffff); }

__device__ __forceinline__ unsigned packed(const unsigned *levels) {
    return __byte_perm(__byte_perm(levels[0], levels[1], 0x62), __byte_perm(levels[2], levels[3], 0x62), 0x5410);
}

// Each thread takes 4 pixels of 8 rows. A warp's words go through shared memory, to be stored in order.
extern "C" __global__ void __launch_bounds__(256) nv12(const unsigned *__restrict__ luma, const unsigned *__restrict__ chroma,
                                                       unsigned *__restrict__ dst) {
    static_assert(W % 4 == 0, "rows must be aligned");
    constexpr int PITCH = W / 4;
    __shared__ unsigned staged[8][3 * 256];
    const int thread = threadIdx.x, x = min((int)blockIdx.x * 256 + thread, PITCH - 1), top = blockIdx.y * 8;
    unsigned ys[8], uvs[4];
#pragma unroll
    for (int row = 0; row < 8; row++) ys[row] = luma[min(top + row, H - 1) * PITCH + x];
#pragma unroll
    for (int row = 0; row < 4; row++) uvs[row] = chroma[min(top / 2 + row, H / 2 - 1) * PITCH + x];
#pragma unroll
    for (int row = 0; row < 8; row++) {
        unsigned levels[12];
#pragma unroll
        for (int i = 0; i < 4; i++) {
            const unsigned uv = uvs[row / 2] >> i / 2 * 16;
            const int u = (int)(uv & 255) - 128, v = (int)(uv >> 8 & 255) - 128;
            const int y = max((int)(ys[row] >> 8 * i & 255), 16);
            constexpr int START = 32768 - 16 * 76284;
            levels[3 * i] = level(76284 * y + (START + 104595 * v));
            levels[3 * i + 1] = level(76284 * y + (START - 25625 * u - 53281 * v));
            levels[3 * i + 2] = level(76284 * y + (START + 132252 * u));
        }
#pragma unroll
        for (int i = 0; i < 3; i++) staged[row][3 * thread + i] = packed(levels + 4 * i);
    }
    __syncwarp();
#pragma unroll
    for (int n = 0; n < 24; n++) {
        const int row = n / 3, word = thread / 32 * 96 + n % 3 * 32 + thread % 32, at = blockIdx.x * 768 + word;
        if (top + row < H && at < 3 * PITCH) dst[(top + row) * 3 * PITCH + at] = staged[row][word];
    }
}
