// A tile of 128 by 32 floats with its halo, in shared memory. Each of 128 by 2 threads then walks
// down 16 rows of one column, with its window in registers.

constexpr int ROWS = 16;

template <int HALO, class Border> struct Tile {
    const float *own;
    int x, y; // Of this thread's first pixel.

    static constexpr int PITCH = 128 + 2 * HALO;

    __device__ __forceinline__ Tile(const float *__restrict__ src) {
        __shared__ float tile[32 + 2 * HALO][PITCH];
        const int column = threadIdx.x, half = threadIdx.y, top = blockIdx.y * 32;
        x = blockIdx.x * 128 + column, y = top + half * ROWS;
        const int first = Border::at(x - HALO, W), second = Border::at(x - HALO + 128, W);
        float loaded[ROWS + HALO], extra[ROWS + HALO];
#pragma unroll
        for (int i = 0; i < ROWS + HALO; i++) {
            const float *row = src + Border::at(top - HALO + 2 * i + half, H) * W;
            loaded[i] = row[first];
            extra[i] = column < 2 * HALO ? row[second] : 0;
        }
#pragma unroll
        for (int i = 0; i < ROWS + HALO; i++) {
            tile[2 * i + half][column] = loaded[i];
            if (column < 2 * HALO) tile[2 * i + half][128 + column] = extra[i];
        }
        __syncthreads();
        own = &tile[half * ROWS + HALO][column + HALO];
    }

    __device__ __forceinline__ float operator()(int dx, int row) const { return own[row * PITCH + dx]; }

    // All rows at the end, so that no branch comes between the loads that they share.
    __device__ __forceinline__ void store(float *__restrict__ dst, const float (&rows)[ROWS]) const {
#pragma unroll
        for (int row = 0; row < ROWS; row++)
            if (x < W && y + row < H) dst[(y + row) * W + x] = rows[row];
    }
};
