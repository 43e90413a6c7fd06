// Gradient, value, cellular, fractal and curl noise, with about one feature to a unit of space.
// The arithmetic is on scalars and hashes, with no tables, so that a CPU's compiler can vectorise the caller's loop.

// A noise value and its slope along each axis. The compiler drops the slopes that nobody reads.
typedef struct {
    float value, x, y, z, w;
} kb_noise;

// Where one coordinate lies in the lattice.
typedef struct {
    uint key[2];       // for hashing the planes below and above
    float offset;      // from the plane below, 0..1
    float fade, slope; // the weight of the plane above, and its derivative
} kb_span;

// A lattice plane's share of a hash. Planes `period` apart get the same, unless that is 0.
KB_FUNCTION uint kb_lattice_key(int plane, int axis, int period) {
    if (period > 0) {
        plane %= period;
        plane += plane < 0 ? period : 0;
    }
    uint factor = axis == 0 ? 0x8da6b343u : axis == 1 ? 0xd8163841u : axis == 2 ? 0xcb1ab31fu : 0x9e3779b1u;
    uint key = (uint)plane * factor;
    // Summed as they are, the keys would repeat the pattern along some lattice vector.
    return key ^ (key >> 15);
}

// The lattice plane at or below `x`. Floats too large for an int, and NaN, get plane 0.
KB_FUNCTION int kb_lattice_plane(float x) { return (int)(fabs(x) < 0x1p31f ? floor(x) : 0.0f); }

KB_FUNCTION kb_span kb_locate(float x, int axis, int period) {
    int plane = kb_lattice_plane(x);
    float t = x - floor(x);
    kb_span span = {
        {kb_lattice_key(plane, axis, period), kb_lattice_key(plane + 1, axis, period)},
        t,
        t * t * t * (t * (t * 6.0f - 15.0f) + 10.0f),
        30.0f * t * t * (1.0f - t) * (1.0f - t),
    };
    return span;
}

// Fades from `a` to `b` along one axis, with the product rule for the slopes.
KB_FUNCTION kb_noise kb_fade(kb_noise a, kb_noise b, kb_span span, int axis) {
    float rise = b.value - a.value, t = span.fade;
    kb_noise n = {a.value + rise * t, a.x + (b.x - a.x) * t, a.y + (b.y - a.y) * t, a.z + (b.z - a.z) * t,
                  a.w + (b.w - a.w) * t};
    if (axis == 0) n.x += rise * span.slope;
    if (axis == 1) n.y += rise * span.slope;
    if (axis == 2) n.z += rise * span.slope;
    if (axis == 3) n.w += rise * span.slope;
    return n;
}

// `size`, with the sign that one bit of `bits` picks.
KB_FUNCTION float kb_signed(float size, uint bits, int bit) {
    return as_float(as_uint(size) ^ (bits >> bit << 31));
}

// One lattice point's ramp, at an offset from it. Each slope is as steep as keeps the noise within -1..1.
// In 2D it has one of eight evenly spaced directions; above that, it points at the middle of an edge of a cube.
KB_FUNCTION kb_noise kb_corner(uint key, int dimensions, float x, float y, float z, float w) {
    uint bits = kb_scramble(key);
    uint level = (bits >> 16) * dimensions >> 16;
    float steep = dimensions == 2 ? 1.3065f : dimensions == 3 ? 0.9649f : 0.6507f;
    float gentle = dimensions == 2 ? 0.5411f : 0.0f;
    kb_noise n = {
        0.0f,
        kb_signed(level == 0 ? gentle : steep, bits, 0),
        kb_signed(level == 1 ? gentle : steep, bits, 1),
        kb_signed(level == 2 ? gentle : steep, bits, 2),
        kb_signed(level == 3 ? gentle : steep, bits, 3),
    };
    n.value = n.x * x + n.y * y;
    if (dimensions > 2) n.value += n.z * z;
    if (dimensions > 3) n.value += n.w * w;
    return n;
}

// The noise on one edge of a cell, then on one square, then in one cube. `key` stands for the axes that are fixed.
KB_FUNCTION kb_noise kb_edge(uint key, int dimensions, kb_span x, float y, float z, float w) {
    return kb_fade(kb_corner(key + x.key[0], dimensions, x.offset, y, z, w),
                   kb_corner(key + x.key[1], dimensions, x.offset - 1.0f, y, z, w), x, 0);
}

