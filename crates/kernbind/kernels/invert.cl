// The negative of a picture. Alpha stays as it is.
#bind layer &src

@KERNEL {
    @src.xyz = 1 - @src.xyz;
}
