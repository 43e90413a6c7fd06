// Scales one plane of a video frame, with the same filter as `resize`.
#origin top
#bind layer src float?
#bind layer &!dst float?
#bind parm position float2 // Where a sample lies in its cell: 0.5, but for chroma that is sited at an edge.

// The most source samples under the filter, across and down.
#define TAPS_X (@src.xres > @xres ? (2 * @src.xres + @xres - 1) / @xres : 2)
#define TAPS_Y (@src.yres > @yres ? (2 * @src.yres + @yres - 1) / @yres : 2)

// A CPU is fastest along rows, so there one work-item filters all the columns for a whole row.
#define RUN (KB_CPU ? @xres : 1)

float weight(int sample, float centre, float radius) { return fmax(1 - fabs(sample - centre) / radius, 0); }

@src.type column_mean(int x, float centre, float radius) {
    @src.type sum = 0;
    float total = 0;
    #pragma unroll 16
    for (int tap = 0; tap < TAPS_Y; tap++) {
        const int y = (int)floor(centre - radius) + 1 + tap;
        sum += weight(y, centre, radius) * @src.bufferIndex((int2)(x, y));
        total += weight(y, centre, radius);
    }
    return sum * (1 / total);
}

@KERNEL {
    if (@ix % RUN > 0) return;
    const float2 zoom = @src.res / @dst.res, radius = fmax(zoom, 1.0f);
    const float down = (@iy + @position.y) * zoom.y - @position.y;
#if KB_CPU
    @src.type columns[@src.xres];
    for (int x = 0; x < @src.xres; x++) columns[x] = column_mean(x, down, radius.y);
#endif
    for (int ix = @ix; ix < @ix + RUN; ix++) {
        const float across = (ix + @position.x) * zoom.x - @position.x;
        @src.type sum = 0;
        float total = 0;
        #pragma unroll 16
        for (int tap = 0; tap < TAPS_X; tap++) {
            const int x = (int)floor(across - radius.x) + 1 + tap, inside = clamp(x, 0, @src.xres - 1);
#if KB_CPU
            sum += weight(x, across, radius.x) * columns[inside];
#else
            sum += weight(x, across, radius.x) * column_mean(inside, down, radius.y);
#endif
            total += weight(x, across, radius.x);
        }
        @dst.setIndex((int2)(ix, @iy), sum / total);
    }
}
