// A range of mountains from noise, with heights in 0..1. Follow it with `erode`.
#size 1024x1024
#bind layer &!height float
#bind parm seed int val=1
#bind parm scale float val=1 // Larger values show more land.
#bind parm roughness float val=0.5 // The height of each octave of detail, relative to the last.

// Noise folded at 0, in about 0..1. Its rounded creases make the valleys.
float folded(float2 p) { return 1.25f * (1 - exp(-1.7f * hypot(gradient_noise(p), 0.035f))); }

@KERNEL {
    // x runs along the range, and y across it.
    const float2 land = mat2vecmul(mat2fromangle(0.45f), @P * @scale);
    const float2 at = land + 100 * (float2)(random_uniform((uint)@seed), random_uniform((uint)@seed, 1u));
    const float2 p = at + 0.2f * (float2)(fractal_noise(at * 1.7f + 11, 4), fractal_noise(at * 1.7f + 47, 4));

    const float across = 0.9f * land.y + 0.4f * fractal_noise(p * 0.9f, 3);
    const float range = 1 - fabs(across - 2 * round(across / 2));
    // Spurs are drawn out across the range, so that the valleys between them lead downhill.
    const float spurs = folded(p * (float2)(2.4f, 0.7f) + 5);
    const float crags = ridged_noise(at * 4 + 31, 7, 2.0f, @roughness);
    const float relief = range * (0.2f + 0.3f * range + 0.32f * spurs + crags * (0.06f + 0.16f * spurs));
    @height = clamp(0.02f + 0.88f * relief + 0.05f * spurs + 0.03f * crags, 0.0f, 1.0f);
}
