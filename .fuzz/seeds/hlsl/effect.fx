#pragma once
#pragma pack_matrix(row_major)
#include "absent.fxh"
#define TWICE(x) x + x
RWTexture2D<unorm float> a, b : register(u0); RWByteAddressBuffer raw;
cbuffer C { half2x2 k < string s = "é"; > = { -1, 2, 3, 0x4 }; }
SamplerState s { Filter = MIN_MAG_MIP_POINT; AddressU = BORDER; BorderColor = float4(1, 1, 1, 1); };
BlendState o { };
[numthreads(1, 1, 1)] void f(uint3 i : SV_GroupIndex) {
    for (unsigned int j = 0; j < a.Length.x; j++) {}
    switch (i.y) { case 0: for (int j = 0;;) raw.Store(raw.IncrementCounter(), TWICE(1h)); }
}
technique11 T { pass P { SetComputeShader(CompileShader(cs_5_0, f())); } }
