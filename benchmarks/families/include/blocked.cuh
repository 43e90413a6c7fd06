// DEPTH iterations of a five-point stencil in one pass. A warp streams down 128 columns, four to a
// thread, with two rows of each iteration in registers and its neighbours' columns by shuffles.
// Only the input gets a border: mirroring stands for clamping, which a symmetric stencil cannot
// tell apart. A negative index from the border reads 0.

// `step(own, laplacian)` updates the fields of one element, of which the first WRITTEN are stored.
template <class Border, int FIELDS, int WRITTEN, class Step>
__device__ __forceinline__ void blocked(const float *const (&src)[FIELDS], float *const (&dst)[WRITTEN], Step step) {
    constexpr int HALO = (DEPTH + 3) / 4 * 4, KEPT = 128 - 2 * HALO;
    const int lane = threadIdx.x, left = (blockIdx.x * 4 + threadIdx.y) * KEPT, top = blockIdx.y * 128;
    if (left >= W) return;
    const int x = left - HALO + 4 * lane;
    const bool keeps = 4 * lane >= HALO && 4 * lane < HALO + KEPT && x < W;
    int columns[4];
#pragma unroll
    for (int i = 0; i < 4; i++) columns[i] = Border::at(x + i, W);
    const bool wide = W % 4 == 0 && x >= 0 && x < W;

    float above[DEPTH][FIELDS][4] = {}, middle[DEPTH][FIELDS][4] = {}, ahead[FIELDS][4];
    const auto load = [&](int y) {
        const int row = Border::at(y, H);
#pragma unroll
        for (int f = 0; f < FIELDS; f++) {
            if (wide && row >= 0) {
                const float4 four = __ldg((const float4 *)(src[f] + row * W + x));
                ahead[f][0] = four.x, ahead[f][1] = four.y, ahead[f][2] = four.z, ahead[f][3] = four.w;
            } else {
#pragma unroll
                for (int i = 0; i < 4; i++) ahead[f][i] = (row | columns[i]) < 0 ? 0 : __ldg(src[f] + row * W + columns[i]);
            }
        }
    };

    load(top - DEPTH);
    const int end = min(top + 128, H);
#pragma unroll 3
    for (int y = top - 2 * DEPTH; y < end; y++) {
        float below[FIELDS][4];
#pragma unroll
        for (int n = 0; n < FIELDS * 4; n++) below[n / 4][n % 4] = ahead[n / 4][n % 4];
        load(y + DEPTH + 1);
#pragma unroll
        for (int level = 0; level < DEPTH; level++) {
            float own[4][FIELDS], laplacian[4][FIELDS];
#pragma unroll
            for (int f = 0; f < FIELDS; f++) {
                float(&row)[4] = middle[level][f];
                const float line[6] = {__shfl_up_sync(~0u, row[3], 1), row[0], row[1], row[2], row[3],
                                       __shfl_down_sync(~0u, row[0], 1)};
#pragma unroll
                for (int i = 0; i < 4; i++) {
                    own[i][f] = line[i + 1];
                    laplacian[i][f] = line[i] + line[i + 2] + above[level][f][i] + below[f][i] - 4 * line[i + 1];
                    above[level][f][i] = line[i + 1], row[i] = below[f][i];
                }
            }
#pragma unroll
            for (int i = 0; i < 4; i++) {
                step(own[i], laplacian[i]);
#pragma unroll
                for (int f = 0; f < FIELDS; f++) below[f][i] = own[i][f];
            }
        }
        if (!keeps || y < top) continue;
#pragma unroll
        for (int f = 0; f < WRITTEN; f++) {
            float *out = dst[f] + y * W + x;
            if (W % 4 == 0) {
                *(float4 *)out = make_float4(below[f][0], below[f][1], below[f][2], below[f][3]);
            } else {
#pragma unroll
                for (int i = 0; i < 4; i++)
                    if (x + i < W) out[i] = below[f][i];
            }
        }
    }
}
