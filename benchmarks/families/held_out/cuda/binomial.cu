// Each thread takes 8 pixels of 4 rows.
extern "C" __global__ void __launch_bounds__(256) binomial(const uint4 *__restrict__ src, uint4 *__restrict__ dst) {
    static_assert(W % 8 == 0, "rows must be aligned");
    constexpr int PITCH = W / 8;
    const int x = blockIdx.x * 64 + threadIdx.x, top = (blockIdx.y * 4 + threadIdx.y) * 4;
    if (x >= PITCH) return;
    unsigned across[6][8];
#pragma unroll
    for (int i = 0; i < 6; i++) {
        const uint4 *at = src + min(max(top + i - 1, 0), H - 1) * PITCH + x;
        const unsigned short *pixels = (const unsigned short *)at;
        const uint4 own = *at;
        const unsigned v[10] = {pixels[x > 0 ? -1 : 0], own.x & 0xffff, own.x >> 16, own.y & 0xffff, own.y >> 16,
                                own.z & 0xffff, own.z >> 16, own.w & 0xffff, own.w >> 16, pixels[x < PITCH - 1 ? 8 : 7]};
#pragma unroll
        for (int n = 0; n < 8; n++) across[i][n] = v[n] + 2 * v[n + 1] + v[n + 2] + 2;
    }
#pragma unroll
    for (int i = 0; i < 4; i++) {
        const auto pixel = [&](int n) { return (across[i][n] + 2 * across[i + 1][n] + across[i + 2][n]) >> 4; };
        const auto two = [&](int n) { return pixel(n) | pixel(n + 1) << 16; };
        if (top + i < H) dst[(top + i) * PITCH + x] = make_uint4(two(0), two(2), two(4), two(6));
    }
}
