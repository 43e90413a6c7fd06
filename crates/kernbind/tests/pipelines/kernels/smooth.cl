kernel void kernelName(
    int P_length, global float *P,
    int npts_length, global int *npts_index, global int *npts,
    int __scratch_length, global float *__scratch)
{
    int idx = get_global_id(0);
    if (idx >= P_length) return;
    float3 sum = vload3(idx, P);
    int start = npts_index[idx], end = npts_index[idx + 1];
    for (int i = start; i < end; i++) sum += vload3(npts[i], P);
    vstore3(sum / (end - start + 1), idx, __scratch);
}

kernel void writeBack(
    int P_length, global float *P,
    int npts_length, global int *npts_index, global int *npts,
    int __scratch_length, global float *__scratch)
{
    int idx = get_global_id(0);
    if (idx >= P_length) return;
    vstore3(vload3(idx, __scratch), idx, P);
}
