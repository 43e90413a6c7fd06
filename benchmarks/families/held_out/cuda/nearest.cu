// The table is staged once, and each entry that a thread reads serves four points.
extern "C" __global__ void __launch_bounds__(256) nearest(const float *__restrict__ P, const float *__restrict__ sites,
                                                          int *__restrict__ label) {
    __shared__ float4 staged[SITES];
    for (int s = threadIdx.x; s < SITES; s += 256) staged[s] = make_float4(sites[3 * s], sites[3 * s + 1], sites[3 * s + 2], 0);
    __syncthreads();
    const int first = blockIdx.x * 1024 + threadIdx.x;
    float x[4], y[4], z[4], best[4];
    int which[4] = {};
#pragma unroll
    for (int i = 0; i < 4; i++) {
        const float *own = P + 3 * min(first + 256 * i, COUNT - 1);
        x[i] = own[0], y[i] = own[1], z[i] = own[2], best[i] = 3e38f;
    }
#pragma unroll 8
    for (int s = 0; s < SITES; s++) {
        const float4 site = staged[s];
#pragma unroll
        for (int i = 0; i < 4; i++) {
            const float dx = site.x - x[i], dy = site.y - y[i], dz = site.z - z[i], distance = dx * dx + dy * dy + dz * dz;
            if (distance < best[i]) best[i] = distance, which[i] = s;
        }
    }
#pragma unroll
    for (int i = 0; i < 4; i++)
        if (first + 256 * i < COUNT) label[first + 256 * i] = which[i];
}
