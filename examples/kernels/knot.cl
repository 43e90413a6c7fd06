// Bends a lattice of rings, each of `around` points, into a trefoil knot that fits a box of 0..100.
#bind point &P float3
#bind point &!N float3
#bind parm around int val=96
#bind parm thickness float val=9.5

float3 spine(float t) {
    return 13 * (float3)(sin(t) + 2 * sin(2 * t), cos(t) - 2 * cos(2 * t), -1.2f * sin(3 * t));
}

@KERNEL {
    const float t = 2 * M_PI_F * (@elemnum / @around) / (@P.len / @around);
    const float angle = 2 * M_PI_F * (@elemnum % @around) / @around;
    const float3 forward = normalize(spine(t + 0.001f) - spine(t - 0.001f));
    const float3 side = normalize(cross(forward, (float3)(0, 0, 1)));
    @N = cos(angle) * side + sin(angle) * cross(forward, side);
    @P = 50 + spine(t) + @thickness * @N;
}
