// What FXC has and Slang lacks, for every shader.

// Resources are bound by name. Left in, t0 and u0 would become the same Vulkan binding.
#define register(...) KB_REGISTER

// Buffer<T> is read as a StructuredBuffer<T>, and tells only its length.
extension<T> StructuredBuffer<T> {
    void GetDimensions(out uint count) { uint stride; GetDimensions(count, stride); }
}
extension<T> RWStructuredBuffer<T> {
    void GetDimensions(out uint count) { uint stride; GetDimensions(count, stride); }
}

// IncrementCounter gives the count before it, and DecrementCounter the count after.
uint kb_count(RWStructuredBuffer<uint> counter, int step) {
    uint before;
    InterlockedAdd(counter[0], uint(step), before);
    return before + uint(min(step, 0));
}

float4 kb_dst(float4 a, float4 b) { return float4(1, a.y * b.y, a.z, b.w); }
