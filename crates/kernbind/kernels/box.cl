// Draws a rectangle, grey unless `color` says otherwise. With `pulse`, it fades in and out so often a second.
#origin top
#bind layer &src
#bind parm corner int2 val=32
#bind parm size int2 val=128
#bind parm color float3 val=0.5
#bind parm pulse float val=0

@KERNEL {
    const float cycles = @pulse * @Time;
    const float strength = 0.5f + 0.5f * cos(2 * M_PI_F * (cycles - floor(cycles)));
    const int x = @ix - @corner.x, y = @iy - @corner.y;
    if (x >= 0 && x < @size.x && y >= 0 && y < @size.y) @src.set(mix(@src, (float4)(@color, 1), strength));
}
