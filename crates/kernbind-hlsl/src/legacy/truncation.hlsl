// FXC drops the last components of a vector or matrix that is too large for its place.
//
// The costs make overloads lose as little as they can: a shorter vector before a scalar, and an
// integer made a float before a float made an integer.

#define KB_SHORTEN(To, From, cost)                                                                     \
    extension To##3 { __implicit_conversion(cost) __init(From##4 v) { this = To##3(v.xyz); } }         \
    extension To##2 {                                                                                  \
        __implicit_conversion(2##cost) __init(From##4 v) { this = To##2(v.xy); }                       \
        __implicit_conversion(2##cost) __init(From##3 v) { this = To##2(v.xy); }                       \
    }                                                                                                  \
    extension To {                                                                                     \
        __implicit_conversion(6##cost) __init(From##4 v) { this = To(v.x); }                           \
        __implicit_conversion(6##cost) __init(From##3 v) { this = To(v.x); }                           \
        __implicit_conversion(6##cost) __init(From##2 v) { this = To(v.x); }                           \
    }

KB_SHORTEN(float, float, 1000)
KB_SHORTEN(int, int, 1000)
KB_SHORTEN(uint, uint, 1000)
KB_SHORTEN(uint, int, 1250)
KB_SHORTEN(int, uint, 1300)
KB_SHORTEN(float, int, 1400)
KB_SHORTEN(float, uint, 1400)
KB_SHORTEN(int, float, 3000)
KB_SHORTEN(uint, float, 3100)

extension float3x3 {
    __implicit_conversion(1000) __init(float4x4 m) { this = float3x3(m[0].xyz, m[1].xyz, m[2].xyz); }
}
