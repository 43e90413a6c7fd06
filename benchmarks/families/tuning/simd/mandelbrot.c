#include "lanes.h"

void mandelbrot(int *dst, int width, int height, int limit) {
#pragma omp parallel for schedule(dynamic, 4)
    for (int y = 0; y < height; y++) {
        const float cy = image_y(y, width, height) * 1.5f;
        for (int x = 0; x < width; x += WAYS * LANES) {
            floats cx[WAYS], zx[WAYS] = {0}, zy[WAYS] = {0};
            ints count[WAYS] = {0};
            EACH_WAY cx[way] = image_x(x + way * LANES, width, height) * 1.5f - 0.5f;
            for (int n = 0; n < limit; n++) {
                ints running = {0};
                EACH_WAY {
                    // A point that has escaped never returns, so it needs no blend.
                    const floats yy = zy[way] * zy[way];
                    const ints inside = zx[way] * zx[way] + yy < 4;
                    zy[way] = (zx[way] + zx[way]) * zy[way] + cy;
                    zx[way] = zx[way] * zx[way] - yy + cx[way];
                    count[way] -= inside;
                    running |= inside;
                }
                if (!any(running)) break;
            }
            EACH_WAY store(dst + (long)y * width, x + way * LANES, width, (floats)count[way]);
        }
    }
}
