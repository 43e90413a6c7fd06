extern "C" __global__ void denoise(const float *__restrict__ src, float *__restrict__ dst,
                                   const int *__restrict__ starts, const int *__restrict__ near) {
    const int point = blockIdx.x * 256 + threadIdx.x;
    if (point >= COUNT) return;
    const float x = src[3 * point], y = src[3 * point + 1], z = src[3 * point + 2];
    float mx = 0, my = 0, mz = 0, total = 1;
    const int end = starts[point + 1];
#pragma unroll 3
    for (int entry = starts[point]; entry < end; entry++) {
        const float *other = src + 3 * near[entry];
        const float dx = other[0] - x, dy = other[1] - y, dz = other[2] - z;
        const float weight = __fdividef(1, 1 + SHARPNESS * (dx * dx + dy * dy + dz * dz));
        mx += weight * dx, my += weight * dy, mz += weight * dz, total += weight;
    }
    const float share = __fdividef(1, total);
    dst[3 * point] = x + mx * share, dst[3 * point + 1] = y + my * share, dst[3 * point + 2] = z + mz * share;
}
