kernel void kernelName(int count, global float *P, global int *starts, global int *near, global float *scratch)
{
    int point = get_global_id(0);
    if (point >= count) return;
    float3 sum = vload3(point, P);
    for (int i = starts[point]; i < starts[point + 1]; i++) sum += vload3(near[i], P);
    vstore3(sum / (starts[point + 1] - starts[point] + 1), point, scratch);
}

kernel void writeBack(int count, global float *P, global int *starts, global int *near, global float *scratch)
{
    int point = get_global_id(0);
    if (point < count) vstore3(vload3(point, scratch), point, P);
}
