// The minimum, maximum, mean, sum and count of all the finite numbers in a picture, volume or array.
#bind volume data float?
#bind volume valid? float val=1
#bind detail &!minimum float val=inf
#bind detail &!maximum float val=-inf
#bind detail &!mean float
#bind detail &!sum float
#bind detail &!count long
#bind detail &!__sums float size=1024 // Where the atomics run as written, one float would stop growing.
#bind detail &!__counts int size=1024

@KERNEL {
    const @data.type value = @data;
    const int part = (@ix + @xres * (@iy + @yres * @iz)) & 1023;
    for (int channel = 0; channel < @data.tuplesize; channel++) {
        const float number = ((const float *)&value)[channel];
        if (@valid.getAt(@ix, @iy, @iz) < 0.5f || !isfinite(number)) continue;
        atomic_min_float(@minimum.data, number);
        atomic_max_float(@maximum.data, number);
        atomic_add_float(@__sums.tupleAt(part), number);
        atomic_inc(@__counts.tupleAt(part));
    }
}

@WRITEBACK {
    if (@ix + @iy + @iz != 0) return;
    long count = 0;
    float sum = 0, lost = 0; // Kahan's summation.
    for (int part = 0; part < @__sums.len; part++) {
        const float term = @__sums(part) - lost, next = sum + term;
        lost = isinf(next) ? 0 : next - sum - term;
        sum = next;
        count += @__counts(part);
    }
    @sum = sum;
    @count = count;
    @mean = sum / max(count, 1L);
}
