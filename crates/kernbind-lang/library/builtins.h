// OpenCL's own functions, for a plain entry on PoCL, in forms that let its loop over a row vectorise. PoCL's elementary functions
// branch or read tables, and its vector overloads use vector instructions, which the loop vectoriser cannot widen.
// These join the built-in overloads and win where both fit, so any other argument types reach the built-in as before.

#define KB_PREFERRED __attribute__((enable_if(1, "")))

// A function applied to each component of one, two or three vectors.
#define kb_map2(f, a) (f(a.x), f(a.y))

#define kb_map3(f, a) (f(a.x), f(a.y), f(a.z))

#define kb_map4(f, a) (f(a.x), f(a.y), f(a.z), f(a.w))

#define kb_zip2(f, a, b) (f(a.x, b.x), f(a.y, b.y))

#define kb_zip3(f, a, b) (f(a.x, b.x), f(a.y, b.y), f(a.z, b.z))

#define kb_zip4(f, a, b) (f(a.x, b.x), f(a.y, b.y), f(a.z, b.z), f(a.w, b.w))

#define kb_blend2(f, a, b, c) (f(a.x, b.x, c.x), f(a.y, b.y, c.y))

#define kb_blend3(f, a, b, c) (f(a.x, b.x, c.x), f(a.y, b.y, c.y), f(a.z, b.z, c.z))

#define kb_blend4(f, a, b, c) (f(a.x, b.x, c.x), f(a.y, b.y, c.y), f(a.z, b.z, c.z), f(a.w, b.w, c.w))

// One instruction where the processor has it. PoCL spells it out in a dozen.
KB_FUNCTION KB_PREFERRED float floor(float a) {
#if defined(__SSE4_1__) || defined(__aarch64__)
    return __builtin_floorf(a);
#else
    return floor((double)a);
#endif
}
KB_FUNCTION KB_PREFERRED float2 floor(float2 a) { return (float2)kb_map2(floor, a); }
KB_FUNCTION KB_PREFERRED float3 floor(float3 a) { return (float3)kb_map3(floor, a); }
KB_FUNCTION KB_PREFERRED float4 floor(float4 a) { return (float4)kb_map4(floor, a); }

KB_FUNCTION KB_PREFERRED float ceil(float a) {
#if defined(__SSE4_1__) || defined(__aarch64__)
    return __builtin_ceilf(a);
#else
    return ceil((double)a);
#endif
}
KB_FUNCTION KB_PREFERRED float2 ceil(float2 a) { return (float2)kb_map2(ceil, a); }
KB_FUNCTION KB_PREFERRED float3 ceil(float3 a) { return (float3)kb_map3(ceil, a); }
KB_FUNCTION KB_PREFERRED float4 ceil(float4 a) { return (float4)kb_map4(ceil, a); }

KB_FUNCTION KB_PREFERRED float trunc(float a) {
#if defined(__SSE4_1__) || defined(__aarch64__)
    return __builtin_truncf(a);
#else
    return trunc((double)a);
#endif
}
KB_FUNCTION KB_PREFERRED float2 trunc(float2 a) { return (float2)kb_map2(trunc, a); }
KB_FUNCTION KB_PREFERRED float3 trunc(float3 a) { return (float3)kb_map3(trunc, a); }
KB_FUNCTION KB_PREFERRED float4 trunc(float4 a) { return (float4)kb_map4(trunc, a); }

KB_FUNCTION KB_PREFERRED float rint(float a) {
#if defined(__SSE4_1__) || defined(__aarch64__)
    return __builtin_rintf(a);
#else
    return rint((double)a);
#endif
}
KB_FUNCTION KB_PREFERRED float2 rint(float2 a) { return (float2)kb_map2(rint, a); }
KB_FUNCTION KB_PREFERRED float3 rint(float3 a) { return (float3)kb_map3(rint, a); }
KB_FUNCTION KB_PREFERRED float4 rint(float4 a) { return (float4)kb_map4(rint, a); }

KB_FUNCTION KB_PREFERRED float2 round(float2 a) { return (float2)kb_map2(round, a); }
KB_FUNCTION KB_PREFERRED float3 round(float3 a) { return (float3)kb_map3(round, a); }
KB_FUNCTION KB_PREFERRED float4 round(float4 a) { return (float4)kb_map4(round, a); }

KB_FUNCTION KB_PREFERRED float2 fabs(float2 a) { return (float2)kb_map2(fabs, a); }
KB_FUNCTION KB_PREFERRED float3 fabs(float3 a) { return (float3)kb_map3(fabs, a); }
KB_FUNCTION KB_PREFERRED float4 fabs(float4 a) { return (float4)kb_map4(fabs, a); }

KB_FUNCTION KB_PREFERRED float2 sign(float2 a) { return (float2)kb_map2(sign, a); }
KB_FUNCTION KB_PREFERRED float3 sign(float3 a) { return (float3)kb_map3(sign, a); }
KB_FUNCTION KB_PREFERRED float4 sign(float4 a) { return (float4)kb_map4(sign, a); }

