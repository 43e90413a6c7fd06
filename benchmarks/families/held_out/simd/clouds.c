#include "lanes.h"

static inline floats lattice(uints h) {
    return __builtin_convertvector((ints)((h ^ h >> 15) * 0x2c1b3c6du >> 8), floats);
}

static inline floats smooth_noise(floats x, float y) {
    ints column = __builtin_convertvector(x, ints);
    column += __builtin_convertvector(column, floats) > x;
    const int row = (int)y - ((int)y > y);
    floats s = x - __builtin_convertvector(column, floats);
    float t = y - row;
    s = s * s * (3 - 2 * s), t = t * t * (3 - 2 * t);
    const uints h = (uints)column * 0x9e3779b1u + row * 0x85ebca77u;
    const floats a = lattice(h), b = lattice(h + 0x9e3779b1u);
    const floats c = lattice(h + 0x85ebca77u), d = lattice(h + 0x85ebca77u + 0x9e3779b1u);
    const floats lower = a + (b - a) * s, upper = c + (d - c) * s;
    return (lower + (upper - lower) * t) * (1 / 16777216.0f);
}

void clouds(float *dst, int width, int height, int octaves, float cover) {
#pragma omp parallel for schedule(dynamic, 4)
    for (int y = 0; y < height; y++) {
        for (int x = 0; x < width; x += WAYS * LANES) {
            floats px[WAYS], density[WAYS];
            EACH_WAY px[way] = image_x(x + way * LANES, width, height) * 6, density[way] = splat(-cover);
            float py = image_y(y, width, height) * 6, amplitude = 0.5f;
            for (int octave = 0; octave < octaves; octave++, py *= 2, amplitude /= 2) {
                // A lane that has ended stays below 0, so it needs no blend.
                ints running = {0};
                EACH_WAY {
                    density[way] += amplitude * smooth_noise(px[way], py);
                    running |= density[way] + amplitude >= 0;
                    px[way] *= 2;
                }
                if (!any(running)) break;
            }
            EACH_WAY store(dst + (long)y * width, x + way * LANES, width, greater(density[way], splat(0)));
        }
    }
}
