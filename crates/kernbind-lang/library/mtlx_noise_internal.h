// MaterialX's noise names as Houdini spells them, mx_<kind>_noise_<result>_<dimensions>, on our own noise.

// A period, however the caller writes it. 0 means that the axis does not repeat.
KB_FUNCTION int3 kb_period(float period) { return (int3)((int)period); }
KB_FUNCTION int3 kb_period(int2 period) { return (int3)(period, 0); }
KB_FUNCTION int3 kb_period(int3 period) { return period; }
KB_FUNCTION int3 kb_period(float2 period) { return (int3)((int)period.x, (int)period.y, 0); }
KB_FUNCTION int3 kb_period(float3 period) { return (int3)((int)period.x, (int)period.y, (int)period.z); }

// The fraction of `x`. Its floor goes to `whole`.
KB_FUNCTION float mx_floorfrac(float x, int *whole) {
    *whole = (int)floor(x);
    return x - floor(x);
}

// The sum of octaves, not normalised. Each has its period scaled too, so a whole `lacunarity` keeps the tiling.
KB_FUNCTION float kb_mx_octaves(float3 p, int dimensions, int octaves, float lacunarity, float diminish, int3 period,
                                uint field) {
    float sum = 0.0f, weight = 1.0f, frequency = 1.0f;
    for (int octave = 0; octave < octaves; octave++) {
        float3 q = (float3)(p.x * frequency, p.y * frequency, p.z * frequency);
        int3 repeat = kb_period((float3)(period.x * frequency, period.y * frequency, period.z * frequency));
        sum += weight * (dimensions == 2 ? kb_gradient_noise(q.xy, repeat.xy, field).value
                                         : kb_gradient_noise(q, repeat, field).value);
        weight *= diminish;
        frequency *= lacunarity;
    }
    return sum;
}

KB_FUNCTION float2 kb_mx_fractal(float2 p, int octaves, float lacunarity, float diminish, int3 period) {
    return (float2)(kb_mx_octaves((float3)(p, 0.0f), 2, octaves, lacunarity, diminish, period, 0),
                    kb_mx_octaves((float3)(p, 0.0f), 2, octaves, lacunarity, diminish, period, 1));
}
KB_FUNCTION float2 kb_mx_fractal(float3 p, int octaves, float lacunarity, float diminish, int3 period) {
    return (float2)(kb_mx_octaves(p, 3, octaves, lacunarity, diminish, period, 0),
                    kb_mx_octaves(p, 3, octaves, lacunarity, diminish, period, 1));
}

// Gradient noise in -1..1.
KB_FUNCTION float mx_perlin_noise_float_2(float2 p) { return kb_gradient_noise(p, (int2)0, 0).value; }
KB_FUNCTION float mx_perlin_noise_float_2(float2 p, float period) {
    return kb_gradient_noise(p, kb_period(period).xy, 0).value;
}
KB_FUNCTION float mx_perlin_noise_float_2(float2 p, int2 period) {
    return kb_gradient_noise(p, kb_period(period).xy, 0).value;
}
KB_FUNCTION float mx_perlin_noise_float_2(float2 p, float2 period) {
    return kb_gradient_noise(p, kb_period(period).xy, 0).value;
}

KB_FUNCTION float mx_perlin_noise_float_3(float3 p) { return kb_gradient_noise(p, (int3)0, 0).value; }
KB_FUNCTION float mx_perlin_noise_float_3(float3 p, float period) {
    return kb_gradient_noise(p, kb_period(period), 0).value;
}
KB_FUNCTION float mx_perlin_noise_float_3(float3 p, int3 period) {
    return kb_gradient_noise(p, kb_period(period), 0).value;
}
KB_FUNCTION float mx_perlin_noise_float_3(float3 p, float3 period) {
    return kb_gradient_noise(p, kb_period(period), 0).value;
}

// Random values in [0, 1) for each unit cell.
KB_FUNCTION float mx_cell_noise_float_1(float p) { return kb_unit(kb_cell_hash((float3)(p, 0.0f, 0.0f), (int3)0)); }
KB_FUNCTION float mx_cell_noise_float_1(float p, float period) {
    return kb_unit(kb_cell_hash((float3)(p, 0.0f, 0.0f), kb_period(period)));
}

