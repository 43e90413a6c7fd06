// Stretches a heightfield, picture or volume so that its numbers run from `low` to `high`.
#bind volume &data float?
#bind volume valid? float val=1
#bind parm low float val=0
#bind parm high float val=1
#bind parm __scale float name=data:scale // So that a file's scale and offset are not kept.
#bind detail &!__minimum float val=inf
#bind detail &!__maximum float val=-inf

@KERNEL {
    const @data.type value = @data;
    for (int channel = 0; channel < @data.tuplesize; channel++) {
        const float number = ((const float *)&value)[channel];
        if (@valid < 0.5f || !isfinite(number)) continue;
        // Few cells beat the record, so few need an atomic.
        if (number < @__minimum) atomic_min_float(@__minimum.data, number);
        if (number > @__maximum) atomic_max_float(@__maximum.data, number);
    }
}

@WRITEBACK {
    const float span = @__maximum > @__minimum ? @__maximum - @__minimum : 1;
    if (@valid >= 0.5f) @data = @low + (@data - @__minimum) / span * (@high - @low);
}