KB_FUNCTION KB_PREFERRED float2 sqrt(float2 a) { return (float2)kb_map2(sqrt, a); }
KB_FUNCTION KB_PREFERRED float3 sqrt(float3 a) { return (float3)kb_map3(sqrt, a); }
KB_FUNCTION KB_PREFERRED float4 sqrt(float4 a) { return (float4)kb_map4(sqrt, a); }

KB_FUNCTION KB_PREFERRED float2 rsqrt(float2 a) { return (float2)kb_map2(rsqrt, a); }
KB_FUNCTION KB_PREFERRED float3 rsqrt(float3 a) { return (float3)kb_map3(rsqrt, a); }
KB_FUNCTION KB_PREFERRED float4 rsqrt(float4 a) { return (float4)kb_map4(rsqrt, a); }

// Their forms for vectors are among the corrections, in `pocl.cl`.
KB_FUNCTION KB_PREFERRED float sin(float a) { return kb_sin(a); }
KB_FUNCTION KB_PREFERRED float cos(float a) { return kb_cos(a); }
KB_FUNCTION KB_PREFERRED float tan(float a) { return kb_tan(a); }

KB_FUNCTION KB_PREFERRED float asin(float a) { return kb_asin(a); }
KB_FUNCTION KB_PREFERRED float2 asin(float2 a) { return (float2)kb_map2(asin, a); }
KB_FUNCTION KB_PREFERRED float3 asin(float3 a) { return (float3)kb_map3(asin, a); }
KB_FUNCTION KB_PREFERRED float4 asin(float4 a) { return (float4)kb_map4(asin, a); }

KB_FUNCTION KB_PREFERRED float acos(float a) { return kb_acos(a); }
KB_FUNCTION KB_PREFERRED float2 acos(float2 a) { return (float2)kb_map2(acos, a); }
KB_FUNCTION KB_PREFERRED float3 acos(float3 a) { return (float3)kb_map3(acos, a); }
KB_FUNCTION KB_PREFERRED float4 acos(float4 a) { return (float4)kb_map4(acos, a); }

KB_FUNCTION KB_PREFERRED float atan(float a) { return kb_atan(a); }
KB_FUNCTION KB_PREFERRED float2 atan(float2 a) { return (float2)kb_map2(atan, a); }
KB_FUNCTION KB_PREFERRED float3 atan(float3 a) { return (float3)kb_map3(atan, a); }
KB_FUNCTION KB_PREFERRED float4 atan(float4 a) { return (float4)kb_map4(atan, a); }

KB_FUNCTION KB_PREFERRED float exp(float a) { return kb_exp(a); }
KB_FUNCTION KB_PREFERRED float2 exp(float2 a) { return (float2)kb_map2(exp, a); }
KB_FUNCTION KB_PREFERRED float3 exp(float3 a) { return (float3)kb_map3(exp, a); }
KB_FUNCTION KB_PREFERRED float4 exp(float4 a) { return (float4)kb_map4(exp, a); }

KB_FUNCTION KB_PREFERRED float exp2(float a) { return kb_exp2(a); }
KB_FUNCTION KB_PREFERRED float2 exp2(float2 a) { return (float2)kb_map2(exp2, a); }
KB_FUNCTION KB_PREFERRED float3 exp2(float3 a) { return (float3)kb_map3(exp2, a); }
KB_FUNCTION KB_PREFERRED float4 exp2(float4 a) { return (float4)kb_map4(exp2, a); }

KB_FUNCTION KB_PREFERRED float exp10(float a) { return kb_exp10(a); }
KB_FUNCTION KB_PREFERRED float2 exp10(float2 a) { return (float2)kb_map2(exp10, a); }
KB_FUNCTION KB_PREFERRED float3 exp10(float3 a) { return (float3)kb_map3(exp10, a); }
KB_FUNCTION KB_PREFERRED float4 exp10(float4 a) { return (float4)kb_map4(exp10, a); }

KB_FUNCTION KB_PREFERRED float log(float a) { return kb_log(a); }
KB_FUNCTION KB_PREFERRED float2 log(float2 a) { return (float2)kb_map2(log, a); }
KB_FUNCTION KB_PREFERRED float3 log(float3 a) { return (float3)kb_map3(log, a); }
KB_FUNCTION KB_PREFERRED float4 log(float4 a) { return (float4)kb_map4(log, a); }

KB_FUNCTION KB_PREFERRED float log2(float a) { return kb_log2(a); }
KB_FUNCTION KB_PREFERRED float2 log2(float2 a) { return (float2)kb_map2(log2, a); }
KB_FUNCTION KB_PREFERRED float3 log2(float3 a) { return (float3)kb_map3(log2, a); }
KB_FUNCTION KB_PREFERRED float4 log2(float4 a) { return (float4)kb_map4(log2, a); }

