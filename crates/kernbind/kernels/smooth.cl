// Moves each point to the mean of itself and its neighbours.
#bind point &P float3
#bind point neighbours int[] name=topo:neighbours

@KERNEL {
    float3 sum = @P;
    for (int i = 0; i < @neighbours.entries; i++) sum += @P.getAt(@neighbours[i]);
    @P.set(sum / (@neighbours.entries + 1));
}
