#bind point P float3
#bind detail sites float
#bind point &!label int

kernel void nearest(int label_length, global int *label, int P_length, global float *P,
                    int sites_length, global float *sites)
{
    int idx = get_global_id(0);
    if (idx >= label_length) return;
    float3 p = vload3(idx, P);
    float best = MAXFLOAT;
    int which = -1;
    for (int s = 0; s < sites_length / 3; s++) {
        float3 d = vload3(s, sites) - p;
        float d2 = dot(d, d);
        if (d2 < best) {
            best = d2;
            which = s;
        }
    }
    label[idx] = which;
}