KB_FUNCTION KB_PREFERRED float log10(float a) { return kb_log10(a); }
KB_FUNCTION KB_PREFERRED float2 log10(float2 a) { return (float2)kb_map2(log10, a); }
KB_FUNCTION KB_PREFERRED float3 log10(float3 a) { return (float3)kb_map3(log10, a); }
KB_FUNCTION KB_PREFERRED float4 log10(float4 a) { return (float4)kb_map4(log10, a); }

KB_FUNCTION KB_PREFERRED float cbrt(float a) { return kb_cbrt(a); }
KB_FUNCTION KB_PREFERRED float2 cbrt(float2 a) { return (float2)kb_map2(cbrt, a); }
KB_FUNCTION KB_PREFERRED float3 cbrt(float3 a) { return (float3)kb_map3(cbrt, a); }
KB_FUNCTION KB_PREFERRED float4 cbrt(float4 a) { return (float4)kb_map4(cbrt, a); }

KB_FUNCTION KB_PREFERRED float native_sin(float a) { return kb_sin(a); }
KB_FUNCTION KB_PREFERRED float2 native_sin(float2 a) { return (float2)kb_map2(native_sin, a); }
KB_FUNCTION KB_PREFERRED float3 native_sin(float3 a) { return (float3)kb_map3(native_sin, a); }
KB_FUNCTION KB_PREFERRED float4 native_sin(float4 a) { return (float4)kb_map4(native_sin, a); }

KB_FUNCTION KB_PREFERRED float native_cos(float a) { return kb_cos(a); }
KB_FUNCTION KB_PREFERRED float2 native_cos(float2 a) { return (float2)kb_map2(native_cos, a); }
KB_FUNCTION KB_PREFERRED float3 native_cos(float3 a) { return (float3)kb_map3(native_cos, a); }
KB_FUNCTION KB_PREFERRED float4 native_cos(float4 a) { return (float4)kb_map4(native_cos, a); }

KB_FUNCTION KB_PREFERRED float native_exp(float a) { return kb_exp(a); }
KB_FUNCTION KB_PREFERRED float2 native_exp(float2 a) { return (float2)kb_map2(native_exp, a); }
KB_FUNCTION KB_PREFERRED float3 native_exp(float3 a) { return (float3)kb_map3(native_exp, a); }
KB_FUNCTION KB_PREFERRED float4 native_exp(float4 a) { return (float4)kb_map4(native_exp, a); }

KB_FUNCTION KB_PREFERRED float native_log(float a) { return kb_log(a); }
KB_FUNCTION KB_PREFERRED float2 native_log(float2 a) { return (float2)kb_map2(native_log, a); }
KB_FUNCTION KB_PREFERRED float3 native_log(float3 a) { return (float3)kb_map3(native_log, a); }
KB_FUNCTION KB_PREFERRED float4 native_log(float4 a) { return (float4)kb_map4(native_log, a); }

KB_FUNCTION KB_PREFERRED float atan2(float a, float b) { return kb_atan2(a, b); }
KB_FUNCTION KB_PREFERRED float2 atan2(float2 a, float2 b) { return (float2)kb_zip2(atan2, a, b); }
KB_FUNCTION KB_PREFERRED float3 atan2(float3 a, float3 b) { return (float3)kb_zip3(atan2, a, b); }
KB_FUNCTION KB_PREFERRED float4 atan2(float4 a, float4 b) { return (float4)kb_zip4(atan2, a, b); }

KB_FUNCTION KB_PREFERRED float hypot(float a, float b) { return kb_hypot(a, b); }
KB_FUNCTION KB_PREFERRED float2 hypot(float2 a, float2 b) { return (float2)kb_zip2(hypot, a, b); }
KB_FUNCTION KB_PREFERRED float3 hypot(float3 a, float3 b) { return (float3)kb_zip3(hypot, a, b); }
KB_FUNCTION KB_PREFERRED float4 hypot(float4 a, float4 b) { return (float4)kb_zip4(hypot, a, b); }

KB_FUNCTION KB_PREFERRED float pow(float a, float b) { return kb_pow(a, b); }
KB_FUNCTION KB_PREFERRED float2 pow(float2 a, float2 b) { return (float2)kb_zip2(pow, a, b); }
KB_FUNCTION KB_PREFERRED float3 pow(float3 a, float3 b) { return (float3)kb_zip3(pow, a, b); }
KB_FUNCTION KB_PREFERRED float4 pow(float4 a, float4 b) { return (float4)kb_zip4(pow, a, b); }

KB_FUNCTION KB_PREFERRED float powr(float a, float b) { return kb_powr(a, b); }
KB_FUNCTION KB_PREFERRED float2 powr(float2 a, float2 b) { return (float2)kb_zip2(powr, a, b); }
KB_FUNCTION KB_PREFERRED float3 powr(float3 a, float3 b) { return (float3)kb_zip3(powr, a, b); }
KB_FUNCTION KB_PREFERRED float4 powr(float4 a, float4 b) { return (float4)kb_zip4(powr, a, b); }

