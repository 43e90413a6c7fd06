// Whatever moves leaves a trail. Each frame counts `decay` times as much as the one after it.
#bind layer &src
#bind layer &__history float4 persist // The weighted sum of the colours so far, and of the weights.
#bind parm decay float val=0.85

@KERNEL {
    const float4 history = @__history * @decay + (float4)(@src.xyz, 1);
    @__history.set(history);
    @src.xyz = history.xyz / history.w;
}
