#bind volume src float
#bind volume &!dst float
#bind parm radius float

float falloff(int dx, int dy) { return 1 - length((float2)(dx, dy)) / (@radius + 1); }

@KERNEL {
    int r = (int)ceil(@radius);
    float sum = 0, total = 0;
    for (int dy = -r; dy <= r; dy++) {
        for (int dx = -r; dx <= r; dx++) {
            float w = falloff(dx, dy);
            if (w <= 0) continue;
            sum += w * @src.getAt(@ix + dx, @iy + dy, 0);
            total += w;
        }
    }
    @dst.set(sum / total);
}