KB_FUNCTION KB_PREFERRED float native_powr(float a, float b) { return kb_powr(a, b); }
KB_FUNCTION KB_PREFERRED float2 native_powr(float2 a, float2 b) { return (float2)kb_zip2(native_powr, a, b); }
KB_FUNCTION KB_PREFERRED float3 native_powr(float3 a, float3 b) { return (float3)kb_zip3(native_powr, a, b); }
KB_FUNCTION KB_PREFERRED float4 native_powr(float4 a, float4 b) { return (float4)kb_zip4(native_powr, a, b); }

KB_FUNCTION KB_PREFERRED float pown(float a, int b) { return kb_pown(a, b); }
KB_FUNCTION KB_PREFERRED float2 pown(float2 a, int2 b) { return (float2)kb_zip2(pown, a, b); }
KB_FUNCTION KB_PREFERRED float3 pown(float3 a, int3 b) { return (float3)kb_zip3(pown, a, b); }
KB_FUNCTION KB_PREFERRED float4 pown(float4 a, int4 b) { return (float4)kb_zip4(pown, a, b); }

KB_FUNCTION KB_PREFERRED float2 fmin(float2 a, float2 b) { return (float2)kb_zip2(fmin, a, b); }
KB_FUNCTION KB_PREFERRED float3 fmin(float3 a, float3 b) { return (float3)kb_zip3(fmin, a, b); }
KB_FUNCTION KB_PREFERRED float4 fmin(float4 a, float4 b) { return (float4)kb_zip4(fmin, a, b); }
KB_FUNCTION KB_PREFERRED float2 fmin(float2 a, float b) { return fmin(a, (float2)b); }
KB_FUNCTION KB_PREFERRED float3 fmin(float3 a, float b) { return fmin(a, (float3)b); }
KB_FUNCTION KB_PREFERRED float4 fmin(float4 a, float b) { return fmin(a, (float4)b); }

KB_FUNCTION KB_PREFERRED float2 fmax(float2 a, float2 b) { return (float2)kb_zip2(fmax, a, b); }
KB_FUNCTION KB_PREFERRED float3 fmax(float3 a, float3 b) { return (float3)kb_zip3(fmax, a, b); }
KB_FUNCTION KB_PREFERRED float4 fmax(float4 a, float4 b) { return (float4)kb_zip4(fmax, a, b); }
KB_FUNCTION KB_PREFERRED float2 fmax(float2 a, float b) { return fmax(a, (float2)b); }
KB_FUNCTION KB_PREFERRED float3 fmax(float3 a, float b) { return fmax(a, (float3)b); }
KB_FUNCTION KB_PREFERRED float4 fmax(float4 a, float b) { return fmax(a, (float4)b); }

KB_FUNCTION KB_PREFERRED float2 clamp(float2 a, float2 b, float2 c) { return (float2)kb_blend2(clamp, a, b, c); }
KB_FUNCTION KB_PREFERRED float3 clamp(float3 a, float3 b, float3 c) { return (float3)kb_blend3(clamp, a, b, c); }
KB_FUNCTION KB_PREFERRED float4 clamp(float4 a, float4 b, float4 c) { return (float4)kb_blend4(clamp, a, b, c); }
KB_FUNCTION KB_PREFERRED float2 clamp(float2 a, float b, float c) { return clamp(a, (float2)b, (float2)c); }
KB_FUNCTION KB_PREFERRED float3 clamp(float3 a, float b, float c) { return clamp(a, (float3)b, (float3)c); }
KB_FUNCTION KB_PREFERRED float4 clamp(float4 a, float b, float c) { return clamp(a, (float4)b, (float4)c); }
KB_FUNCTION KB_PREFERRED int2 clamp(int2 a, int2 b, int2 c) { return (int2)kb_blend2(clamp, a, b, c); }
KB_FUNCTION KB_PREFERRED int3 clamp(int3 a, int3 b, int3 c) { return (int3)kb_blend3(clamp, a, b, c); }
KB_FUNCTION KB_PREFERRED int4 clamp(int4 a, int4 b, int4 c) { return (int4)kb_blend4(clamp, a, b, c); }
KB_FUNCTION KB_PREFERRED int2 clamp(int2 a, int b, int c) { return clamp(a, (int2)b, (int2)c); }
KB_FUNCTION KB_PREFERRED int3 clamp(int3 a, int b, int c) { return clamp(a, (int3)b, (int3)c); }
KB_FUNCTION KB_PREFERRED int4 clamp(int4 a, int b, int c) { return clamp(a, (int4)b, (int4)c); }

