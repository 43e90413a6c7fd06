#bind point &P float3
#bind point near int[] name=topo:neighbours
#bind parm sharpness float

@KERNEL {
    float3 moved = 0;
    float total = 1;
    for (int j = 0; j < @near.entries; j++) {
        float3 edge = @P.getAt(@near[j]) - @P;
        float weight = 1 / (1 + @sharpness * dot(edge, edge));
        moved += weight * edge;
        total += weight;
    }
    @P += moved / total;
}
