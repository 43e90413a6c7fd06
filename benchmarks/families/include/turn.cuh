// A transpose of 32-bit words through a padded tile of 64 by 64, by 32 by 8 threads. The output's
// column x is the source's row `source_row(x)`.

template <class SourceRow>
__device__ __forceinline__ void transposed(const unsigned *__restrict__ src, unsigned *__restrict__ dst, SourceRow source_row) {
    __shared__ unsigned tile[64][65];
    const int left = blockIdx.x * 64, top = blockIdx.y * 64;
    unsigned words[16];
#pragma unroll
    for (int n = 0; n < 16; n++) {
        const int x = left + threadIdx.y + n / 2 * 8, y = top + threadIdx.x + n % 2 * 32;
        words[n] = x < W && y < H ? src[source_row(x) * H + y] : 0;
    }
#pragma unroll
    for (int n = 0; n < 16; n++) tile[threadIdx.y + n / 2 * 8][threadIdx.x + n % 2 * 32] = words[n];
    __syncthreads();
#pragma unroll
    for (int n = 0; n < 16; n++) {
        const int x = threadIdx.x + n % 2 * 32, y = threadIdx.y + n / 2 * 8;
        if (left + x < W && top + y < H) dst[(top + y) * W + left + x] = tile[x][y];
    }
}
