// Two chemicals react and spread along a mesh's edges (the Gray-Scott model), and grow into a maze.
#bind point &!chemicals float2 val={1, 0}
#bind point near int[] name=topo:neighbours
#bind parm feed float val=0.037
#bind parm kill float val=0.06
#iterations 2000

@KERNEL {
    float2 here = @chemicals, around = 0;
    for (int j = 0; j < @near.entries; j++) around += @chemicals(@near[j]);
    const float reaction = here.x * here.y * here.y;
    here += (float2)(0.8f, 0.4f) * (around / @near.entries - here);
    here += (float2)(@feed * (1 - here.x) - reaction, reaction - (@feed + @kill) * here.y);
    @chemicals = @Iteration < 10 && random_uniform(@elemnum) < 0.004f ? (float2)(0.5f, 1) : here;
}
