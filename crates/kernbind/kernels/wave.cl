// Lifts points by a sine wave that runs along x.
#bind point &P float3
#bind parm amplitude float val=0.1
#bind parm period float val=1 // The distance from crest to crest.
#bind parm phase float val=0 // In radians.

@KERNEL {
    @P.y += @amplitude * sin(2 * M_PI_F / @period * @P.x + @phase);
}
