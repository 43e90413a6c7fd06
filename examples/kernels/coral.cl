// Raises and colours a surface where `react` left its second chemical.
#bind point &P float3
#bind point &!Cd float3
#bind point N float3
#bind point chemicals float2
#bind parm relief float val=1.1

@KERNEL {
    const float growth = smoothstep(0.05f, 0.36f, @chemicals.y);
    @P += @relief * growth * @N;
    @Cd = mix((float3)(0.55f, 0.1f, 0.2f), (float3)(1, 0.72f, 0.52f), growth);
}
