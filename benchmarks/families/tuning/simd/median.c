#include "lanes.h"

typedef struct { floats low, middle, high; } Sorted;

static inline Sorted sort(floats a, floats b, floats c) {
    const floats low = lesser(a, b), high = greater(a, b);
    return (Sorted){lesser(low, c), greater(low, lesser(high, c)), greater(high, c)};
}

static inline Sorted across(const float *row, int x, int width) {
    if (x > 0 && x + LANES < width) return sort(load(row + x - 1), load(row + x), load(row + x + 1));
    float edge[LANES + 2];
    for (int i = 0; i < LANES + 2; i++) edge[i] = row[x + i < 1 ? 0 : x + i > width ? width - 1 : x + i - 1];
    return sort(load(edge), load(edge + 1), load(edge + 2));
}

static inline floats of_nine(Sorted a, Sorted b, Sorted c) {
    return sort(greater(greater(a.low, b.low), c.low), sort(a.middle, b.middle, c.middle).middle,
                lesser(lesser(a.high, b.high), c.high)).middle;
}

// Two rows at a time, which share two of their three sorted triples.
void median(const float *src, float *dst, int width, int height) {
#pragma omp parallel for
    for (int y = 0; y < height; y += 2) {
        const float *rows[4];
        for (int i = 0; i < 4; i++)
            rows[i] = src + (long)width * (y + i < 1 ? 0 : y + i > height ? height - 1 : y + i - 1);
        for (int x = 0; x < width; x += LANES) {
            const Sorted b = across(rows[1], x, width), c = across(rows[2], x, width);
            store(dst + (long)y * width, x, width, of_nine(across(rows[0], x, width), b, c));
            if (y + 1 < height)
                store(dst + (y + 1L) * width, x, width, of_nine(b, c, across(rows[3], x, width)));
        }
    }
}
