// The minimum, maximum, mean, sum and count of all the finite numbers in a picture, volume or array.
#bind volume data float?
#bind volume valid? float val=1
#bind detail &!minimum float val=inf
#bind detail &!maximum float val=-inf
#bind detail &!mean float
#bind detail &!sum float
#bind detail &!count int
#bind detail &!__sums float size=1024 // One float would round badly, and all would queue for it.
#runover volume

#define RUN 64

@KERNEL {
    if (@ix % RUN != 0) return;
    float low = INFINITY, high = -INFINITY, sum = 0;
    int count = 0;
    for (int x = @ix; x < min(@ix + RUN, @xres); x++) {
        const @data.type value = @data.getAt(x, @iy, @iz);
        for (int channel = 0; channel < @data.tuplesize; channel++) {
            const float number = ((const float *)&value)[channel];
            if (@valid.getAt(x, @iy, @iz) < 0.5f || !isfinite(number)) continue;
            low = fmin(low, number);
            high = fmax(high, number);
            sum += number;
            count++;
        }
    }
    if (low < @minimum) atomic_min_float(@minimum.data, low);
    if (high > @maximum) atomic_max_float(@maximum.data, high);
    atomic_add_float(@__sums.tupleAt(@elemnum / RUN % @__sums.len), sum);
    atomic_add(@count.data, count);
}

@WRITEBACK {
    if (@elemnum != 0) return;
    float sum = 0, lost = 0; // Kahan's summation.
    for (int part = 0; part < @__sums.len; part++) {
        const float term = @__sums(part) - lost, next = sum + term;
        lost = next - sum - term;
        sum = next;
    }
    @sum = sum;
    @mean = sum / max(@count, 1);
}
