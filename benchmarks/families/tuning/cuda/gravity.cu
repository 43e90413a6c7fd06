// Stages 256 points at a time. Those past the end have no mass.
extern "C" __global__ void __launch_bounds__(256) gravity(const float *__restrict__ P, const float *__restrict__ mass,
                                                          float *__restrict__ force) {
    __shared__ float4 staged[256];
    const int point = blockIdx.x * 256 + threadIdx.x, own = min(point, COUNT - 1);
    const float x = P[3 * own], y = P[3 * own + 1], z = P[3 * own + 2];
    float fx = 0, fy = 0, fz = 0;
    for (int first = 0; first < COUNT; first += 256) {
        const int j = first + threadIdx.x;
        staged[threadIdx.x] = j < COUNT ? make_float4(P[3 * j], P[3 * j + 1], P[3 * j + 2], mass[j]) : make_float4(0, 0, 0, 0);
        __syncthreads();
#pragma unroll 32
        for (int i = 0; i < 256; i++) {
            const float4 other = staged[i];
            const float dx = other.x - x, dy = other.y - y, dz = other.z - z;
            const float inverse = rsqrtf(fmaf(dx, dx, fmaf(dy, dy, fmaf(dz, dz, SOFTENING))));
            const float pull = (other.w * inverse) * (inverse * inverse);
            fx += dx * pull, fy += dy * pull, fz += dz * pull;
        }
        __syncthreads();
    }
    if (point < COUNT) force[3 * point] = fx, force[3 * point + 1] = fy, force[3 * point + 2] = fz;
}
