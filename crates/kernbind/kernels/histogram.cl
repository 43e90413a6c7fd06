// Counts the numbers of a picture, volume or array in 256 bins from `low` to `high`. The end bins take the rest.
#bind volume data float?
#bind volume valid? float val=1
#bind parm low float val=0
#bind parm high float val=1
#bind detail &!bins int size=256

@KERNEL {
    const @data.type value = @data;
    for (int channel = 0; channel < @data.tuplesize; channel++) {
        const float number = ((const float *)&value)[channel];
        if (@valid < 0.5f || isnan(number)) continue;
        const float bin = (number - @low) / (@high - @low) * @bins.len;
        atomic_inc(@bins.tupleAt(clamp(convert_int_sat(bin), 0, @bins.len - 1)));
    }
}
