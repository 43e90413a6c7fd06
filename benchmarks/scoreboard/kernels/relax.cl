#bind point &P float3
#bind point near int[] name=topo:neighbours

@KERNEL {
    float3 sum = @P;
    for (int i = 0; i < @near.entries; i++) sum += @P.getAt(@near.comp(i));
    @P.set(sum / (@near.entries + 1));
}
