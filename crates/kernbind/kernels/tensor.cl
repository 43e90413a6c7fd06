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

// How much of a pixel lies within `reach` of `centre`.
float overlap(int pixel, float centre, float reach) {
    return fmax(fmin(pixel + 1, centre + reach) - fmax(pixel, centre - reach), 0);
}

@KERNEL {
    if (@iz > 0) return; // The three channels come from the same samples, so they are made together.
    float2 zoom = @src.res / (float2)(@xres, @yres);
    if (@crop) zoom = fmin(zoom.x, zoom.y);
    const float2 reach = 0.5f * fmax(zoom, 1.0f);
    const float2 centre = 0.5f * @src.res + zoom * (float2)(@ix + 0.5f - 0.5f * @xres, @iy + 0.5f - 0.5f * @yres);
    const int left = floor(centre.x - reach.x), top = floor(centre.y - reach.y);

    float3 sum = 0;
    for (int y = top; y < top + TAPS_Y; y++) {
        const float tall = overlap(y, centre.y, reach.y);
        for (int x = left; x < left + TAPS_X; x++) {
            sum += tall * overlap(x, centre.x, reach.x) * @src.bufferIndex((int2)(x, y));
        }
    }
    const float3 color = (sum / (4 * reach.x * reach.y) - @mean) / @std;
    @tensor.setAt(@ix, @iy, 0, color.x);
    @tensor.setAt(@ix, @iy, 1, color.y);
    @tensor.setAt(@ix, @iy, 2, color.z);
}
