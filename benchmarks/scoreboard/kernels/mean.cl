#bind layer &height float

@KERNEL {
    float sum = 0;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++)
            sum += @height.bufferIndex(@ixy + (int2)(dx, dy));
    @height.set(sum / 9);
}
