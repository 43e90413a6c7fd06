// A block of banded stone, with densities in 0..1.
#size 100x100x100
#bind volume &!density float

@KERNEL {
    const float3 p = (convert_float3(@ixyz) + 0.5f) / @xres;
    @density = 0.5f + 0.5f * sin(22 * (p.x + 0.6f * p.y + 0.4f * p.z) + 16 * fractal_noise(p * 3.5f, 4));
}
