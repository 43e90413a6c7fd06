kernel void kernelName(
                 int P_length,
                 global float * P ,
                 float  period ,
                 float  phase ,
                 float  amplitude
)
{
    int idx = get_global_id(0);
    if (idx >= P_length)
        return;
    float3 pos = vload3(idx, P);
    pos.y += amplitude * sin(2 * M_PI * pos.x / period + phase);
    vstore3(pos, idx, P);
}
