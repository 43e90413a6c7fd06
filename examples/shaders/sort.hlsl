// One pass of a bitonic sort, of a power of two of numbers. `sort.toml` repeats it.
RWStructuredBuffer<float> Values;
uint Iteration;

[numthreads(256, 1, 1)]
void Merge(uint id : SV_DispatchThreadID) {
    // Stage s merges runs of 2^s numbers, in s passes.
    uint stage = 1, step = Iteration;
    while (step >= stage) step -= stage++;

    uint count, stride;
    Values.GetDimensions(count, stride);
    uint other = id ^ (1u << (stage - 1 - step));
    if (other <= id || (1u << stage) > count) return;

    float low = Values[id], high = Values[other];
    bool rises = (id & (1u << stage)) == 0;
    if ((low > high) == rises) {
        Values[id] = high;
        Values[other] = low;
    }
}
