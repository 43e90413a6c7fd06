// Colours a mesh's points by the density of a volume where they lie.
#bind point &!Cd float3
#bind point P float3
#bind volume density float
#bind parm low float val=0 // The density that gets the start of the ramp.
#bind parm high float val=1
#bind ramp color float3

@KERNEL {
    @Cd.set(@color((@density.worldSample(@P) - @low) / (@high - @low)));
}
