#include <interpolate.h>

float fetch(global float *voxels, int4 strides, int3 res, int3 at)
{
    at = clamp(at, (int3)(0), res - 1);
    return voxels[strides.w + strides.x * at.x + strides.y * at.y + strides.z * at.z];
}

kernel void kernelName(
    int density_stride_x, int density_stride_y, int density_stride_z, int density_stride_offset,
    int density_res_x, int density_res_y, int density_res_z,
    float16 density_xformtovoxel,
    global float *density,
    int P_length, global float *P,
    int Cd_length, global float *Cd)
{
    int idx = get_global_id(0);
    if (idx >= Cd_length) return;
    float3 p = vload3(idx, P);
    float16 m = density_xformtovoxel;
    p = p.x * m.s012 + p.y * m.s456 + p.z * m.s89a + m.scde - 0.5f;
    int3 cell = convert_int3(floor(p));
    float3 t = p - floor(p);
    int4 strides = (int4)(density_stride_x, density_stride_y, density_stride_z, density_stride_offset);
    int3 res = (int3)(density_res_x, density_res_y, density_res_z);
    float value = 0;
    for (int corner = 0; corner < 8; corner++) {
        int3 side = (int3)(corner & 1, corner >> 1 & 1, corner >> 2);
        value += fetch(density, strides, res, cell + side)
            * lerp(1 - t.x, t.x, side.x) * lerp(1 - t.y, t.y, side.y) * lerp(1 - t.z, t.z, side.z);
    }
    vstore3((float3)(value), idx, Cd);
}
