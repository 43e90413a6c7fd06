// Clockwise.
#bind layer src uchar4
#bind layer &!dst uchar4

@KERNEL {
    @dst = @src.bufferIndex((int2)(@src.xres - 1 - @iy, @ix));
}
