// Puts the logo given with `-i logo=FILE`, or `-p text=TEXT`, on a video or picture. Takes at, scale, opacity and more.
#origin top
#bind layer logo float? overlay // Its samples, times its coverage. The kernel runs over its rectangle.
#bind layer logo_alpha float name=logo:alpha
#bind parm logo_corner int2 name=logo:corner
#bind parm logo_during float2 name=logo:during val={-1e30, 1e30}
#bind parm logo_fade float name=logo:fade val=0
#bind layer &plane float? planes
#bind layer plane_alpha? float name=plane:alpha val=1 // The video's own, if it has one.

// How many samples of alpha lie under one of the plane's.
#define SUBSAMPLING(length) ((@plane_alpha.length + @plane.length - 1) / @plane.length)

// From 0 to 1: how much of the logo shows at this time.
float strength() {
    const float time = @Time + 1e-4f; // A frame on the very start is inside, however its time was rounded.
    const float inside = fmin(time - @logo_during.x, @logo_during.y - time);
    return inside <= 0 ? 0 : inside < @logo_fade ? inside / @logo_fade : 1;
}

@KERNEL {
    const float coverage = @logo_alpha * strength();
    const int2 at = @logo_corner + @ixy;
    const @plane.type under = @plane.bufferIndex(at);
#if @plane.channels == 4
    const float alpha = under.w;
#else
    const float alpha = @plane_alpha.bufferIndex((int2)(at.x * SUBSAMPLING(xres), at.y * SUBSAMPLING(yres)));
#endif
    const float showing = (1 - coverage) * alpha, total = coverage + showing;
    @plane.type blend = coverage > 0 ? (@logo * strength() + under * showing) / total : under;
#if @plane.channels == 4
    blend.w = total;
#endif
    @plane.setIndex(at, blend);
}
