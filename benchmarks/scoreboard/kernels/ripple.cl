#bind point &P float3
#bind parm amplitude float val=0.1
#bind parm period float val=0.05

@KERNEL {
    float3 p = @P;
    p.y += @amplitude * sin(length(p.xz) / @period);
    @P.set(p);
}