KB_FUNCTION kb_noise kb_square(uint key, int dimensions, kb_span x, kb_span y, float z, float w) {
    return kb_fade(kb_edge(key + y.key[0], dimensions, x, y.offset, z, w),
                   kb_edge(key + y.key[1], dimensions, x, y.offset - 1.0f, z, w), y, 1);
}

KB_FUNCTION kb_noise kb_cube(uint key, int dimensions, kb_span x, kb_span y, kb_span z, float w) {
    return kb_fade(kb_square(key + z.key[0], dimensions, x, y, z.offset, w),
                   kb_square(key + z.key[1], dimensions, x, y, z.offset - 1.0f, w), z, 2);
}

// Gradient noise. Each `field` is an unrelated pattern.
KB_FUNCTION kb_noise kb_gradient_noise(float2 p, int2 period, uint field) {
    return kb_square(kb_hash(field), 2, kb_locate(p.x, 0, period.x), kb_locate(p.y, 1, period.y), 0.0f, 0.0f);
}
KB_FUNCTION kb_noise kb_gradient_noise(float3 p, int3 period, uint field) {
    kb_span x = kb_locate(p.x, 0, period.x), y = kb_locate(p.y, 1, period.y), z = kb_locate(p.z, 2, period.z);
    return kb_cube(kb_hash(field), 3, x, y, z, 0.0f);
}
KB_FUNCTION kb_noise kb_gradient_noise(float4 p, int4 period, uint field) {
    kb_span x = kb_locate(p.x, 0, period.x), y = kb_locate(p.y, 1, period.y), z = kb_locate(p.z, 2, period.z);
    kb_span w = kb_locate(p.w, 3, period.w);
    return kb_fade(kb_cube(kb_hash(field) + w.key[0], 4, x, y, z, w.offset),
                   kb_cube(kb_hash(field) + w.key[1], 4, x, y, z, w.offset - 1.0f), w, 3);
}

// Smooth noise in -1..1 that is 0 at whole coordinates, and optionally its exact gradient.
KB_FUNCTION float gradient_noise(float2 p) { return kb_gradient_noise(p, (int2)0, 0).value; }
KB_FUNCTION float gradient_noise(float3 p) { return kb_gradient_noise(p, (int3)0, 0).value; }
KB_FUNCTION float gradient_noise(float4 p) { return kb_gradient_noise(p, (int4)0, 0).value; }
KB_FUNCTION float gradient_noise(float2 p, float2 *gradient) {
    kb_noise n = kb_gradient_noise(p, (int2)0, 0);
    *gradient = (float2)(n.x, n.y);
    return n.value;
}
KB_FUNCTION float gradient_noise(float3 p, float3 *gradient) {
    kb_noise n = kb_gradient_noise(p, (int3)0, 0);
    *gradient = (float3)(n.x, n.y, n.z);
    return n.value;
}

// Gradient noise that repeats every `period` units. An axis whose period is 0 does not repeat.
KB_FUNCTION float periodic_noise(float2 p, int2 period) { return kb_gradient_noise(p, period, 0).value; }
KB_FUNCTION float periodic_noise(float3 p, int3 period) { return kb_gradient_noise(p, period, 0).value; }

// The hash of the unit cell that holds `p`.
KB_FUNCTION uint kb_cell_hash(float3 p, int3 period) {
    return kb_hash(kb_lattice_key(kb_lattice_plane(p.x), 0, period.x) +
                   kb_lattice_key(kb_lattice_plane(p.y), 1, period.y) +
                   kb_lattice_key(kb_lattice_plane(p.z), 2, period.z));
}

// One random value in [0, 1) for each unit cell.
KB_FUNCTION float cell_noise(float2 p) { return kb_unit(kb_cell_hash((float3)(p, 0.0f), (int3)0)); }
KB_FUNCTION float cell_noise(float3 p) { return kb_unit(kb_cell_hash(p, (int3)0)); }

