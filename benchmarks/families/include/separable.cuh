// A separable filter in one launch. Each of 256 threads filters 32 rows of one column of numbers
// into shared memory. Then each filters four numbers at a time across.

template <class Border> __device__ __forceinline__ void separable(const float *__restrict__ src, float *__restrict__ dst) {
    constexpr int HALO = RADIUS * CHANNELS, QUADS = (256 - 2 * HALO) / 4, PITCH = W * CHANNELS;
    static_assert(HALO % 4 == 0 && PITCH % 4 == 0, "quads must be aligned");
    constexpr float weights[] = WEIGHTS;
    __shared__ float4 tile[32][64];
    const int left = blockIdx.x * QUADS * 4, top = blockIdx.y * 32;

    const int number = left + threadIdx.x;
    const float *column = src + Border::at(number / CHANNELS - RADIUS, W) * CHANNELS + number % CHANNELS;
    float window[32 + 2 * RADIUS];
#pragma unroll
    for (int i = 0; i < 32 + 2 * RADIUS; i++) window[i] = column[Border::at(top - RADIUS + i, H) * PITCH];
#pragma unroll
    for (int row = 0; row < 32; row++) {
        float sum = 0;
#pragma unroll
        for (int tap = 0; tap <= 2 * RADIUS; tap++) sum += weights[tap] * window[row + tap];
        ((float *)tile[row])[threadIdx.x] = sum;
    }
    __syncthreads();

    const int quad = threadIdx.x % 64;
    if (quad >= QUADS || left + 4 * quad >= PITCH) return;
    for (int row = threadIdx.x / 64; row < 32 && top + row < H; row += 4) {
        float near[4 + 2 * HALO], sums[4] = {};
#pragma unroll
        for (int i = 0; i <= HALO / 2; i++) {
            const float4 four = tile[row][quad + i];
            near[4 * i] = four.x, near[4 * i + 1] = four.y, near[4 * i + 2] = four.z, near[4 * i + 3] = four.w;
        }
#pragma unroll
        for (int tap = 0; tap <= 2 * RADIUS; tap++) {
#pragma unroll
            for (int i = 0; i < 4; i++) sums[i] += weights[tap] * near[i + tap * CHANNELS];
        }
        *(float4 *)(dst + (top + row) * PITCH + left + 4 * quad) = make_float4(sums[0], sums[1], sums[2], sums[3]);
    }
}
