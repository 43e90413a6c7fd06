#bind point P float3
#bind detail &!low float size=3 val=inf
#bind detail &!high float size=3 val=-inf
#bind detail &!count int

kernel void bounds(int P_length, global float *P, int low_length, global float *low,
                   int high_length, global float *high, int count_length, global int *count, float level)
{
    int i = get_global_id(0);
    if (i >= P_length) return;
    if (P[3 * i + 1] > level) {
        for (int axis = 0; axis < 3; axis++) {
            atomic_min_float(low + axis, P[3 * i + axis]);
            atomic_max_float(high + axis, P[3 * i + axis]);
        }
        atomic_inc(count);
    }
}
