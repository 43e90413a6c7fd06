#bind volume &height float
#bind volume mask? float
#bind volume !&__scratch float

@KERNEL
{
    float sum = 0;
    for (int dz = -1; dz <= 1; dz++)
        for (int dy = -1; dy <= 1; dy++)
            for (int dx = -1; dx <= 1; dx++)
                sum += @height.getAt(@ix + dx, @iy + dy, @iz + dz);
    @__scratch.set(sum / 27);
#ifdef HAS_mask
    if (@mask < 0.5) @__scratch.set(@height);
#endif
}

@WRITEBACK
{
    @height.set(@__scratch);
}
