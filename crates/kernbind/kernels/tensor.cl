// What a vision model eats: 3×H×W floats of upright RGB at `--size`, less `mean` and divided by `std`.
//
// Each number is the mean over the area that it covers, or bilinear when enlarging. A video's
// pixels are averaged first, so that only the means need turning into RGB.
#origin top
#size 224x224x3
#bind layer src float3
#bind volume &!tensor float
#bind parm mean float3 val=0
#bind parm std float3 val=1
#bind parm crop int val=0 // 1 keeps the shape, and takes the middle of the picture.

// The most source rows that one number's area can touch.
#define TAPS ((@src.yres + @yres - 1) / @yres + 1)

// The sum of a source column over `height` from `top`.
float3 column_sum(int x, float top, float height) {
    float3 sum = 0;
    #pragma unroll 16
    for (int tap = 0; tap < TAPS; tap++) {
        const int y = (int)floor(top) + tap;
        const float share = fmax(fmin(y + 1, top + height) - fmax(y, top), 0);
        sum += share * @src.encodedIndex((int2)(x, y));
    }
    return sum;
}

// A CPU is fastest along rows, so there one work-item sums all the columns for a whole row.
#if KB_CPU
#define RUN @xres
#define COLUMN(x) (float3)(columns[0][x], columns[1][x], columns[2][x])
#else
#define RUN 1
#define COLUMN(x) column_sum(x, top, area.y)
#endif

@KERNEL {
    if (@iz > 0 || @ix % RUN > 0) return; // The channels share their samples, so they are made together.
    float2 zoom = @src.res / (float2)(@xres, @yres);
    if (@crop) zoom = fmin(zoom.x, zoom.y);
    const float2 area = fmax(zoom, 1.0f);
    const float2 origin = 0.5f * (@src.res - area + zoom * (float2)(1 - @xres, 1 - @yres));
    const float top = origin.y + zoom.y * @iy;
#if KB_CPU
    float columns[3][@src.xres];
    for (int x = 0; x < @src.xres; x++) {
        const float3 sum = column_sum(x, top, area.y);
        columns[0][x] = sum.x;
        columns[1][x] = sum.y;
        columns[2][x] = sum.z;
    }
#endif
    float means[3][RUN];
    for (int step = 0; step < RUN; step++) {
        const float left = origin.x + zoom.x * (@ix + step), right = left + area.x;
        const int first = (int)(left + 1) - 1, last = (int)right;
        float3 sum = (first + 1 - left) * COLUMN(max(first, 0)) + (right - last) * COLUMN(min(last, @src.xres - 1));
        for (int x = first + 1; x < last; x++) sum += COLUMN(x);
        sum *= 1 / (area.x * area.y);
        means[0][step] = sum.x;
        means[1][step] = sum.y;
        means[2][step] = sum.z;
    }
    for (int step = 0; step < RUN; step++) {
        const float3 color = (@src.decode((float3)(means[0][step], means[1][step], means[2][step])) - @mean) / @std;
        @tensor.setAt(@ix + step, @iy, 0, color.x);
        @tensor.setAt(@ix + step, @iy, 1, color.y);
        @tensor.setAt(@ix + step, @iy, 2, color.z);
    }
}
