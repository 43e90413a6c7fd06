#bind layer src float
#bind layer &!dst float
#bind parm angle float
#bind parm zoom float

@KERNEL {
    const float c = cos(@angle), s = sin(@angle);
    @dst = @src((float2)(c * @P.x - s * @P.y, s * @P.x + c * @P.y) / @zoom);
}