KB_FUNCTION KB_PREFERRED float2 smoothstep(float2 a, float2 b, float2 c) {
    return (float2)kb_blend2(smoothstep, a, b, c);
}
KB_FUNCTION KB_PREFERRED float3 smoothstep(float3 a, float3 b, float3 c) {
    return (float3)kb_blend3(smoothstep, a, b, c);
}
KB_FUNCTION KB_PREFERRED float4 smoothstep(float4 a, float4 b, float4 c) {
    return (float4)kb_blend4(smoothstep, a, b, c);
}
KB_FUNCTION KB_PREFERRED float2 smoothstep(float a, float b, float2 c) { return smoothstep((float2)a, (float2)b, c); }
KB_FUNCTION KB_PREFERRED float3 smoothstep(float a, float b, float3 c) { return smoothstep((float3)a, (float3)b, c); }
KB_FUNCTION KB_PREFERRED float4 smoothstep(float a, float b, float4 c) { return smoothstep((float4)a, (float4)b, c); }

KB_FUNCTION KB_PREFERRED float fract(float a, private float *whole) {
    *whole = floor(a);
    float rest = a - *whole;
    return a == 0.0f || fabs(a) == INFINITY ? copysign(0.0f, a) : rest >= 1.0f ? 0x1.fffffep-1f : rest;
}
KB_FUNCTION KB_PREFERRED float2 fract(float2 a, private float2 *whole) {
    float unused;
    *whole = floor(a);
    return (float2)(fract(a.x, &unused), fract(a.y, &unused));
}
KB_FUNCTION KB_PREFERRED float3 fract(float3 a, private float3 *whole) {
    float unused;
    *whole = floor(a);
    return (float3)(fract(a.x, &unused), fract(a.y, &unused), fract(a.z, &unused));
}
KB_FUNCTION KB_PREFERRED float4 fract(float4 a, private float4 *whole) {
    float unused;
    *whole = floor(a);
    return (float4)(fract(a.x, &unused), fract(a.y, &unused), fract(a.z, &unused), fract(a.w, &unused));
}

// A component that `normalize` can square, given the largest: scaled out of overflow and underflow, or 1 if infinite.
KB_FUNCTION float kb_tame(float component, float largest) {
    float scaled = component * (largest > 0x1p60f ? 0x1p-70f : largest < 0x1p-50f ? 0x1p100f : 1.0f);
    float infinite = fabs(component) == INFINITY ? copysign(1.0f, component) : component * 0.0f;
    return largest == INFINITY ? infinite : scaled;
}

KB_FUNCTION KB_PREFERRED float2 normalize(float2 a) {
    float largest = fmax(fabs(a.x), fabs(a.y));
    float x = kb_tame(a.x, largest), y = kb_tame(a.y, largest);
    float squared = x * x + y * y, size = squared == 0.0f ? 1.0f : sqrt(squared);
    return (float2)(x / size, y / size);
}
KB_FUNCTION KB_PREFERRED float3 normalize(float3 a) {
    float largest = fmax(fmax(fabs(a.x), fabs(a.y)), fabs(a.z));
    float x = kb_tame(a.x, largest), y = kb_tame(a.y, largest), z = kb_tame(a.z, largest);
    float squared = x * x + y * y + z * z, size = squared == 0.0f ? 1.0f : sqrt(squared);
    return (float3)(x / size, y / size, z / size);
}
KB_FUNCTION KB_PREFERRED float4 normalize(float4 a) {
    float largest = fmax(fmax(fabs(a.x), fabs(a.y)), fmax(fabs(a.z), fabs(a.w)));
    float x = kb_tame(a.x, largest), y = kb_tame(a.y, largest), z = kb_tame(a.z, largest), w = kb_tame(a.w, largest);
    float squared = x * x + y * y + z * z + w * w, size = squared == 0.0f ? 1.0f : sqrt(squared);
    return (float4)(x / size, y / size, z / size, w / size);
}

KB_FUNCTION KB_PREFERRED float2 fast_normalize(float2 a) { return normalize(a); }
KB_FUNCTION KB_PREFERRED float3 fast_normalize(float3 a) { return normalize(a); }
KB_FUNCTION KB_PREFERRED float4 fast_normalize(float4 a) { return normalize(a); }

KB_FUNCTION KB_PREFERRED float2 min(float2 a, float2 b) { return (float2)kb_zip2(min, a, b); }
KB_FUNCTION KB_PREFERRED float3 min(float3 a, float3 b) { return (float3)kb_zip3(min, a, b); }
KB_FUNCTION KB_PREFERRED float4 min(float4 a, float4 b) { return (float4)kb_zip4(min, a, b); }
KB_FUNCTION KB_PREFERRED float2 min(float2 a, float b) { return min(a, (float2)b); }
KB_FUNCTION KB_PREFERRED float3 min(float3 a, float b) { return min(a, (float3)b); }
KB_FUNCTION KB_PREFERRED float4 min(float4 a, float b) { return min(a, (float4)b); }
KB_FUNCTION KB_PREFERRED int2 min(int2 a, int2 b) { return (int2)kb_zip2(min, a, b); }
KB_FUNCTION KB_PREFERRED int3 min(int3 a, int3 b) { return (int3)kb_zip3(min, a, b); }
KB_FUNCTION KB_PREFERRED int4 min(int4 a, int4 b) { return (int4)kb_zip4(min, a, b); }
KB_FUNCTION KB_PREFERRED int2 min(int2 a, int b) { return min(a, (int2)b); }
KB_FUNCTION KB_PREFERRED int3 min(int3 a, int b) { return min(a, (int3)b); }
KB_FUNCTION KB_PREFERRED int4 min(int4 a, int b) { return min(a, (int4)b); }

