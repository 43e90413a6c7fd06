#bind layer src float
#bind layer &!dst ushort

constant float taps[3] = {0.25f, 0.5f, 0.25f};

@KERNEL {
    float sum = 0;
    for (int j = 0; j < 3; j++)
        for (int i = 0; i < 3; i++) sum += taps[i] * taps[j] * @src.bufferIndex(@ixy + (int2)(i - 1, j - 1));
    @dst.set((ushort)(sum * 65535 + 0.5f));
}
