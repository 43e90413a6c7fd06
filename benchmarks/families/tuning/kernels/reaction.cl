// Gray and Scott's model.
#bind volume &u float
#bind volume &v float
#bind parm feed float
#bind parm kill float

@KERNEL {
    float u = @u, v = @v;
    float lu = @u.getAt(@ix - 1, @iy, 0) + @u.getAt(@ix + 1, @iy, 0)
             + @u.getAt(@ix, @iy - 1, 0) + @u.getAt(@ix, @iy + 1, 0) - 4 * u;
    float lv = @v.getAt(@ix - 1, @iy, 0) + @v.getAt(@ix + 1, @iy, 0)
             + @v.getAt(@ix, @iy - 1, 0) + @v.getAt(@ix, @iy + 1, 0) - 4 * v;
    float reacted = u * v * v;
    @u.set(u + 0.2f * lu - reacted + @feed * (1 - u));
    @v.set(v + 0.1f * lv + reacted - (@feed + @kill) * v);
}
