// Sets a picture or video in panes of rippled glass, with lead between them.
#bind layer src border=MIRROR
#bind layer &!dst
#bind parm panes float val=26 // Along the longer side.

@KERNEL {
    const float scale = @panes / 2;
    const float2 p = @P * scale, site = cellular_site(p), distances = cellular_noise(p);

    // A pane takes the mean colour of a spiral of samples around its middle.
    float3 color = 0;
    for (int i = 0; i < 32; i++) {
        const float2 offset = 0.06f * sqrt((float)i) * (float2)(cos(2.4f * i), sin(2.4f * i));
        color += @src((site + offset) / scale).rgb / 32;
    }
    float3 hsv = rgb_to_hsv(color);
    const float gap = distances.y - distances.x, ripple = gradient_noise(3 * p + 9 * site);
    hsv.x += 0.08f * (cellular_value(p) - 0.5f);
    hsv.y *= 1.5f;
    hsv.z *= (0.8f + 0.6f * smoothstep(0.0f, 0.6f, gap)) * (1 + 0.15f * ripple);

    const float3 glass = clamp(hsv_to_rgb(hsv), 0.0f, 1.0f);
    const float blur = 1.5f * scale * @dPdx.x;
    @dst = (float4)(mix((float3)(0.06f), glass, smoothstep(0.06f - blur, 0.06f + blur, gap)), @src.a);
}
