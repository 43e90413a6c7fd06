// A mountainous heightfield from noise, with heights in 0..1.
#size 1024x1024
#bind layer &!height float
#bind parm seed int val=1
#bind parm scale float val=1.3 // About how many ranges lie between the middle and the edge.
#bind parm roughness float val=0.5

@KERNEL {
    float2 p = @P * @scale + 100 * (float2)(random_uniform((uint)@seed), random_uniform((uint)@seed, 1u));
    p += 0.18f * (float2)(gradient_noise(p * 1.3f + 11), gradient_noise(p * 1.3f + 47));
    const float upland = smoothstep(-0.45f, 0.45f, gradient_noise(p * 0.55f + 23));

    // Each octave is fainter where the ones before it are steep, which leaves smooth slopes
    // between craggy crests and valleys.
    float crags = 0, weight = 0.5f;
    float2 steepness = 0;
    for (int octave = 0; octave < 9; octave++) {
        float2 slope;
        const float noise = gradient_noise(p, &slope);
        const float ridge = 1 - 1.6f * sqrt(noise * noise + 0.002f);
        steepness -= slope * sign(noise) * 0.45f;
        crags += weight * ridge / (1 + (octave > 0) * dot(steepness, steepness));
        weight *= @roughness;
        p = (float2)(1.6f * p.x - 1.2f * p.y, 1.2f * p.x + 1.6f * p.y);
    }
    @height.set(clamp(0.04f + crags * crags * mix(0.25f, 1.15f, upland) + 0.12f * upland, 0.0f, 1.0f));
}
