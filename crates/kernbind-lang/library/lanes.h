// OpenCL's own functions in terms of simpler ones, so that a flattened kernel can work on them lane by lane.
// `kb_NAME` stands for `NAME`. One that gives a `bool` is a comparison.

#define KB_FOR_FLOATS(T, U, SIGN)                                                                      \
    KB_FUNCTION bool kb_isnan(T a) { return a != a; }                                                  \
    KB_FUNCTION bool kb_isinf(T a) { return fabs(a) == INFINITY; }                                     \
    KB_FUNCTION bool kb_isfinite(T a) { return fabs(a) < INFINITY; }                                   \
    KB_FUNCTION bool kb_signbit(T a) { return (as_##U(a) & SIGN) != 0; }                               \
    KB_FUNCTION bool kb_isequal(T a, T b) { return a == b; }                                           \
    KB_FUNCTION bool kb_isnotequal(T a, T b) { return a != b; }                                        \
    KB_FUNCTION bool kb_isless(T a, T b) { return a < b; }                                             \
    KB_FUNCTION bool kb_islessequal(T a, T b) { return a <= b; }                                       \
    KB_FUNCTION bool kb_isgreater(T a, T b) { return a > b; }                                          \
    KB_FUNCTION bool kb_isgreaterequal(T a, T b) { return a >= b; }                                    \
    KB_FUNCTION T kb_copysign(T a, T b) { return as_##T((as_##U(a) & ~SIGN) | (as_##U(b) & SIGN)); }   \
    KB_FUNCTION T kb_sign(T a) { return a > 0 ? 1 : a < 0 ? -1 : a == 0 ? a : 0; }                     \
    KB_FUNCTION T kb_clamp(T a, T low, T high) { return fmin(fmax(a, low), high); }                    \
    KB_FUNCTION T kb_mad(T a, T b, T c) { return a * b + c; }                                          \
    KB_FUNCTION T kb_mix(T a, T b, T t) { return a + (b - a) * t; }                                    \
    KB_FUNCTION T kb_step(T edge, T a) { return a < edge ? 0 : 1; }                                    \
    KB_FUNCTION T kb_degrees(T a) { return a * (T)57.29577951308232; }                                 \
    KB_FUNCTION T kb_radians(T a) { return a * (T)0.017453292519943295; }                              \
    KB_FUNCTION T kb_smoothstep(T low, T high, T a) {                                                  \
        const T t = clamp((a - low) / (high - low), (T)0, (T)1);                                       \
        return t * t * (3 - 2 * t);                                                                    \
    }                                                                                                  \
    KB_FUNCTION T kb_round(T a) {                                                                      \
        const T whole = trunc(a);                                                                      \
        return fabs(a - whole) >= 0.5f ? whole + copysign((T)1, a) : whole;                            \
    }                                                                                                  \
    KB_FUNCTION T kb_dot(T a, T b) { return a * b; }                                                   \
    KB_FUNCTION T kb_dot(T##2 a, T##2 b) { return a.x * b.x + a.y * b.y; }                             \
    KB_FUNCTION T kb_dot(T##3 a, T##3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }                 \
    KB_FUNCTION T kb_dot(T##4 a, T##4 b) { return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }     \
    KB_FUNCTION T kb_length(T a) { return fabs(a); }                                                   \
    KB_FUNCTION T kb_distance(T a, T b) { return fabs(a - b); }

KB_FOR_FLOATS(float, uint, 0x80000000u)
KB_FOR_FLOATS(double, ulong, 0x8000000000000000ul)

KB_FUNCTION float kb_fract(float a, float *whole) {
    *whole = floor(a);
    const float rest = a - *whole;
    return a == 0.0f || isinf(a) ? copysign(0.0f, a) : rest >= 1.0f ? 0x1.fffffep-1f : rest;
}

KB_FUNCTION float kb_modf(float a, float *whole) {
    *whole = trunc(a);
    return copysign(isinf(a) ? 0.0f : a - *whole, a);
}

KB_FUNCTION float kb_sincos(float a, float *cosine) {
    *cosine = cos(a);
    return sin(a);
}

KB_FUNCTION int kb_mul24(int a, int b) { return a * b; }
KB_FUNCTION int kb_mad24(int a, int b, int c) { return mul24(a, b) + c; }
KB_FUNCTION uint kb_rotate(uint a, uint count) { return a << count | a >> -count; }

KB_FUNCTION float3 kb_cross(float3 a, float3 b) {
    // Fused, the two products would round differently, and a vector crossed with itself would not give 0.
#pragma OPENCL FP_CONTRACT OFF
    return (float3)(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x);
}
KB_FUNCTION float4 kb_cross(float4 a, float4 b) { return (float4)(cross(a.xyz, b.xyz), 0); }

// Flattening knows these two by their names.
KB_FUNCTION bool kb_usually(bool condition) { return condition; }
KB_FUNCTION float kb_sqrt_of_normal(float a) { return sqrt(a); }

// Whether a squared length has overflowed or lost digits.
#define kb_is_extreme(squared) !kb_usually(as_uint(squared) - as_uint(0x1p-100f) < as_uint(INFINITY) - as_uint(0x1p-100f))

#define KB_FOR_VECTORS(V, I)                                                             \
    KB_FUNCTION float kb_length(V a) {                                                   \
        const float squared = dot(a, a);                                                 \
        if (!kb_is_extreme(squared)) return kb_sqrt_of_normal(squared);                      \
        a *= squared > 1 ? 0x1p-70f : 0x1p100f;                                          \
        return sqrt(dot(a, a)) * (squared > 1 ? 0x1p70f : 0x1p-100f);                    \
    }                                                                                    \
    KB_FUNCTION V kb_normalize(V a) {                                                    \
        float squared = dot(a, a);                                                       \
        if (kb_is_extreme(squared)) {                                                    \
            const I infinite = isinf(a);                                                 \
            if (any(infinite)) a = infinite ? copysign((V)1, a) : a * 0;                 \
            else a *= squared > 1 ? 0x1p-70f : 0x1p100f;                                 \
            squared = dot(a, a);                                                         \
            squared = squared == 0 ? 1 : squared;                                        \
        }                                                                                \
        return a / kb_sqrt_of_normal(squared);                                              \
    }                                                                                    \
    KB_FUNCTION float kb_distance(V a, V b) { return length(a - b); }                    \
    KB_FUNCTION float kb_fast_length(V a) { return sqrt(dot(a, a)); }                    \
    KB_FUNCTION float kb_fast_distance(V a, V b) { return fast_length(a - b); }          \
    KB_FUNCTION V kb_fast_normalize(V a) { return normalize(a); }

KB_FOR_VECTORS(float2, int2)
KB_FOR_VECTORS(float3, int3)
KB_FOR_VECTORS(float4, int4)
