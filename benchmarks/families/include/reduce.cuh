// Reductions by blocks of 256 threads.

// Visits 0..count with the whole grid, four at a time so that their loads overlap.
template <class Load, class Visit> __device__ __forceinline__ void stride(int count, Load load, Visit visit) {
    const int step = gridDim.x * 256;
    int i = blockIdx.x * 256 + threadIdx.x;
    for (; i + 3 * step < count; i += 4 * step) {
        const auto a = load(i), b = load(i + step), c = load(i + 2 * step), d = load(i + 3 * step);
        visit(a), visit(b), visit(c), visit(d);
    }
    for (; i < count; i += step) visit(load(i));
}

// The result is thread 0's.
template <class T, class Combine> __device__ __forceinline__ T over_block(T value, Combine combine) {
    __shared__ T warps[8];
    for (int apart = 16; apart; apart /= 2) value = combine(value, __shfl_xor_sync(~0u, value, apart));
    if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32] = value;
    __syncthreads();
    if (threadIdx.x == 0)
        for (int warp = 1; warp < 8; warp++) value = combine(value, warps[warp]);
    __syncthreads();
    return value;
}
