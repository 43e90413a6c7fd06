// Scales a picture or heightfield to `--size`: bilinear when enlarging, and averaging when shrinking.
#bind layer src float?
#bind layer &!dst float?
#ifdef KB_PLANE
// `--size` scales each plane of a video with this. There the edge repeats, and every sample has data.
#origin top
#bind parm positions float4 // Where a sample of `src`, and one of `dst`, lies in its cell: 0.5, unless it is sited at an edge.
#bind parm gain float // Video levels are shifted to another depth, not stretched.
#define POSITIONS @positions
#define GAIN @gain
#define COUNTS(at, length) true
#define MAY_LACK_DATA false
#else
#bind layer valid? float val=1
#define POSITIONS (float4)(0.5f)
#define GAIN 1
#define COUNTS(at, length) (at >= 0 && at < length)
#define MAY_LACK_DATA true
#endif

// The most source samples under the filter, along an axis on which so many become so many.
#define TAPS(from, to) (from > to ? (2 * from + to - 1) / to : 2)

// A CPU is fastest along rows, so there one work-item filters all the columns for a whole row, if they fit its stack.
#define BY_ROWS (KB_CPU && @src.xres <= 16384)

float weight(int sample, float centre, float radius) { return fmax(1 - fabs(sample - centre) / radius, 0); }

// Filters column `x`. `share` is the part of the filter that lay on data.
@src.type filter_column(int x, float centre, float radius, float *share) {
    @src.type sum = 0;
    float total = 0, found = 0;
    #pragma unroll 16
    for (int tap = 0; tap < TAPS(@src.yres, @yres); tap++) {
        const int y = (int)floor(centre - radius) + 1 + tap;
        const float own = COUNTS(y, @src.yres) ? weight(y, centre, radius) : 0;
        @src.type value = @src.bufferIndex((int2)(x, y));
#if @src.channels == 4
        value.xyz *= fmax(value.w, 1e-6f); // Colour that cannot be seen must not bleed.
#endif
        total += own;
#ifndef KB_PLANE
        if (own == 0 || @valid.bufferIndex((int2)(x, y)) < 0.5f) continue;
#endif
        sum += own * value;
        found += own;
    }
    *share = found / total;
    return sum * (1 / total);
}

@KERNEL {
    const int run = BY_ROWS ? @xres : 1;
    if (@ix % run > 0) return;
    const float2 zoom = @src.res / @dst.res, radius = fmax(zoom, 1.0f);
    const float down = (@iy + POSITIONS.w) * zoom.y - POSITIONS.y;
#if BY_ROWS
    @src.type columns[@src.xres];
    float shares[@src.xres];
    for (int x = 0; x < @src.xres; x++) columns[x] = filter_column(x, down, radius.y, &shares[x]);
#endif
    for (int ix = @ix; ix < @ix + run; ix++) {
        const float across = (ix + POSITIONS.z) * zoom.x - POSITIONS.x;
        @src.type sum = 0;
        float total = 0, found = 0;
        #pragma unroll 16
        for (int tap = 0; tap < TAPS(@src.xres, @xres); tap++) {
            const int x = (int)floor(across - radius.x) + 1 + tap, inside = clamp(x, 0, @src.xres - 1);
            const float own = COUNTS(x, @src.xres) ? weight(x, across, radius.x) : 0;
#if BY_ROWS
            const @src.type column = columns[inside];
            const float share = MAY_LACK_DATA ? shares[inside] : 1;
#else
            float share;
            const @src.type column = filter_column(inside, down, radius.y, &share);
#endif
            sum += MAY_LACK_DATA && own == 0 ? 0 : own * column;
            found += own * share;
            total += own;
        }
#if @src.channels == 4
        sum.xyz /= fmax(sum.w / found, 1e-6f);
#endif
        const @src.type mean = MAY_LACK_DATA && !(2 * found >= total) ? NAN : GAIN * sum / found; // NaN marks a cell with no data.
#if BY_ROWS
        @dst.setIndex((int2)(ix, @iy), mean);
#else
        @dst = mean;
#endif
    }
}
