#size 4x4
#origin top
#bind layer &dst border=WRAP
#bind volume v float2
#bind ramp r float3
float2 near(void) { return @v.getAt(@ix - 1, @iy + 2, 0); }
@KERNEL { for (int i = -1; i <= 1; i++) @dst.rg = @dst.bufferIndex(@ixy + (int2)(i, 0)).xy + near(); @dst.set((float4)(@r(@P.texture.x), 1)); }
