#include "lanes.h"

static inline floats scene(floats x, floats y, floats z) {
    const floats flat = x * x + z * z, ring = root(flat) - 1.4f;
    const floats ball = root(flat + (y - 0.3f) * (y - 0.3f)) - 0.7f;
    return lesser(lesser(ball, root(ring * ring + y * y) - 0.25f), y + 0.6f);
}

void march(float *dst, int width, int height, int steps) {
#pragma omp parallel for schedule(dynamic, 4)
    for (int y = 0; y < height; y++) {
        const float up = image_y(y, width, height) - 0.3f;
        for (int x = 0; x < width; x += WAYS * LANES) {
            floats rx[WAYS], ry[WAYS], rz[WAYS], t[WAYS] = {0};
            EACH_WAY {
                const floats across = image_x(x + way * LANES, width, height);
                const floats inverse = 1 / root(across * across + (up * up + 2.25f));
                rx[way] = across * inverse, ry[way] = up * inverse, rz[way] = 1.5f * inverse;
            }
            for (int step = 0; step < steps; step++) {
                ints running = {0};
                EACH_WAY {
                    const floats d = scene(t[way] * rx[way], 1 + t[way] * ry[way], t[way] * rz[way] - 4);
                    const ints moving = (d >= 0.001f) & (t[way] <= 20);
                    t[way] += where(moving, d);
                    running |= moving;
                }
                if (!any(running)) break;
            }
            EACH_WAY store(dst + (long)y * width, x + way * LANES, width, lesser(t[way], splat(20)));
        }
    }
}
