// Puts the logo given with `-i logo=FILE` on a video or picture. Takes at, margin, scale, opacity and mask.
//
// The step scales the logo and converts it to the video's own samples once. Then it runs this over
// the logo's rectangle in each plane.
#origin top
#bind layer coverage float
#bind layer ink float? // The logo's samples, times its coverage.
#bind layer &plane float?
#bind layer __alpha? float val=1 // The video's own, if it has one.
#bind parm corner int2
#bind parm subsampling int2 val=1

@KERNEL {
    const int2 at = (int2)(@corner.x + @ix, @corner.y + @iy);
    const @plane.type under = @plane.bufferIndex(at);
#if @plane.channels == 4
    const float alpha = under.w;
#else
    const float alpha = @__alpha.bufferIndex((int2)(at.x * @subsampling.x, at.y * @subsampling.y));
#endif
    const float showing = (1 - @coverage) * alpha, total = @coverage + showing;
    @plane.type blend = @coverage > 0 ? (@ink + under * showing) / total : under;
#if @plane.channels == 4
    blend.w = total;
#endif
    @plane.setIndex(at, blend);
}
