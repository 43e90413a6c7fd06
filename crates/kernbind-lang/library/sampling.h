// What every interpolation shares: of images, bindings and tables.

// The whole number that `position` misses only by the rounding of having been scaled to `size`, or else `position`.
// A sample at a centre must give its neighbours no weight at all.
KB_FUNCTION float kb_snap(float position, float size) {
    const float whole = rint(position);
    return fabs(position - whole) <= size * 0x1.8p-23f ? whole : position;
}

// `mixed`, the blend of `a` and `b` by `t`, unless one has no weight: 0 times NaN or infinity is not 0.
// All are values by now, so these are selects.
#define kb_unless_weightless(mixed, a, b, t) ((t) == 0 ? (a) : (t) == 1 ? (b) : (mixed))
