// Overloads that win over the device's own. Intel's makes NaN of zero and of huge vectors, and NVIDIA's and Rusticl's of infinite ones.
#define KB_CORRECTED __attribute__((enable_if(1, "")))

#define kb_return_normalized(a, largest) \
    if (all(a == 0)) return a; \
    a = isinf(largest) ? select(a * 0, sign(a), isinf(a)) : a / (largest); \
    return a / sqrt(dot(a, a))
KB_FUNCTION KB_CORRECTED float normalize(float a) { return isnan(a) ? a : sign(a); }
KB_FUNCTION KB_CORRECTED float2 normalize(float2 a) { kb_return_normalized(a, fmax(fabs(a.x), fabs(a.y))); }
KB_FUNCTION KB_CORRECTED float3 normalize(float3 a) { kb_return_normalized(a, fmax(fmax(fabs(a.x), fabs(a.y)), fabs(a.z))); }
KB_FUNCTION KB_CORRECTED float4 normalize(float4 a) { kb_return_normalized(a, fmax(fmax(fabs(a.x), fabs(a.y)), fmax(fabs(a.z), fabs(a.w)))); }
KB_FUNCTION KB_CORRECTED double normalize(double a) { return isnan(a) ? a : sign(a); } //? DOUBLE
KB_FUNCTION KB_CORRECTED double2 normalize(double2 a) { kb_return_normalized(a, fmax(fabs(a.x), fabs(a.y))); } //? DOUBLE
KB_FUNCTION KB_CORRECTED double3 normalize(double3 a) { kb_return_normalized(a, fmax(fmax(fabs(a.x), fabs(a.y)), fabs(a.z))); } //? DOUBLE
KB_FUNCTION KB_CORRECTED double4 normalize(double4 a) { kb_return_normalized(a, fmax(fmax(fabs(a.x), fabs(a.y)), fmax(fabs(a.z), fabs(a.w)))); } //? DOUBLE
