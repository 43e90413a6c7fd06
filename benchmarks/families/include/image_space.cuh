// `@P` of a column and a row, counted from the top.
__device__ __forceinline__ float2 image_space(int x, int row) {
    constexpr float scale = 1.0f / (W > H ? W : H);
    return make_float2((2 * x + 1 - W) * scale, (H - 2 * row - 1) * scale);
}
