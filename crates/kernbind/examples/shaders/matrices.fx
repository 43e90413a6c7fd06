// Doubles 500 matrices.

struct Bone {
    matrix World;
};

StructuredBuffer<Bone> Input;
RWStructuredBuffer<Bone> Output;

[numthreads(500, 1, 1)]
void CS(uint id : SV_GroupIndex) {
    Output[id].World = Input[id].World * 2;
}

technique11 T0 {
    pass P0 {
        SetComputeShader(CompileShader(cs_5_0, CS()));
    }
}
