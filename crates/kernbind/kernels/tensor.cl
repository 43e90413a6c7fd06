// What a vision model eats: 3×H×W floats of upright RGB at `--size`, less `mean` and divided by `std`.
//
// Each number is the mean over the area that it covers, or bilinear when enlarging.
#origin top
#size 224x224x3
#bind layer src float3
#bind volume &!tensor float
#bind parm mean float3 val=0
#bind parm std float3 val=1
#bind parm crop int val=0 // 1 keeps the shape, and takes the middle of the picture.

// The most source pixels that one number's area can touch, across and down.
#define TAPS_X ((@src.xres + @xres - 1) / @xres + 1)
#define TAPS_Y ((@src.yres + @yres - 1) / @yres + 1)

// The share of `pixel` in an area of `width` that starts at `start`.
float share(int pixel, float start, float width) {
    return fmax(fmin(pixel + 1, start + width) - fmax(pixel, start), 0) / width;
}

// The mean of a source column over `height` from `top`.
float3 column_mean(int x, float top, float height) {
    float3 sum = 0;
    #pragma unroll 16
    for (int tap = 0; tap < TAPS_Y; tap++) {
        const int y = (int)floor(top) + tap;
        sum += share(y, top, height) * @src.bufferIndex((int2)(x, y));
    }
    return sum;
}

// A CPU is fastest along rows, so there one work-item shrinks all the columns for a whole row.
#define RUN (KB_CPU ? @xres : 1)

@KERNEL {
    if (@iz > 0 || @ix % RUN > 0) return; // The channels share their samples, so they are made together.
    float2 zoom = @src.res / (float2)(@xres, @yres);
    if (@crop) zoom = fmin(zoom.x, zoom.y);
    const float2 area = fmax(zoom, 1.0f);
    const float2 origin = 0.5f * (@src.res - area + zoom * (float2)(1 - @xres, 1 - @yres));
    const float top = origin.y + zoom.y * @iy;
#if KB_CPU
    float columns[3][@src.xres + 1];
    for (int pair = 0; pair < (@src.xres + 1) / 2; pair++) { // A pair shares its chroma.
        #pragma unroll
        for (int side = 0; side < 2; side++) {
            const int x = 2 * pair + side;
            const float3 mean = column_mean(x, top, area.y);
            columns[0][x] = mean.x;
            columns[1][x] = mean.y;
            columns[2][x] = mean.z;
        }
    }
#endif
    for (int ix = @ix; ix < @ix + RUN; ix++) {
        const float left = origin.x + zoom.x * ix;
        float3 sum = 0;
        for (int tap = 0; tap < TAPS_X; tap++) {
            const int x = (int)floor(left) + tap, inside = clamp(x, 0, @src.xres - 1);
#if KB_CPU
            sum += share(x, left, area.x) * (float3)(columns[0][inside], columns[1][inside], columns[2][inside]);
#else
            sum += share(x, left, area.x) * column_mean(inside, top, area.y);
#endif
        }
        const float3 color = (sum - @mean) / @std;
        @tensor.setAt(ix, @iy, 0, color.x);
        @tensor.setAt(ix, @iy, 1, color.y);
        @tensor.setAt(ix, @iy, 2, color.z);
    }
}
