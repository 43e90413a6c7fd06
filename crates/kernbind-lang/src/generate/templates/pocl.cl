// Overloads that win over those of OpenCL's functions that PoCL gets wrong, with or without optimisation.
#define KB_CORRECTED __attribute__((enable_if(1, "")))

// PoCL subtracts as signed numbers, which may overflow.
KB_FUNCTION KB_CORRECTED uint abs_diff(int a, int b) { return as_uint(max(a, b)) - as_uint(min(a, b)); }
KB_FUNCTION KB_CORRECTED uint2 abs_diff(int2 a, int2 b) { return as_uint2(max(a, b)) - as_uint2(min(a, b)); }
KB_FUNCTION KB_CORRECTED uint3 abs_diff(int3 a, int3 b) { return as_uint3(max(a, b)) - as_uint3(min(a, b)); }
KB_FUNCTION KB_CORRECTED uint4 abs_diff(int4 a, int4 b) { return as_uint4(max(a, b)) - as_uint4(min(a, b)); }
KB_FUNCTION KB_CORRECTED uint8 abs_diff(int8 a, int8 b) { return as_uint8(max(a, b)) - as_uint8(min(a, b)); }
KB_FUNCTION KB_CORRECTED uint16 abs_diff(int16 a, int16 b) { return as_uint16(max(a, b)) - as_uint16(min(a, b)); }
KB_FUNCTION KB_CORRECTED ulong abs_diff(long a, long b) { return as_ulong(max(a, b)) - as_ulong(min(a, b)); }
KB_FUNCTION KB_CORRECTED ulong2 abs_diff(long2 a, long2 b) { return as_ulong2(max(a, b)) - as_ulong2(min(a, b)); }
KB_FUNCTION KB_CORRECTED ulong3 abs_diff(long3 a, long3 b) { return as_ulong3(max(a, b)) - as_ulong3(min(a, b)); }
KB_FUNCTION KB_CORRECTED ulong4 abs_diff(long4 a, long4 b) { return as_ulong4(max(a, b)) - as_ulong4(min(a, b)); }
KB_FUNCTION KB_CORRECTED ulong8 abs_diff(long8 a, long8 b) { return as_ulong8(max(a, b)) - as_ulong8(min(a, b)); }
KB_FUNCTION KB_CORRECTED ulong16 abs_diff(long16 a, long16 b) { return as_ulong16(max(a, b)) - as_ulong16(min(a, b)); }

// One huge angle in a vector spoils the small ones beside it.
KB_FUNCTION KB_CORRECTED float2 sin(float2 a) { return (float2)(sin(a.x), sin(a.y)); }
KB_FUNCTION KB_CORRECTED float3 sin(float3 a) { return (float3)(sin(a.xy), sin(a.z)); }
KB_FUNCTION KB_CORRECTED float4 sin(float4 a) { return (float4)(sin(a.lo), sin(a.hi)); }
KB_FUNCTION KB_CORRECTED float8 sin(float8 a) { return (float8)(sin(a.lo), sin(a.hi)); }
KB_FUNCTION KB_CORRECTED float16 sin(float16 a) { return (float16)(sin(a.lo), sin(a.hi)); }

KB_FUNCTION KB_CORRECTED float2 cos(float2 a) { return (float2)(cos(a.x), cos(a.y)); }
KB_FUNCTION KB_CORRECTED float3 cos(float3 a) { return (float3)(cos(a.xy), cos(a.z)); }
KB_FUNCTION KB_CORRECTED float4 cos(float4 a) { return (float4)(cos(a.lo), cos(a.hi)); }
KB_FUNCTION KB_CORRECTED float8 cos(float8 a) { return (float8)(cos(a.lo), cos(a.hi)); }
KB_FUNCTION KB_CORRECTED float16 cos(float16 a) { return (float16)(cos(a.lo), cos(a.hi)); }

KB_FUNCTION KB_CORRECTED float2 tan(float2 a) { return (float2)(tan(a.x), tan(a.y)); }
KB_FUNCTION KB_CORRECTED float3 tan(float3 a) { return (float3)(tan(a.xy), tan(a.z)); }
KB_FUNCTION KB_CORRECTED float4 tan(float4 a) { return (float4)(tan(a.lo), tan(a.hi)); }
KB_FUNCTION KB_CORRECTED float8 tan(float8 a) { return (float8)(tan(a.lo), tan(a.hi)); }
KB_FUNCTION KB_CORRECTED float16 tan(float16 a) { return (float16)(tan(a.lo), tan(a.hi)); }

KB_FUNCTION KB_CORRECTED float2 sincos(float2 a, private float2 *cosine) { return *cosine = cos(a), sin(a); }
KB_FUNCTION KB_CORRECTED float3 sincos(float3 a, private float3 *cosine) { return *cosine = cos(a), sin(a); }
KB_FUNCTION KB_CORRECTED float4 sincos(float4 a, private float4 *cosine) { return *cosine = cos(a), sin(a); }
KB_FUNCTION KB_CORRECTED float8 sincos(float8 a, private float8 *cosine) { return *cosine = cos(a), sin(a); }
KB_FUNCTION KB_CORRECTED float16 sincos(float16 a, private float16 *cosine) { return *cosine = cos(a), sin(a); }
KB_FUNCTION KB_CORRECTED float2 sincos(float2 a, local float2 *cosine) { return *cosine = cos(a), sin(a); }
KB_FUNCTION KB_CORRECTED float3 sincos(float3 a, local float3 *cosine) { return *cosine = cos(a), sin(a); }
KB_FUNCTION KB_CORRECTED float4 sincos(float4 a, local float4 *cosine) { return *cosine = cos(a), sin(a); }
KB_FUNCTION KB_CORRECTED float8 sincos(float8 a, local float8 *cosine) { return *cosine = cos(a), sin(a); }
KB_FUNCTION KB_CORRECTED float16 sincos(float16 a, local float16 *cosine) { return *cosine = cos(a), sin(a); }
KB_FUNCTION KB_CORRECTED float2 sincos(float2 a, global float2 *cosine) { return *cosine = cos(a), sin(a); }
KB_FUNCTION KB_CORRECTED float3 sincos(float3 a, global float3 *cosine) { return *cosine = cos(a), sin(a); }
KB_FUNCTION KB_CORRECTED float4 sincos(float4 a, global float4 *cosine) { return *cosine = cos(a), sin(a); }
KB_FUNCTION KB_CORRECTED float8 sincos(float8 a, global float8 *cosine) { return *cosine = cos(a), sin(a); }
KB_FUNCTION KB_CORRECTED float16 sincos(float16 a, global float16 *cosine) { return *cosine = cos(a), sin(a); }
