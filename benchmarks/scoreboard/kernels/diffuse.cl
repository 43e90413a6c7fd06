#bind volume &density float

@KERNEL {
    const float around = @density.getAt(@ix - 1, @iy, @iz) + @density.getAt(@ix + 1, @iy, @iz)
        + @density.getAt(@ix, @iy - 1, @iz) + @density.getAt(@ix, @iy + 1, @iz)
        + @density.getAt(@ix, @iy, @iz - 1) + @density.getAt(@ix, @iy, @iz + 1);
    @density.set(0.4f * @density + 0.1f * around);
}
