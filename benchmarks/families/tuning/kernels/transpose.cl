#bind volume src float
#bind volume &!dst float

@KERNEL {
    @dst = @src.getAt(@iy, @ix, 0);
}