KB_FUNCTION KB_PREFERRED float2 max(float2 a, float2 b) { return (float2)kb_zip2(max, a, b); }
KB_FUNCTION KB_PREFERRED float3 max(float3 a, float3 b) { return (float3)kb_zip3(max, a, b); }
KB_FUNCTION KB_PREFERRED float4 max(float4 a, float4 b) { return (float4)kb_zip4(max, a, b); }
KB_FUNCTION KB_PREFERRED float2 max(float2 a, float b) { return max(a, (float2)b); }
KB_FUNCTION KB_PREFERRED float3 max(float3 a, float b) { return max(a, (float3)b); }
KB_FUNCTION KB_PREFERRED float4 max(float4 a, float b) { return max(a, (float4)b); }
KB_FUNCTION KB_PREFERRED int2 max(int2 a, int2 b) { return (int2)kb_zip2(max, a, b); }
KB_FUNCTION KB_PREFERRED int3 max(int3 a, int3 b) { return (int3)kb_zip3(max, a, b); }
KB_FUNCTION KB_PREFERRED int4 max(int4 a, int4 b) { return (int4)kb_zip4(max, a, b); }
KB_FUNCTION KB_PREFERRED int2 max(int2 a, int b) { return max(a, (int2)b); }
KB_FUNCTION KB_PREFERRED int3 max(int3 a, int b) { return max(a, (int3)b); }
KB_FUNCTION KB_PREFERRED int4 max(int4 a, int b) { return max(a, (int4)b); }

KB_FUNCTION KB_PREFERRED uint2 abs(int2 a) { return (uint2)kb_map2(abs, a); }
KB_FUNCTION KB_PREFERRED uint3 abs(int3 a) { return (uint3)kb_map3(abs, a); }
KB_FUNCTION KB_PREFERRED uint4 abs(int4 a) { return (uint4)kb_map4(abs, a); }

KB_FUNCTION KB_PREFERRED float2 step(float2 a, float2 b) { return (float2)kb_zip2(step, a, b); }
KB_FUNCTION KB_PREFERRED float3 step(float3 a, float3 b) { return (float3)kb_zip3(step, a, b); }
KB_FUNCTION KB_PREFERRED float4 step(float4 a, float4 b) { return (float4)kb_zip4(step, a, b); }
KB_FUNCTION KB_PREFERRED float2 step(float a, float2 b) { return step((float2)a, b); }
KB_FUNCTION KB_PREFERRED float3 step(float a, float3 b) { return step((float3)a, b); }
KB_FUNCTION KB_PREFERRED float4 step(float a, float4 b) { return step((float4)a, b); }

KB_FUNCTION KB_PREFERRED float2 copysign(float2 a, float2 b) { return (float2)kb_zip2(copysign, a, b); }
KB_FUNCTION KB_PREFERRED float3 copysign(float3 a, float3 b) { return (float3)kb_zip3(copysign, a, b); }
KB_FUNCTION KB_PREFERRED float4 copysign(float4 a, float4 b) { return (float4)kb_zip4(copysign, a, b); }

KB_FUNCTION KB_PREFERRED float2 mix(float2 a, float2 b, float2 c) { return (float2)kb_blend2(mix, a, b, c); }
KB_FUNCTION KB_PREFERRED float3 mix(float3 a, float3 b, float3 c) { return (float3)kb_blend3(mix, a, b, c); }
KB_FUNCTION KB_PREFERRED float4 mix(float4 a, float4 b, float4 c) { return (float4)kb_blend4(mix, a, b, c); }
KB_FUNCTION KB_PREFERRED float2 mix(float2 a, float2 b, float c) { return mix(a, b, (float2)c); }
KB_FUNCTION KB_PREFERRED float3 mix(float3 a, float3 b, float c) { return mix(a, b, (float3)c); }
KB_FUNCTION KB_PREFERRED float4 mix(float4 a, float4 b, float c) { return mix(a, b, (float4)c); }

KB_FUNCTION KB_PREFERRED float2 mad(float2 a, float2 b, float2 c) { return (float2)kb_blend2(mad, a, b, c); }
KB_FUNCTION KB_PREFERRED float3 mad(float3 a, float3 b, float3 c) { return (float3)kb_blend3(mad, a, b, c); }
KB_FUNCTION KB_PREFERRED float4 mad(float4 a, float4 b, float4 c) { return (float4)kb_blend4(mad, a, b, c); }

