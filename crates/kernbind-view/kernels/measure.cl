// The range of a grid's levels, and the sum and count of its slopes.
#bind detail &!low float val=inf
#bind detail &!high float val=-inf
#bind detail &!slopes float2

@KERNEL {
    const float level = LEVEL(KNOWN(@grid));
    if (!isfinite(level)) return;
    atomic_min_float(@low.data, level);
    atomic_max_float(@high.data, level);
    const float slope = hypot(LEVEL(cell(@ix + 1, @iy, @iz)) - level, LEVEL(cell(@ix, @iy + 1, @iz)) - level);
    if (!isfinite(slope)) return;
    atomic_add_float(@slopes.data, slope);
    atomic_add_float(@slopes.data + 1, 1);
}