KB_FUNCTION float kb_value_square(uint key, kb_span x, kb_span y) {
    uint low = key + y.key[0], high = key + y.key[1];
    return mix(mix(kb_unit(kb_hash(low + x.key[0])), kb_unit(kb_hash(low + x.key[1])), x.fade),
               mix(kb_unit(kb_hash(high + x.key[0])), kb_unit(kb_hash(high + x.key[1])), x.fade), y.fade);
}

// Random values in 0..1 at whole coordinates, smoothly joined.
KB_FUNCTION float value_noise(float2 p) { return kb_value_square(0, kb_locate(p.x, 0, 0), kb_locate(p.y, 1, 0)); }
KB_FUNCTION float value_noise(float3 p) {
    kb_span x = kb_locate(p.x, 0, 0), y = kb_locate(p.y, 1, 0), z = kb_locate(p.z, 2, 0);
    return mix(kb_value_square(z.key[0], x, y), kb_value_square(z.key[1], x, y), z.fade);
}

// The squared distances to the two nearest sites so far, and the nearest one's hash and offset.
typedef struct {
    float first, second;
    uint bits;
    float x, y, z;
} kb_sites;

// Searches 3 by 3 cells of the layer `dz` cells away. Each holds one site, no farther than `reach` from its centre
// along any axis: near enough that the nearest site to a point is all but always in a neighbouring cell.
KB_FUNCTION kb_sites kb_search_sites(kb_sites found, int dimensions, float3 p, int dz) {
    float reach = dimensions == 2 ? 0.4f : 0.45f;
    uint layer = kb_lattice_key(kb_lattice_plane(p.z) + dz, 2, 0);
#pragma unroll
    for (int cell = 0; cell < 9; cell++) {
        int dx = cell % 3 - 1, dy = cell / 3 - 1;
        uint bits = kb_hash(layer + kb_lattice_key(kb_lattice_plane(p.x) + dx, 0, 0) +
                            kb_lattice_key(kb_lattice_plane(p.y) + dy, 1, 0));
        float scale = reach / 511.5f, start = 0.5f - reach;
        float x = (int)(bits & 1023) * scale + (start + dx) - (p.x - floor(p.x));
        float y = (int)(bits >> 10 & 1023) * scale + (start + dy) - (p.y - floor(p.y));
        float z = dimensions == 2 ? 0.0f : (int)(bits >> 20 & 1023) * scale + (start + dz) - (p.z - floor(p.z));
        float squared = x * x + y * y + z * z;
        bool nearest = squared < found.first;
        float farther = nearest ? found.first : squared;
        found.second = farther < found.second ? farther : found.second;
        found.first = nearest ? squared : found.first;
        found.bits = nearest ? bits : found.bits;
        found.x = nearest ? x : found.x;
        found.y = nearest ? y : found.y;
        found.z = nearest ? z : found.z;
    }
    return found;
}

KB_FUNCTION kb_sites kb_nearest_sites(float2 p) {
    kb_sites none = {INFINITY, INFINITY, 0, 0.0f, 0.0f, 0.0f};
    return kb_search_sites(none, 2, (float3)(p, 0.0f), 0);
}
KB_FUNCTION kb_sites kb_nearest_sites(float3 p) {
    kb_sites none = {INFINITY, INFINITY, 0, 0.0f, 0.0f, 0.0f};
    return kb_search_sites(kb_search_sites(kb_search_sites(none, 3, p, -1), 3, p, 0), 3, p, 1);
}

// The distances to the nearest and the second nearest of scattered sites (Worley noise).
KB_FUNCTION float2 cellular_noise(float2 p) {
    kb_sites found = kb_nearest_sites(p);
    return (float2)(sqrt(found.first), sqrt(found.second));
}
KB_FUNCTION float2 cellular_noise(float3 p) {
    kb_sites found = kb_nearest_sites(p);
    return (float2)(sqrt(found.first), sqrt(found.second));
}

// The position of the nearest site.
KB_FUNCTION float2 cellular_site(float2 p) {
    kb_sites found = kb_nearest_sites(p);
    return (float2)(p.x + found.x, p.y + found.y);
}
KB_FUNCTION float3 cellular_site(float3 p) {
    kb_sites found = kb_nearest_sites(p);
    return (float3)(p.x + found.x, p.y + found.y, p.z + found.z);
}

