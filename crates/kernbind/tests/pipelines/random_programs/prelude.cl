// What all the random programs in a source share: a hash of their state, and fixed macros.

typedef struct { uint first, second; } Pair;

ulong fold(ulong state, ulong x) { return (state ^ x) * 0x100000001b3ul + (state >> 29); }
ulong fold2(ulong state, ulong2 x) { return fold(state, x.x * 0x9e3779b97f4a7c15ul + x.y); }
ulong fold3(ulong state, ulong3 x) { return fold(fold2(state, x.xy), x.z); }
ulong fold4(ulong state, ulong4 x) { return fold2(state, x.lo * 0x632be5abul + x.hi); }
ulong fold8(ulong state, ulong8 x) { return fold4(state, x.lo * 0x85157af5ul + x.hi); }
ulong fold16(ulong state, ulong16 x) { return fold8(state, x.lo * 0x2545f491ul + x.hi); }

#define PASTE(left, right) left ## right
#define JOIN(left, right) PASTE(left, right)
#define CALL(function, ...) function(__VA_ARGS__)
#define FIRST(first, ...) first
#define SECOND(first, ...) FIRST(__VA_ARGS__, first)
#define NOTHING
#define FOLD(...) state = fold(state, (__VA_ARGS__))
#define ASSIGN(target, value) \
    do {                      \
        target = (value);     \
    } while (0)
