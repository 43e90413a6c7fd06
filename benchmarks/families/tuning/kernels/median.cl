#bind layer src float
#bind layer &!dst float

@KERNEL {
    float window[9];
    int count = 0;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++) window[count++] = @src.bufferIndex(@ixy + (int2)(dx, dy));

    for (int i = 1; i < 9; i++) {
        const float value = window[i];
        int j = i;
        for (; j > 0 && window[j - 1] > value; j--) window[j] = window[j - 1];
        window[j] = value;
    }
    @dst = window[4];
}