// A random value in [0, 1) that belongs to the nearest site.
KB_FUNCTION float cellular_value(float2 p) { return kb_unit(kb_hash(kb_nearest_sites(p).bits)); }
KB_FUNCTION float cellular_value(float3 p) { return kb_unit(kb_hash(kb_nearest_sites(p).bits)); }

// One octave. Each is shifted, or all would be 0 together at whole coordinates.
KB_FUNCTION float kb_octave(float3 p, int dimensions, int octave, float frequency, bool ridged) {
    float x = p.x * frequency + 0.382f * octave, y = p.y * frequency + 0.618f * octave;
    float z = p.z * frequency + 0.786f * octave;
    float n = dimensions == 2 ? kb_gradient_noise((float2)(x, y), (int2)0, octave).value
                              : kb_gradient_noise((float3)(x, y, z), (int3)0, octave).value;
    return ridged ? (1.0f - fabs(n)) * (1.0f - fabs(n)) : n;
}

// The weighted mean of octaves.
KB_FUNCTION float kb_octaves(float3 p, int dimensions, int octaves, float lacunarity, float gain, bool ridged) {
    float sum = 0.0f, total = 0.0f, weight = 1.0f, frequency = 1.0f;
    for (int octave = 0; octave < octaves; octave++, weight *= gain, frequency *= lacunarity) {
        sum += weight * kb_octave(p, dimensions, octave, frequency, ridged);
        total += fabs(weight);
    }
    return octaves > 0 ? sum / total : 0.0f;
}

// Octaves of gradient noise, in -1..1. Each has `lacunarity` times the frequency and `gain` times the weight.
KB_FUNCTION float fractal_noise(float2 p, int octaves) {
    return kb_octaves((float3)(p, 0.0f), 2, octaves, 2, 0.5f, false);
}
KB_FUNCTION float fractal_noise(float3 p, int octaves) { return kb_octaves(p, 3, octaves, 2, 0.5f, false); }
KB_FUNCTION float fractal_noise(float2 p, int octaves, float lacunarity, float gain) {
    return kb_octaves((float3)(p, 0.0f), 2, octaves, lacunarity, gain, false);
}
KB_FUNCTION float fractal_noise(float3 p, int octaves, float lacunarity, float gain) {
    return kb_octaves(p, 3, octaves, lacunarity, gain, false);
}

// Octaves folded into sharp crests, in 0..1.
KB_FUNCTION float ridged_noise(float2 p, int octaves) {
    return kb_octaves((float3)(p, 0.0f), 2, octaves, 2, 0.5f, true);
}
KB_FUNCTION float ridged_noise(float3 p, int octaves) { return kb_octaves(p, 3, octaves, 2, 0.5f, true); }
KB_FUNCTION float ridged_noise(float2 p, int octaves, float lacunarity, float gain) {
    return kb_octaves((float3)(p, 0.0f), 2, octaves, lacunarity, gain, true);
}
KB_FUNCTION float ridged_noise(float3 p, int octaves, float lacunarity, float gain) {
    return kb_octaves(p, 3, octaves, lacunarity, gain, true);
}

// The curl of the field whose components are `a`, `b` and `c`.
KB_FUNCTION float3 kb_curl(kb_noise a, kb_noise b, kb_noise c) { return (float3)(c.y - b.z, a.z - c.x, b.x - a.y); }

// A swirling velocity with no divergence. The fourth coordinate of a float4 is time.
KB_FUNCTION float2 curl_noise(float2 p) {
    kb_noise n = kb_gradient_noise(p, (int2)0, 0);
    return (float2)(n.y, -n.x);
}
KB_FUNCTION float3 curl_noise(float3 p) {
    int3 none = 0;
    return kb_curl(kb_gradient_noise(p, none, 0), kb_gradient_noise(p, none, 1), kb_gradient_noise(p, none, 2));
}
KB_FUNCTION float3 curl_noise(float4 p) {
    int4 none = 0;
    return kb_curl(kb_gradient_noise(p, none, 0), kb_gradient_noise(p, none, 1), kb_gradient_noise(p, none, 2));
}
