// One slice of a grid, as a pane shows it: rows of `width` pixels, each 0xAARRGGBB.
// There may be more pixels than the pane has, so that few of a window's sizes need code of their own.
#bind point &!pixels uint
#bind parm width int
#bind parm origin float2 // Where the pane's corner is, in cells.
#bind parm step float2   // The cells in a pixel.
#bind parm slice int
#bind parm range float2
#bind parm steepness float
#bind parm palette int8
#bind parm last int      // The palette's ninth colour.

// Beyond this size, a cell shows as a square.
#define SHARP 0.34f

float3 rgb(int hex) { return convert_float3((int3)(hex >> 16, hex >> 8, hex) & 255) / 255; }

float3 from_palette(float level) {
    const int colors[9] = {@palette.s0, @palette.s1, @palette.s2, @palette.s3, @palette.s4, @palette.s5, @palette.s6, @palette.s7, @last};
    const float place = 8 * clamp(level, 0.0f, 1.0f);
    const int index = min((int)place, 7);
    return mix(rgb(colors[index]), rgb(colors[index + 1]), place - index);
}

@grid.type smooth(float2 place) {
#ifdef HOLES
    const float2 corner = floor(place - 0.5f), share = place - 0.5f - corner;
    const int x = corner.x, y = corner.y;
    return mix(mix(cell(x, y, @slice), cell(x + 1, y, @slice), share.x), mix(cell(x, y + 1, @slice), cell(x + 1, y + 1, @slice), share.x), share.y);
#else
    return @grid.sample2d((float3)(place, @slice + 0.5f));
#endif
}

@grid.type seen_at(float2 place) {
    if (@step.x < SHARP) return cell((int)place.x, (int)place.y, @slice);
    if (@step.x < 2) return smooth(place);
    const float2 reach = @step / 4, across = (float2)(reach.x, -reach.y);
    return (smooth(place - reach) + smooth(place + reach) + smooth(place - across) + smooth(place + across)) / 4;
}

// The light on a heightfield, from a low sun in the top left and from the sky.
float3 light_at(float2 place) {
    const float reach = fmax(@step.x, 1.0f);
    const float2 east = (float2)(reach, 0), south = (float2)(0, copysign(reach, @step.y));
    const float2 rise = (float2)(LEVEL(smooth(place + east)) - LEVEL(smooth(place - east)), LEVEL(smooth(place + south)) - LEVEL(smooth(place - south)));
    const float3 normal = normalize((float3)(-@steepness * select(rise, 0.0f, isnan(rise)) / (2 * reach), 1));
    const float sun = fmax(dot(normal, (float3)(-0.62f, -0.62f, 0.48f)), 0.0f);
    return sqrt((float3)(1.42f, 1.22f, 0.96f) * sun + (float3)(0.24f, 0.30f, 0.44f) * normal.z);
}

@KERNEL {
    const int2 pixel = (int2)(@elemnum % @width, @elemnum / @width);
    const float2 place = @origin + (convert_float2(pixel) + 0.5f) * @step;
    float3 shown = rgb(BACKGROUND);
    if (place.x >= 0 && place.y >= 0 && place.x < @grid.xres && place.y < @grid.yres) {
        const @grid.type value = seen_at(place);
#if defined(PICTURE)
        float4 color = COLOR(value);
        color.xyz = (color.xyz - @range.x) / (@range.y - @range.x);
#ifdef LINEAR_LIGHT
        color.xyz = select(12.92f * color.xyz, 1.055f * powr(fmax(color.xyz, 0.0f), 1 / 2.4f) - 0.055f, color.xyz > 0.0031308f);
#endif
#else
        const float level = (LEVEL(value) - @range.x) / (@range.y - @range.x);
        float4 color = (float4)(from_palette(level), level == level);
#ifdef RELIEF
        color.xyz *= light_at(place);
#endif
#endif
        // What is clear, or no number, shows a chequerboard.
        shown = rgb((pixel.x ^ pixel.y) & 16 ? 0x2a2f39 : 0x1c2028);
        if (!isnan(color.x + color.y + color.z + color.w)) shown = mix(shown, clamp(color.xyz, 0.0f, 1.0f), clamp(color.w, 0.0f, 1.0f));
    }
    const uint3 bytes = convert_uint3(255 * shown + 0.5f);
    @pixels = 0xff000000 | bytes.x << 16 | bytes.y << 8 | bytes.z;
}
