// Two bytes at a time, in the halves of a word. The bias keeps each from borrowing.
__device__ __forceinline__ unsigned halves(unsigned own, unsigned a, unsigned b, unsigned c, unsigned d) {
    constexpr unsigned BYTES = 0x00ff00ff, BIAS = 0x04000400;
    const unsigned sum = BIAS + 5 * (own & BYTES) - (a & BYTES) - (b & BYTES) - (c & BYTES) - (d & BYTES);
    return __vminu2(__vmaxu2(sum, BIAS), BIAS + BYTES) & BYTES;
}

__device__ __forceinline__ unsigned word(unsigned before, unsigned own, unsigned after, unsigned up, unsigned down) {
    const unsigned left = __funnelshift_r(before, own, 8), right = __funnelshift_r(own, after, 24);
    return halves(own, left, right, up, down) | halves(own >> 8, left >> 8, right >> 8, up >> 8, down >> 8) << 8;
}

// Each thread takes 16 bytes of 4 rows.
extern "C" __global__ void __launch_bounds__(256) sharpen(const uint4 *__restrict__ src, uint4 *__restrict__ dst) {
    static_assert(3 * W % 16 == 0, "rows must be aligned");
    constexpr int PITCH = 3 * W / 16;
    const int x = blockIdx.x * 64 + threadIdx.x, top = (blockIdx.y * 4 + threadIdx.y) * 4;
    if (x >= PITCH) return;
    uint4 rows[6];
    unsigned before[4], after[4];
#pragma unroll
    for (int i = 0; i < 6; i++) rows[i] = src[min(max(top + i - 1, 0), H - 1) * PITCH + x];
#pragma unroll
    for (int i = 0; i < 4; i++) {
        const unsigned *words = (const unsigned *)(src + min(top + i, H - 1) * PITCH + x);
        before[i] = x > 0 ? words[-1] : rows[i + 1].x << 8;
        after[i] = x < PITCH - 1 ? words[4] : rows[i + 1].w >> 8;
    }
#pragma unroll
    for (int i = 0; i < 4; i++) {
        const uint4 up = rows[i], own = rows[i + 1], down = rows[i + 2];
        if (top + i < H)
            dst[(top + i) * PITCH + x] =
                make_uint4(word(before[i], own.x, own.y, up.x, down.x), word(own.x, own.y, own.z, up.y, down.y),
                           word(own.y, own.z, own.w, up.z, down.z), word(own.z, own.w, after[i], up.w, down.w));
    }
}
