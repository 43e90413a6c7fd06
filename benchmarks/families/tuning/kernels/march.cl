// The depth of a ball, a ring and a floor.
#origin top
#bind layer &!dst float
#bind parm steps int

float scene(float3 p) {
    float shapes = fmin(sdf_sphere(p - (float3)(0, 0.3f, 0), 0.7f), sdf_torus(p, 1.4f, 0.25f));
    return fmin(shapes, p.y + 0.6f);
}

@KERNEL {
    float3 eye = (float3)(0, 1, -4);
    float3 ray = normalize((float3)(@P.x, -@P.y - 0.3f, 1.5f));
    float t = 0;
    for (int i = 0; i < @steps; i++) {
        float d = scene(eye + t * ray);
        if (d < 0.001f) break;
        t += d;
        if (t > 20) {
            t = 20;
            break;
        }
    }
    @dst = t;
}
