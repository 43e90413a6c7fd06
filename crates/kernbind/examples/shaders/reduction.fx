// Each group adds up 256 numbers in shared memory. Dispatch it again on the sums until one is left.

cbuffer Settings {
    uint Count;
    float Scale = 1.0f;
};

StructuredBuffer<float> Input;
RWStructuredBuffer<float> Sums;

groupshared float partial[256];

[numthreads(256, 1, 1)]
void CS(uint id : SV_DispatchThreadID, uint index : SV_GroupIndex, uint3 group : SV_GroupID) {
    partial[index] = id < Count ? Input[id] * Scale : 0;
    for (unsigned int stride = 128; stride > 0; stride >>= 1) {
        GroupMemoryBarrierWithGroupSync();
        if (index < stride) partial[index] += partial[index + stride];
    }
    if (index == 0) Sums[group.x] = partial[0];
}

technique11 T0 {
    pass P0 {
        SetComputeShader(CompileShader(cs_5_0, CS()));
    }
}
