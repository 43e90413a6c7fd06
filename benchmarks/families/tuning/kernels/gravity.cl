#bind point P float3
#bind point mass float
#bind point &!force float3
#bind parm softening float

@KERNEL {
    float3 sum = 0;
    for (int other = 0; other < @P.len; other++) {
        const float3 d = @P(other) - @P;
        const float inverse = rsqrt(dot(d, d) + @softening);
        sum += d * (@mass(other) * inverse * inverse * inverse);
    }
    @force = sum;
}
