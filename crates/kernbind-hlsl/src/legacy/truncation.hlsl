// FXC drops the last components of a vector or matrix that is too large for its place.
//
// The costs make overloads lose as little as they can: a shorter vector before a scalar, and an
// integer made a float before a float made an integer.

#define KB_SHORTEN(To, From, three, two, one)                                                     \
    extension To##3 { __implicit_conversion(three) __init(From##4 v) { this = To##3(v.xyz); } }   \
    extension To##2 {                                                                             \
        __implicit_conversion(two) __init(From##4 v) { this = To##2(v.xy); }                      \
        __implicit_conversion(two) __init(From##3 v) { this = To##2(v.xy); }                      \
    }                                                                                             \
    extension To {                                                                                \
        __implicit_conversion(one) __init(From##4 v) { this = To(v.x); }                          \
        __implicit_conversion(one) __init(From##3 v) { this = To(v.x); }                          \
        __implicit_conversion(one) __init(From##2 v) { this = To(v.x); }                          \
    }

KB_SHORTEN(float, float, 1000, 6000, 21000)
KB_SHORTEN(int, int, 1000, 6000, 21000)
KB_SHORTEN(uint, uint, 1000, 6000, 21000)
KB_SHORTEN(uint, int, 1250, 6250, 21250)
KB_SHORTEN(int, uint, 1300, 6300, 21300)
KB_SHORTEN(float, int, 1400, 6400, 21400)
KB_SHORTEN(float, uint, 1400, 6400, 21400)
KB_SHORTEN(int, float, 3000, 8000, 23000)
KB_SHORTEN(uint, float, 3100, 8100, 23100)

// An operator works on as many components as its shorter operand has.
#define KB_OPERATOR(T, op, size, long, part)                                                      \
    T##size operator op(T##long a, T##size b) { return a.part op b; }                             \
    T##size operator op(T##size a, T##long b) { return a op b.part; }                             \
    T##size operator op##=(inout T##size a, T##long b) { return a op##= b.part; }

#define KB_SIZES(T, op)                                                                           \
    KB_OPERATOR(T, op, 3, 4, xyz) KB_OPERATOR(T, op, 2, 4, xy) KB_OPERATOR(T, op, 2, 3, xy)

#define KB_OPERATORS(T) KB_SIZES(T, +) KB_SIZES(T, -) KB_SIZES(T, *) KB_SIZES(T, /)

KB_OPERATORS(float)
KB_OPERATORS(int)
KB_OPERATORS(uint)

float dot(float4 a, float3 b) { return dot(a.xyz, b); }
float dot(float3 a, float4 b) { return dot(a, b.xyz); }

// An index may be a vector, or a float.
#define KB_INDEX(Index)                                                                           \
    extension<T> RWStructuredBuffer<T> {                                                          \
        __subscript(Index index) -> T {                                                           \
            get { return this[uint(index.x)]; }                                                   \
            [nonmutating] set { this[uint(index.x)] = newValue; }                                 \
        }                                                                                         \
    }

KB_INDEX(uint3)
KB_INDEX(uint2)
KB_INDEX(float)

extension float3x3 {
    __implicit_conversion(1000) __init(float4x4 m) { this = float3x3(m[0].xyz, m[1].xyz, m[2].xyz); }
}
