// Elementary functions of one float, for CPUs. They have no branch and no table, so a loop that calls them vectorises.
// Each keeps OpenCL's error bound and special values over the whole range. The polynomials are minimax fits.

// Adding this rounds a double to a whole number, which is then in the sum's lowest bits.
#define kb_rounder 0x1.8p52

// Splits x / pi into a whole number, of which only the parity is kept (as a sign bit), and a rest within 0.56 of 0.
// A large float is a multiple of a power of two, so the leading bits of 1 / pi add only even numbers to the product.
// Each range of x therefore uses the next 106 bits that matter, and the largest arguments cost no more than any other.
KB_FUNCTION double kb_half_turns(float x, ulong *sign_bit) {
    float size = fabs(x);
    double high = 0x1.45f306dc9c882p-2, low = 0x1.4a7f09d5f47d5p-55;
    high = size >= 0x1p47f ? -0x1.236377d5ac07bp-26 : high;
    low = size >= 0x1p47f ? -0x1.505c1596447e5p-82 : low;
    high = size >= 0x1p74f ? 0x1.529fc2757d1f5p-53 : high;
    low = size >= 0x1p74f ? 0x1.a6ee06db14acdp-108 : low;
    high = size >= 0x1p101f ? 0x1.d5f47d4d37703p-79 : high;
    low = size >= 0x1p101f ? 0x1.b6295993c4390p-133 : low;
    double wide = x, rounded = fma(wide, high, kb_rounder);
    *sign_bit = as_ulong(rounded) << 63;
    return wide * low + fma(wide, high, -(rounded - kb_rounder));
}

// sin(pi * r) for r within 0.56 of 0.
KB_FUNCTION double kb_sin_pi(double r) {
    double z = r * r, p = 0.0765300095 * z - 0.5977225762;
    p = (p * z + 2.54998831) * z - 5.167705627;
    return r * (p * z + 3.141592605);
}

KB_FUNCTION float kb_sin(float x) {
    ulong sign_bit;
    double r = kb_half_turns(x, &sign_bit);
    // The reduction loses the sign of -0.
    return x == 0.0f ? x : (float)as_double(as_ulong(kb_sin_pi(r)) ^ sign_bit);
}

KB_FUNCTION float kb_cos(float x) {
    ulong sign_bit;
    double r = kb_half_turns(x, &sign_bit);
    return as_double(as_ulong(kb_sin_pi(0.5f - fabs(r))) ^ sign_bit);
}

KB_FUNCTION float kb_tan(float x) {
    ulong sign_bit;
    double r = kb_half_turns(x, &sign_bit);
    return x == 0.0f ? x : (float)kb_sin_pi(r) / (float)kb_sin_pi(0.5f - fabs(r));
}

// Like clamp, but a NaN stays.
#define kb_limit(x, low, high) ((x) < (low) ? (low) : (x) > (high) ? (high) : (x))

// exp(r) * 2^n, for r within ln(2) / 2 of 0. Scaling in two steps lets the result overflow or be subnormal.
KB_FUNCTION float kb_scaled_exp(float r, int n) {
    float p = (((0.00138145592f * r + 0.0083687352f) * r + 0.041668389f) * r + 0.166665211f) * r + 0.49999994f;
    float first = as_float((uint)((n >> 1) + 127) << 23), second = as_float((uint)(n - (n >> 1) + 127) << 23);
    return (1.0f + (r * r * p + r)) * first * second;
}

KB_FUNCTION float kb_exp(float x) {
    x = kb_limit(x, -105.0f, 89.0f);
    float rounded = x * M_LOG2E_F + 0x1.8p23f, n = rounded - 0x1.8p23f;
    // ln(2) in two parts, the first so short that its product with n is exact.
    return kb_scaled_exp(x - n * 0.693359375f + n * 2.12194440e-4f, as_uint(rounded) - as_uint(0x1.8p23f));
}

KB_FUNCTION float kb_exp2(float x) {
    x = kb_limit(x, -151.0f, 129.0f);
    float rounded = x + 0x1.8p23f, n = rounded - 0x1.8p23f;
    return kb_scaled_exp((x - n) * M_LN2_F, as_uint(rounded) - as_uint(0x1.8p23f));
}

// Splits a positive, finite x into (1 + f) * 2^exponent, with 1 + f between sqrt(1/2) and sqrt(2), and returns f.
KB_FUNCTION float kb_log_reduce(float x, float *exponent) {
    bool subnormal = x < FLT_MIN;
    uint bits = as_uint(subnormal ? x * 0x1p24f : x) - as_uint(M_SQRT1_2_F);
    *exponent = ((int)bits >> 23) - (subnormal ? 24 : 0);
    return as_float((bits & 0x7fffff) + as_uint(M_SQRT1_2_F)) - 1.0f;
}

// Any logarithm of an x that is not positive and finite. For other x it gives `usual`.
KB_FUNCTION float kb_log_special(float x, float usual) {
    float special = x == 0.0f ? -INFINITY : x < 0.0f ? NAN : x;
    return x > 0.0f && x < INFINITY ? usual : special;
}

