// What explicit vectors are written with. Clang's own forms become single instructions on any CPU's compiler.

#define kb_convert __builtin_convertvector

#define kb_pick(all, ...) __builtin_shufflevector(all, all, __VA_ARGS__)

#define kb_prefetch(address) __builtin_prefetch((const char *)(size_t)(address), 0, 2)

#define kb_least(a, b) ((a) < (b) ? (a) : (b))

$LONGTYPES

// Whether a lane of `mask` is set.
KB_FUNCTION bool kb_any(int$LANES mask) {
    return __builtin_reduce_or(mask < 0);
}

KB_FUNCTION float$LANES kb_from_half(ushort$LANES bits) { return vload_half$LANES(0, (const half *)&bits); }
KB_FUNCTION ushort$LANES kb_to_half(float$LANES value) {
    ushort$LANES bits;
    vstore_half$LANES(value, 0, (half *)&bits);
    return bits;
}

#define kb_fabs __builtin_elementwise_abs
#define kb_floor __builtin_elementwise_floor
#define kb_ceil __builtin_elementwise_ceil
#define kb_trunc __builtin_elementwise_trunc
#define kb_rint __builtin_elementwise_roundeven
#define kb_fmin __builtin_elementwise_min
#define kb_fmax __builtin_elementwise_max

$EXTREMES

KB_FUNCTION float$LANES kb_sqrt(float$LANES a) { return (float$LANES)($ROOTS); }
KB_FUNCTION double$LANES kb_sqrt(double$LANES a) { return (double$LANES)($ROOTS); }
