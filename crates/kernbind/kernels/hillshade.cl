// Lights a heightfield from `azimuth` and `altitude`, in degrees, as `gdaldem hillshade` does. 0 is left for cells with no data.
#bind volume height
#bind volume valid? float val=1
#bind volume &!shade
#bind parm azimuth float val=315
#bind parm altitude float val=45
#bind parm exaggeration float val=1
#bind parm scale float name=height:scale
#bind parm is_in_degrees int name=height:degrees

#define METRES_PER_DEGREE 111120.0f

// A neighbour with no data is taken to be level.
float rise(int dx, int dy) {
    const float other = @height.getAt(@ix + dx, @iy + dy, @iz);
    return @valid.getAt(@ix + dx, @iy + dy, @iz) < 0.5f ? 0 : other - @height;
}

@KERNEL {
    float2 cell = (float2)(@height.voxelsize_x, @height.voxelsize_y);
    if (@is_in_degrees) {
        const float latitude = @height.xformtoworld.sd + (@iy + 0.5f) * @height.xformtoworld.s5;
        cell *= METRES_PER_DEGREE * (float2)(cos(radians(latitude)), 1);
    }
    // Horn's slopes. The first row is the northernmost.
    const float2 gain = @exaggeration * @scale / (8 * cell);
    const float falling = rise(-1, -1) - rise(1, 1), rising = rise(1, -1) - rise(-1, 1);
    const float east = gain.x * (rising - falling + 2 * (rise(1, 0) - rise(-1, 0)));
    const float north = gain.y * (rising + falling + 2 * (rise(0, -1) - rise(0, 1)));

    const float turn = radians(@azimuth), up = radians(@altitude);
    const float lit = (sin(up) - cos(up) * (east * sin(turn) + north * cos(turn))) * rsqrt(1 + east * east + north * north);
    @shade = (1 + 254 * fmax(lit, 0)) * (1.0f / 255);
}
