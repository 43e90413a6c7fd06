// Keeps a rectangle of `-p size=W,H`: the middle, or the one from `-p corner=X,Y`. Beyond the edge it is black, or has no data.
#origin top
#bind layer src float? border=CONSTANT
#bind layer &!dst float?
#bind layer valid? float val=1 border=CONSTANT
#bind parm size int2 name=dst:size
#bind parm corner? int2 name=dst:corner
#bind parm fields int name=src:fields val=0

@KERNEL {
    int2 corner = @corner.bound ? @corner : ((int2)(@src.xres, @src.yres) - @size) / 2;
    if (@fields) corner.y &= ~1; // Each row stays in its field.
    @dst = @src.bufferIndex(corner + @ixy);
#ifdef HAS_valid
    if (@valid.bufferIndex(corner + @ixy) < 0.5f) @dst = NAN;
#endif
}
