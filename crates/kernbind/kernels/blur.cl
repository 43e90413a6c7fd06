// The mean of each 3×3 block of a heightfield or picture. Cells where `mask` is under 0.5 stay as they are.
#bind layer &height float?
#bind layer mask? float val=1
#bind layer valid? float val=1

@KERNEL {
    if (@mask < 0.5f || @valid < 0.5f) return;

    @height.type sum = 0;
    float count = 0;
    for (int dy = -1; dy <= 1; dy++) {
        for (int dx = -1; dx <= 1; dx++) {
            const int2 at = (int2)(@ix + dx, @iy + dy);
            if (@valid.bufferIndex(at) < 0.5f) continue;
            sum += @height.bufferIndex(at);
            count += 1;
        }
    }
    @height.set(sum / count);
}