KB_FUNCTION KB_PREFERRED float2 fma(float2 a, float2 b, float2 c) { return (float2)kb_blend2(fma, a, b, c); }
KB_FUNCTION KB_PREFERRED float3 fma(float3 a, float3 b, float3 c) { return (float3)kb_blend3(fma, a, b, c); }
KB_FUNCTION KB_PREFERRED float4 fma(float4 a, float4 b, float4 c) { return (float4)kb_blend4(fma, a, b, c); }

// Between vectors, only the sign bit chooses.
#define kb_choose(a, b, c) (c < 0 ? b : a)

KB_FUNCTION KB_PREFERRED float2 select(float2 a, float2 b, int2 c) { return (float2)kb_blend2(kb_choose, a, b, c); }
KB_FUNCTION KB_PREFERRED float3 select(float3 a, float3 b, int3 c) { return (float3)kb_blend3(kb_choose, a, b, c); }
KB_FUNCTION KB_PREFERRED float4 select(float4 a, float4 b, int4 c) { return (float4)kb_blend4(kb_choose, a, b, c); }

KB_FUNCTION KB_PREFERRED int any(int2 a) { return (a.x | a.y) < 0; }
KB_FUNCTION KB_PREFERRED int any(int3 a) { return (a.x | a.y | a.z) < 0; }
KB_FUNCTION KB_PREFERRED int any(int4 a) { return (a.x | a.y | a.z | a.w) < 0; }

KB_FUNCTION KB_PREFERRED int all(int2 a) { return (a.x & a.y) < 0; }
KB_FUNCTION KB_PREFERRED int all(int3 a) { return (a.x & a.y & a.z) < 0; }
KB_FUNCTION KB_PREFERRED int all(int4 a) { return (a.x & a.y & a.z & a.w) < 0; }

