// The widest vectors of an x86 CPU with AVX2 or AVX-512. A mask's lanes are 0 or -1.
#include <immintrin.h>
#include <string.h>

#ifdef __AVX512F__
#define LANES 16
#define NATIVE(name) _mm512_##name
#else
#define LANES 8
#define NATIVE(name) _mm256_##name
#endif

// A loop that ends early works on this many vectors side by side, to hide latency.
#define WAYS 4
#define EACH_WAY _Pragma("GCC unroll 4") for (int way = 0; way < WAYS; way++)

typedef float floats __attribute__((vector_size(4 * LANES)));
typedef int ints __attribute__((vector_size(4 * LANES)));
typedef unsigned uints __attribute__((vector_size(4 * LANES)));

static inline floats splat(float value) { return NATIVE(set1_ps)(value); }
static inline floats lesser(floats a, floats b) { return NATIVE(min_ps)(a, b); }
static inline floats greater(floats a, floats b) { return NATIVE(max_ps)(a, b); }
static inline floats root(floats a) { return NATIVE(sqrt_ps)(a); }
static inline floats load(const float *from) { return NATIVE(loadu_ps)(from); }
static inline floats where(ints mask, floats a) { return (floats)(mask & (ints)a); }

static inline int any(ints mask) {
#ifdef __AVX512F__
    return _mm512_test_epi32_mask((__m512i)mask, (__m512i)mask) != 0;
#else
    return _mm256_movemask_ps((__m256)mask) != 0;
#endif
}

// Stores the lanes that fit before the row's end.
static inline void store(void *row, int x, int width, floats value) {
    if (x + LANES <= width) NATIVE(storeu_ps)((float *)row + x, value);
    else if (x < width) memcpy((float *)row + x, &value, 4 * (width - x));
}

// `@P.x` of the pixels from `x` on.
static inline floats image_x(int x, int width, int height) {
    floats lane;
    for (int i = 0; i < LANES; i++) lane[i] = i;
    return (2 * lane + (float)(2 * x + 1 - width)) / (float)(width > height ? width : height);
}

// `@P.y` of a row, counted from the top.
static inline float image_y(int row, int width, int height) {
    return (float)(height - 2 * row - 1) / (width > height ? width : height);
}