KB_FUNCTION float mx_cell_noise_float_2(float2 p) { return kb_unit(kb_cell_hash((float3)(p, 0.0f), (int3)0)); }
KB_FUNCTION float mx_cell_noise_float_2(float2 p, float period) {
    return kb_unit(kb_cell_hash((float3)(p, 0.0f), kb_period(period)));
}
KB_FUNCTION float mx_cell_noise_float_2(float2 p, int2 period) {
    return kb_unit(kb_cell_hash((float3)(p, 0.0f), kb_period(period)));
}
KB_FUNCTION float mx_cell_noise_float_2(float2 p, float2 period) {
    return kb_unit(kb_cell_hash((float3)(p, 0.0f), kb_period(period)));
}

KB_FUNCTION float mx_cell_noise_float_3(float3 p) { return kb_unit(kb_cell_hash(p, (int3)0)); }
KB_FUNCTION float mx_cell_noise_float_3(float3 p, float period) { return kb_unit(kb_cell_hash(p, kb_period(period))); }
KB_FUNCTION float mx_cell_noise_float_3(float3 p, int3 period) { return kb_unit(kb_cell_hash(p, kb_period(period))); }
KB_FUNCTION float mx_cell_noise_float_3(float3 p, float3 period) { return kb_unit(kb_cell_hash(p, kb_period(period))); }

KB_FUNCTION float3 mx_cell_noise_float3_2(float2 p) { return kb_unit3(kb_cell_hash((float3)(p, 0.0f), (int3)0)); }
KB_FUNCTION float3 mx_cell_noise_float3_2(float2 p, float period) {
    return kb_unit3(kb_cell_hash((float3)(p, 0.0f), kb_period(period)));
}
KB_FUNCTION float3 mx_cell_noise_float3_2(float2 p, int2 period) {
    return kb_unit3(kb_cell_hash((float3)(p, 0.0f), kb_period(period)));
}
KB_FUNCTION float3 mx_cell_noise_float3_2(float2 p, float2 period) {
    return kb_unit3(kb_cell_hash((float3)(p, 0.0f), kb_period(period)));
}

KB_FUNCTION float3 mx_cell_noise_float3_3(float3 p) { return kb_unit3(kb_cell_hash(p, (int3)0)); }
KB_FUNCTION float3 mx_cell_noise_float3_3(float3 p, float period) {
    return kb_unit3(kb_cell_hash(p, kb_period(period)));
}
KB_FUNCTION float3 mx_cell_noise_float3_3(float3 p, int3 period) {
    return kb_unit3(kb_cell_hash(p, kb_period(period)));
}
KB_FUNCTION float3 mx_cell_noise_float3_3(float3 p, float3 period) {
    return kb_unit3(kb_cell_hash(p, kb_period(period)));
}

// Two unrelated sums of octaves.
KB_FUNCTION float2 mx_fractal_noise_float2(float2 p, int octaves, float lacunarity, float diminish) {
    return kb_mx_fractal(p, octaves, lacunarity, diminish, (int3)0);
}
KB_FUNCTION float2 mx_fractal_noise_float2(float2 p, int octaves, float lacunarity, float diminish, float period) {
    return kb_mx_fractal(p, octaves, lacunarity, diminish, kb_period(period));
}
KB_FUNCTION float2 mx_fractal_noise_float2(float2 p, int octaves, float lacunarity, float diminish, int2 period) {
    return kb_mx_fractal(p, octaves, lacunarity, diminish, kb_period(period));
}
KB_FUNCTION float2 mx_fractal_noise_float2(float2 p, int octaves, float lacunarity, float diminish, float2 period) {
    return kb_mx_fractal(p, octaves, lacunarity, diminish, kb_period(period));
}
KB_FUNCTION float2 mx_fractal_noise_float2(float3 p, int octaves, float lacunarity, float diminish) {
    return kb_mx_fractal(p, octaves, lacunarity, diminish, (int3)0);
}
KB_FUNCTION float2 mx_fractal_noise_float2(float3 p, int octaves, float lacunarity, float diminish, float period) {
    return kb_mx_fractal(p, octaves, lacunarity, diminish, kb_period(period));
}
KB_FUNCTION float2 mx_fractal_noise_float2(float3 p, int octaves, float lacunarity, float diminish, int3 period) {
    return kb_mx_fractal(p, octaves, lacunarity, diminish, kb_period(period));
}
KB_FUNCTION float2 mx_fractal_noise_float2(float3 p, int octaves, float lacunarity, float diminish, float3 period) {
    return kb_mx_fractal(p, octaves, lacunarity, diminish, kb_period(period));
}
