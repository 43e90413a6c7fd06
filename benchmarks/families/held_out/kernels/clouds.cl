#bind layer &!dst float
#bind parm octaves int
#bind parm cover float

float lattice(uint x, uint y) {
    uint h = x * 0x9e3779b1u + y * 0x85ebca77u;
    h = (h ^ h >> 15) * 0x2c1b3c6du;
    return (h >> 8) / 16777216.0f;
}

float smooth_noise(float2 p) {
    float2 cell = floor(p), f = p - cell;
    int x = (int)cell.x, y = (int)cell.y;
    f = f * f * (3 - 2 * f);
    return mix(mix(lattice(x, y), lattice(x + 1, y), f.x), mix(lattice(x, y + 1), lattice(x + 1, y + 1), f.x), f.y);
}

@KERNEL {
    float2 p = @P * 6;
    float density = -@cover, amplitude = 0.5f;
    for (int octave = 0; octave < @octaves; octave++) {
        density += amplitude * smooth_noise(p);
        if (density + amplitude < 0) break; // The rest cannot make a cloud.
        p *= 2;
        amplitude /= 2;
    }
    @dst = max(density, 0.0f);
}
