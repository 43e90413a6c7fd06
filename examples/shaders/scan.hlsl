// A prefix sum of up to 1024 × 1024 numbers, in three passes.
#define THREADS 1024

RWStructuredBuffer<uint> Values;
RWStructuredBuffer<uint> Totals;
groupshared uint sums[THREADS];

// The sum of `value` over this thread and those before it in its group.
uint ScanGroup(uint thread, uint value) {
    for (uint step = 1; step < THREADS; step *= 2) {
        sums[thread] = value;
        GroupMemoryBarrierWithGroupSync();
        if (thread >= step) value += sums[thread - step];
        GroupMemoryBarrierWithGroupSync();
    }
    return value;
}

[numthreads(THREADS, 1, 1)]
void ScanBlocks(uint id : SV_DispatchThreadID, uint thread : SV_GroupIndex, uint block : SV_GroupID) {
    uint sum = ScanGroup(thread, Values[id]);
    Values[id] = sum;
    if (thread == THREADS - 1) Totals[block] = sum;
}

[numthreads(THREADS, 1, 1)]
void ScanTotals(uint thread : SV_GroupIndex) {
    Totals[thread] = ScanGroup(thread, Totals[thread]);
}

[numthreads(THREADS, 1, 1)]
void AddTotals(uint id : SV_DispatchThreadID, uint block : SV_GroupID) {
    if (block > 0) Values[id] += Totals[block - 1];
}
