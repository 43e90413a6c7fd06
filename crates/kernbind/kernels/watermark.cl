// Puts the logo given with `-i logo=FILE` on a video or picture. Takes at, margin, scale, opacity and mask.
#origin top
#bind layer logo float? overlay // Its samples, times its coverage. The work covers its rectangle.
#bind layer coverage float name=logo:alpha
#bind parm corner int2 name=logo:corner val=0
#bind layer &plane float? planes
#bind layer alpha? float name=plane:alpha val=1 // The video's own, if it has one.

// How many samples of alpha lie under one of the plane's.
#define SUBSAMPLING(length) ((@alpha.length + @plane.length - 1) / @plane.length)

@KERNEL {
    const int2 at = (int2)(@corner.x + @ix, @corner.y + @iy);
    const @plane.type under = @plane.bufferIndex(at);
#if @plane.channels == 4
    const float alpha = under.w;
#else
    const float alpha = @alpha.bufferIndex((int2)(at.x * SUBSAMPLING(xres), at.y * SUBSAMPLING(yres)));
#endif
    const float showing = (1 - @coverage) * alpha, total = @coverage + showing;
    @plane.type blend = @coverage > 0 ? (@logo + under * showing) / total : under;
#if @plane.channels == 4
    blend.w = total;
#endif
    @plane.setIndex(at, blend);
}
