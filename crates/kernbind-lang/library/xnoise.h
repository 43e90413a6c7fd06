// Houdini's xnoise names, on our gradient noise. That needs no table, so `table` is ignored and may be null.

// Gradient noise moved to 0..1.
KB_FUNCTION kb_noise kb_xnoise(float3 p, uint field) {
    kb_noise n = kb_gradient_noise(p, (int3)0, field);
    kb_noise moved = {0.5f + 0.5f * n.value, 0.5f * n.x, 0.5f * n.y, 0.5f * n.z, 0.0f};
    return moved;
}

KB_FUNCTION float xnoise3(global const void *table, float3 p) { return kb_xnoise(p, 0).value; }

KB_FUNCTION float xnoise4(global const void *table, float4 p) {
    return 0.5f + 0.5f * kb_gradient_noise(p, (int4)0, 0).value;
}

// One noise, or three unrelated ones, with the derivatives along x, y and z.
KB_FUNCTION void xnoise3d(global const void *table, float3 p, float *noise, float *dx, float *dy, float *dz) {
    kb_noise n = kb_xnoise(p, 0);
    *noise = n.value;
    *dx = n.x;
    *dy = n.y;
    *dz = n.z;
}
KB_FUNCTION void xnoise3d(global const void *table, float3 p, float3 *noise, float3 *dx, float3 *dy, float3 *dz) {
    kb_noise a = kb_xnoise(p, 0), b = kb_xnoise(p, 1), c = kb_xnoise(p, 2);
    *noise = (float3)(a.value, b.value, c.value);
    *dx = (float3)(a.x, b.x, c.x);
    *dy = (float3)(a.y, b.y, c.y);
    *dz = (float3)(a.z, b.z, c.z);
}

KB_FUNCTION float3 curlxnoise3(global const void *table, float3 p) {
    return kb_curl(kb_xnoise(p, 0), kb_xnoise(p, 1), kb_xnoise(p, 2));
}

// The fourth coordinate is time.
KB_FUNCTION float3 curlxnoise4(global const void *table, float4 p) {
    float3 curl =
        kb_curl(kb_gradient_noise(p, (int4)0, 0), kb_gradient_noise(p, (int4)0, 1), kb_gradient_noise(p, (int4)0, 2));
    return (float3)(0.5f * curl.x, 0.5f * curl.y, 0.5f * curl.z);
}