KB_FUNCTION KB_PREFERRED float dot(float2 a, float2 b) { return a.x * b.x + a.y * b.y; }
KB_FUNCTION KB_PREFERRED float dot(float3 a, float3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
KB_FUNCTION KB_PREFERRED float dot(float4 a, float4 b) { return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }

KB_FUNCTION KB_PREFERRED float3 cross(float3 a, float3 b) {
    // Fused, the two products would round differently, and a vector crossed with itself would not give 0.
#pragma OPENCL FP_CONTRACT OFF
    return (float3)(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x);
}

// What to scale a vector by so that its squared length, now `squared`, neither overflows nor underflows.
#define kb_safe_scale(squared) (squared == INFINITY ? 0x1p-70f : squared < 0x1p-100f ? 0x1p100f : 1.0f)

// The inverse of that, without a division.
#define kb_safe_unscale(squared) (squared == INFINITY ? 0x1p70f : squared < 0x1p-100f ? 0x1p-100f : 1.0f)

KB_FUNCTION KB_PREFERRED float length(float2 a) {
    float squared = dot(a, a), scale = kb_safe_scale(squared);
    float2 scaled = (float2)(a.x * scale, a.y * scale);
    return sqrt(dot(scaled, scaled)) * kb_safe_unscale(squared);
}
KB_FUNCTION KB_PREFERRED float length(float3 a) {
    float squared = dot(a, a), scale = kb_safe_scale(squared);
    float3 scaled = (float3)(a.x * scale, a.y * scale, a.z * scale);
    return sqrt(dot(scaled, scaled)) * kb_safe_unscale(squared);
}
KB_FUNCTION KB_PREFERRED float length(float4 a) {
    float squared = dot(a, a), scale = kb_safe_scale(squared);
    float4 scaled = (float4)(a.x * scale, a.y * scale, a.z * scale, a.w * scale);
    return sqrt(dot(scaled, scaled)) * kb_safe_unscale(squared);
}

KB_FUNCTION KB_PREFERRED float fast_length(float2 a) { return sqrt(dot(a, a)); }
KB_FUNCTION KB_PREFERRED float fast_length(float3 a) { return sqrt(dot(a, a)); }
KB_FUNCTION KB_PREFERRED float fast_length(float4 a) { return sqrt(dot(a, a)); }

#define kb_subtract(a, b) (a - b)

KB_FUNCTION KB_PREFERRED float distance(float2 a, float2 b) { return length((float2)kb_zip2(kb_subtract, a, b)); }
KB_FUNCTION KB_PREFERRED float distance(float3 a, float3 b) { return length((float3)kb_zip3(kb_subtract, a, b)); }
KB_FUNCTION KB_PREFERRED float distance(float4 a, float4 b) { return length((float4)kb_zip4(kb_subtract, a, b)); }

KB_FUNCTION KB_PREFERRED float fast_distance(float2 a, float2 b) {
    return fast_length((float2)kb_zip2(kb_subtract, a, b));
}
KB_FUNCTION KB_PREFERRED float fast_distance(float3 a, float3 b) {
    return fast_length((float3)kb_zip3(kb_subtract, a, b));
}
KB_FUNCTION KB_PREFERRED float fast_distance(float4 a, float4 b) {
    return fast_length((float4)kb_zip4(kb_subtract, a, b));
}

KB_FUNCTION KB_PREFERRED float2 vload2(size_t i, global const float *p) { return (float2)(p[2 * i], p[2 * i + 1]); }

KB_FUNCTION KB_PREFERRED void vstore2(float2 a, size_t i, global float *p) { p[2 * i] = a.x; p[2 * i + 1] = a.y; }

KB_FUNCTION KB_PREFERRED float3 vload3(size_t i, global const float *p) {
    return (float3)(p[3 * i], p[3 * i + 1], p[3 * i + 2]);
}

KB_FUNCTION KB_PREFERRED void vstore3(float3 a, size_t i, global float *p) {
    p[3 * i] = a.x;
    p[3 * i + 1] = a.y;
    p[3 * i + 2] = a.z;
}

KB_FUNCTION KB_PREFERRED float4 vload4(size_t i, global const float *p) {
    return (float4)(p[4 * i], p[4 * i + 1], p[4 * i + 2], p[4 * i + 3]);
}

KB_FUNCTION KB_PREFERRED void vstore4(float4 a, size_t i, global float *p) {
    p[4 * i] = a.x;
    p[4 * i + 1] = a.y;
    p[4 * i + 2] = a.z;
    p[4 * i + 3] = a.w;
}

KB_FUNCTION KB_PREFERRED float2 convert_float2(int2 a) { return (float2)kb_map2(convert_float, a); }
KB_FUNCTION KB_PREFERRED float2 convert_float2(uint2 a) { return (float2)kb_map2(convert_float, a); }
KB_FUNCTION KB_PREFERRED float2 convert_float2(uchar2 a) { return (float2)kb_map2(convert_float, a); }

KB_FUNCTION KB_PREFERRED float3 convert_float3(int3 a) { return (float3)kb_map3(convert_float, a); }
KB_FUNCTION KB_PREFERRED float3 convert_float3(uint3 a) { return (float3)kb_map3(convert_float, a); }
KB_FUNCTION KB_PREFERRED float3 convert_float3(uchar3 a) { return (float3)kb_map3(convert_float, a); }

KB_FUNCTION KB_PREFERRED float4 convert_float4(int4 a) { return (float4)kb_map4(convert_float, a); }
KB_FUNCTION KB_PREFERRED float4 convert_float4(uint4 a) { return (float4)kb_map4(convert_float, a); }
KB_FUNCTION KB_PREFERRED float4 convert_float4(uchar4 a) { return (float4)kb_map4(convert_float, a); }

KB_FUNCTION KB_PREFERRED int2 convert_int2(float2 a) { return (int2)kb_map2(convert_int, a); }

KB_FUNCTION KB_PREFERRED int3 convert_int3(float3 a) { return (int3)kb_map3(convert_int, a); }

KB_FUNCTION KB_PREFERRED int4 convert_int4(float4 a) { return (int4)kb_map4(convert_int, a); }

KB_FUNCTION KB_PREFERRED int2 convert_int2_sat(float2 a) { return (int2)kb_map2(convert_int_sat, a); }

KB_FUNCTION KB_PREFERRED int3 convert_int3_sat(float3 a) { return (int3)kb_map3(convert_int_sat, a); }

KB_FUNCTION KB_PREFERRED int4 convert_int4_sat(float4 a) { return (int4)kb_map4(convert_int_sat, a); }

KB_FUNCTION KB_PREFERRED int2 convert_int2_rte(float2 a) { return (int2)kb_map2(convert_int_rte, a); }

KB_FUNCTION KB_PREFERRED int3 convert_int3_rte(float3 a) { return (int3)kb_map3(convert_int_rte, a); }

KB_FUNCTION KB_PREFERRED int4 convert_int4_rte(float4 a) { return (int4)kb_map4(convert_int_rte, a); }

KB_FUNCTION KB_PREFERRED int2 convert_int2_rtn(float2 a) { return (int2)kb_map2(convert_int_rtn, a); }

KB_FUNCTION KB_PREFERRED int3 convert_int3_rtn(float3 a) { return (int3)kb_map3(convert_int_rtn, a); }

KB_FUNCTION KB_PREFERRED int4 convert_int4_rtn(float4 a) { return (int4)kb_map4(convert_int_rtn, a); }

KB_FUNCTION KB_PREFERRED uchar4 convert_uchar4_sat(float4 a) { return (uchar4)kb_map4(convert_uchar_sat, a); }

KB_FUNCTION KB_PREFERRED uchar4 convert_uchar4_sat_rte(float4 a) { return (uchar4)kb_map4(convert_uchar_sat_rte, a); }
