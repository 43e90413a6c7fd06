#bind point &P float3
#bind point !&__scratch float3
#bind point near int[] name=topo:neighbours

@KERNEL
{
    float3 sum = @P;
    for (int i = 0; i < @near.entries; i++) sum += @P.getAt(@near.comp(i));
    @__scratch.set(sum / (@near.entries + 1));
}

@WRITEBACK
{
    @P.set(@__scratch);
}
