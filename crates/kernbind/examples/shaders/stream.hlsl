// Reads and writes every element once, so that memory is all that limits it.

StructuredBuffer<float4> Input;
RWStructuredBuffer<float4> Output;

[numthreads(256, 1, 1)]
void main(uint3 group : SV_GroupID, uint index : SV_GroupIndex) {
    uint id = (group.y * 1024 + group.x) * 256 + index;
    Output[id] = Input[id] * 2 + 1;
}
