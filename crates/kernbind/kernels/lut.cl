// Grades colours by the table given with `-i lut=FILE.cube`: tetrahedral in 3D, and linear in 1D.
#bind layer &src
#bind volume lut float3

float3 entry(int3 at) { return @lut.getAt(at.x, at.y, at.z); }

@KERNEL {
    // The table's transform takes its domain to 0..1.
    const float16 to_unit = @lut.xformtovoxel;
    const float3 place = clamp(@src.xyz * to_unit.s05a + to_unit.scde, 0.0f, 1.0f) * (@lut.xres - 1);
    const int3 low = convert_int3(place);
    const float3 share = place - convert_float3(low);
#if @lut.yres == 1
    const float3 below = (float3)(@lut.getAt(low.x, 0, 0).x, @lut.getAt(low.y, 0, 0).y, @lut.getAt(low.z, 0, 0).z);
    const float3 above = (float3)(@lut.getAt(low.x + 1, 0, 0).x, @lut.getAt(low.y + 1, 0, 0).y, @lut.getAt(low.z + 1, 0, 0).z);
    @src.xyz = mix(below, above, share);
#else
    _Static_assert(@lut.xres == @lut.yres && @lut.xres == @lut.zres, "give the table with `-i lut=FILE.cube`");
    // The path to the far corner takes the axes in the order of their shares.
    const float most = fmax(share.x, fmax(share.y, share.z)), least = fmin(share.x, fmin(share.y, share.z));
    const float middle = share.x + share.y + share.z - most - least;
    const int3 first = share.x == most ? (int3)(1, 0, 0) : share.y == most ? (int3)(0, 1, 0) : (int3)(0, 0, 1);
    const int3 last = share.z == least ? (int3)(0, 0, 1) : share.y == least ? (int3)(0, 1, 0) : (int3)(1, 0, 0);
    @src.xyz = (1 - most) * entry(low) + (most - middle) * entry(low + first)
        + (middle - least) * entry(low + 1 - last) + least * entry(low + 1);
#endif
}
