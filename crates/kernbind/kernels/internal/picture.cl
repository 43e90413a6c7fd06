// Makes a picture of 3×H×W numbers, as a model gives them.
#origin top
#bind volume tensor float
#bind layer &!picture float3

@KERNEL {
    @picture = (float3)(@tensor.getAt(@ix, @iy, 0), @tensor.getAt(@ix, @iy, 1), @tensor.getAt(@ix, @iy, 2));
}
