// Each thread stores its four system values: ten numbers, in the order of groups and then of threads.

RWByteAddressBuffer Output;

static const uint3 Groups = uint3(5, 3, 2);

struct ComputeInput {
    uint3 Group : SV_GroupID;
    uint3 InGroup : SV_GroupThreadID;
    uint3 InDispatch : SV_DispatchThreadID;
    uint Index : SV_GroupIndex;
};

[numthreads(10, 8, 3)]
void CS(ComputeInput input) {
    uint group = (input.Group.z * Groups.y + input.Group.y) * Groups.x + input.Group.x;
    uint address = (group * 10 * 8 * 3 + input.Index) * 10 * 4;
    Output.Store3(address, input.Group);
    Output.Store3(address + 12, input.InGroup);
    Output.Store3(address + 24, input.InDispatch);
    Output.Store(address + 36, input.Index);
}

technique11 T0 {
    pass P0 {
        SetVertexShader(NULL);
        SetPixelShader(NULL);
        SetComputeShader(CompileShader(cs_5_0, CS()));
    }
}