// ln(1 + f) for the f of kb_log_reduce.
KB_FUNCTION float kb_log_near_one(float f) {
    float p = ((-0.0763227195f * f + 0.127608553f) * f - 0.131606355f) * f + 0.142018825f;
    p = (((p * f - 0.166233271f) * f + 0.200012207f) * f - 0.250008225f) * f + 0.333333313f;
    return f * f * (p * f - 0.5f) + f;
}

KB_FUNCTION float kb_log(float x) {
    float exponent, f = kb_log_reduce(x, &exponent);
    return kb_log_special(x, exponent * 0.693359375f + (kb_log_near_one(f) - exponent * 2.12194440e-4f));
}

KB_FUNCTION float kb_log2(float x) {
    float exponent, f = kb_log_reduce(x, &exponent);
    return kb_log_special(x, kb_log_near_one(f) * M_LOG2E_F + exponent);
}

// log2(x) to 36 bits, since a power magnifies its error up to 150 times.
KB_FUNCTION double kb_wide_log2(float x) {
    float exponent;
    double f = kb_log_reduce(x, &exponent), s = f / (f + 2), z = s * s;
    double p = (0.3407403384 * z + 0.4116721154) * z + 0.5770835961;
    p = (p * z + 0.9617966733) * z + 2.885390081790149;
    return s * p + kb_log_special(x, exponent);
}

// 2^t, accurate enough that a result which a float can hold exactly comes out exactly.
KB_FUNCTION float kb_wide_exp2(double t) {
    t = kb_limit(t, -160, 160);
    double rounded = t + kb_rounder, r = t - (rounded - kb_rounder);
    double p = (0.0001535336182 * r + 0.001339887445) * r + 0.009618437358;
    p = ((p * r + 0.05550332471) * r + 0.2402264791) * r + 0.6931472029;
    return (p * r + 1) * as_double((as_ulong(rounded) + 1023) << 52);
}

KB_FUNCTION float kb_log10(float x) { return kb_wide_log2(x) * 0.3010299956639812; }

KB_FUNCTION float kb_exp10(float x) { return kb_wide_exp2(x * 3.321928094887362); }

KB_FUNCTION float kb_cbrt(float x) {
    return copysign(kb_wide_exp2(kb_wide_log2(fabs(x)) * 0.3333333333333333), x);
}

KB_FUNCTION float kb_powr(float x, float y) { return kb_wide_exp2(y * kb_wide_log2(x)); }

KB_FUNCTION float kb_pown(float x, int n) {
    float size = kb_wide_exp2(n * kb_wide_log2(fabs(x)));
    return n == 0 ? 1.0f : n == 2 ? x * x : n & 1 ? copysign(size, x) : size;
}

KB_FUNCTION float kb_pow(float x, float y) {
    // From 2^24 up, every float is an even number.
    float small = fabs(y) < 0x1p24f ? y : 0.0f;
    int whole = (int)small;
    float result = kb_powr(fabs(x), y);
    result = y == 0.0f || x == 1.0f || (x == -1.0f && fabs(y) == INFINITY) ? 1.0f : result;
    result = whole == small && (whole & 1) ? copysign(result, x) : result;
    result = whole != small && x < 0.0f && x > -INFINITY ? NAN : result;
    // When y is the literal 2, this leaves nothing but the product.
    return y == 2.0f ? x * x : result;
}

KB_FUNCTION float kb_atan2(float y, float x) {
    bool steep = fabs(y) > fabs(x);
    float rise = steep ? fabs(x) : fabs(y), run = steep ? fabs(y) : fabs(x);
    // Two zeros, or two infinities, have no quotient.
    float t = rise == run ? (run == 0.0f ? 0.0f : 1.0f) : rise / run, z = t * t;
    float p = ((0.0029206886f * z - 0.0163679142f) * z + 0.0432118364f) * z - 0.0755221248f;
    p = (((p * z + 0.106660038f) * z - 0.142110556f) * z + 0.199937731f) * z - 0.333331525f;
    float angle = t * z * p + t;
    angle = steep ? M_PI_2_F - angle : angle;
    return copysign(as_int(x) < 0 ? M_PI_F - angle : angle, y);
}

KB_FUNCTION float kb_atan(float x) { return kb_atan2(x, 1.0f); }

KB_FUNCTION float kb_asin(float x) { return kb_atan2(x, sqrt(fma(-x, x, 1.0f))); }

KB_FUNCTION float kb_acos(float x) { return kb_atan2(sqrt(fma(-x, x, 1.0f)), x); }

KB_FUNCTION float kb_hypot(float x, float y) {
    float size = sqrt((double)x * x + (double)y * y);
    return fabs(x) == INFINITY || fabs(y) == INFINITY ? INFINITY : size;
}

KB_FUNCTION float kb_rsqrt(float x) { return 1.0f / sqrt(x); }

KB_FUNCTION float kb_recip(float x) { return 1.0f / x; }

KB_FUNCTION float kb_divide(float x, float y) { return x / y; }
