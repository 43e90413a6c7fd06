#bind layer &!dst int
#bind parm limit int

@KERNEL {
    const float2 c = @P * 1.5f - (float2)(0.5f, 0);
    float2 z = 0;
    int n = 0;
    while (n < @limit && dot(z, z) < 4) {
        z = (float2)(z.x * z.x - z.y * z.y, 2 * z.x * z.y) + c;
        n++;
    }
    @dst = n;
}
