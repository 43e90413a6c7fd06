// Scales a picture or heightfield to `--size`: bilinear when enlarging, and averaging when shrinking.
#bind layer src float?
#bind layer valid? float val=1
#bind layer &!dst float?

@KERNEL {
    const float2 scale = @src.res / @dst.res;
    const float2 radius = fmax(scale, 1.0f);
    const float2 centre = @P.pixel * scale - 0.5f;
    const int2 first = max(convert_int2(floor(centre - radius)) + 1, 0);
    const int2 last = min(convert_int2(ceil(centre + radius)) - 1, (int2)(@src.xres, @src.yres) - 1);

    @dst.type sum = 0;
    float total = 0, missing = 0;
    for (int y = first.y; y <= last.y; y++) {
        for (int x = first.x; x <= last.x; x++) {
            const float weight = (1 - fabs(x - centre.x) / radius.x) * (1 - fabs(y - centre.y) / radius.y);
            if (@valid.bufferIndex((int2)(x, y)) < 0.5f) {
                missing += weight;
                continue;
            }
            @src.type value = @src.bufferIndex((int2)(x, y));
#if @src.channels == 4
            value.xyz *= fmax(value.w, 1e-6f); // Colour that cannot be seen must not bleed.
#endif
            sum += weight * value;
            total += weight;
        }
    }
#if @src.channels == 4
    sum.xyz /= fmax(sum.w / total, 1e-6f);
#endif
    @dst.set(total >= missing ? sum / total : NAN); // NaN marks a cell with no data.
}
