// Puts the logo given with `-i logo=FILE` on a video or picture. Takes at, margin, scale, opacity and mask.
#origin top
#bind layer logo float? overlay // Its samples, times its coverage. The work covers its rectangle.
#bind layer logo_alpha float name=logo:alpha
#bind parm logo_corner int2 name=logo:corner
#bind layer &plane float? planes
#bind layer plane_alpha? float name=plane:alpha val=1 // The video's own, if it has one.

// How many samples of alpha lie under one of the plane's.
#define SUBSAMPLING(length) ((@plane_alpha.length + @plane.length - 1) / @plane.length)

@KERNEL {
    const int2 at = @logo_corner + @ixy;
    const @plane.type under = @plane.bufferIndex(at);
#if @plane.channels == 4
    const float alpha = under.w;
#else
    const float alpha = @plane_alpha.bufferIndex((int2)(at.x * SUBSAMPLING(xres), at.y * SUBSAMPLING(yres)));
#endif
    const float showing = (1 - @logo_alpha) * alpha, total = @logo_alpha + showing;
    @plane.type blend = @logo_alpha > 0 ? (@logo + under * showing) / total : under;
#if @plane.channels == 4
    blend.w = total;
#endif
    @plane.setIndex(at, blend);
}
