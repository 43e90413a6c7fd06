#bind point &Cd float3
#bind point P float3
#bind volume density float xformtovoxel

@KERNEL
{
    float16 m = @density.xformtovoxel;
    @Cd.set(@density.sample(@P.x * m.s012 + @P.y * m.s456 + @P.z * m.s89a + m.scde));
}
