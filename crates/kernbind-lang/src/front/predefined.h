// The macros that OpenCL C 1.2 defines, the same on every device. Those that depend on the device or on the data are in
// facts.rs. One that stands for itself is a constant whose value only the device's compiler knows.

#define __STDC__ 1
#define __STDC_VERSION__ 199901L
#define __OPENCL_VERSION__ 120
#define __OPENCL_C_VERSION__ 120
#define CL_VERSION_1_0 100
#define CL_VERSION_1_1 110
#define CL_VERSION_1_2 120
#define CL_VERSION_2_0 200
#define CL_VERSION_3_0 300
#define __ENDIAN_LITTLE__ 1
#define __IMAGE_SUPPORT__ 1
#define __kernel_exec(size, type) __kernel
#define kernel_exec(size, type) __kernel
#define NULL ((void *)0)

// Text that asks gets its portable branch, so it means the same on every device.
#define __has_attribute(name) 0
#define __has_builtin(name) 0
#define __has_extension(name) 0
#define __has_feature(name) 0

// Houdini's noise table, which our noise does without.
#define _bound_theXNoise 0

#define CHAR_BIT 8
#define CHAR_MAX 127
#define CHAR_MIN (-128)
#define SCHAR_MAX 127
#define SCHAR_MIN (-128)
#define UCHAR_MAX 255
#define SHRT_MAX 32767
#define SHRT_MIN (-32768)
#define USHRT_MAX 65535
#define INT_MAX 2147483647
#define INT_MIN (-2147483647 - 1)
#define UINT_MAX 0xffffffffu
#define LONG_MAX 0x7fffffffffffffffL
#define LONG_MIN (-0x7fffffffffffffffL - 1)
#define ULONG_MAX 0xffffffffffffffffUL

#define FLT_DIG 6
#define FLT_MANT_DIG 24
#define FLT_MAX_10_EXP 38
#define FLT_MAX_EXP 128
#define FLT_MIN_10_EXP (-37)
#define FLT_MIN_EXP (-125)
#define FLT_RADIX 2
#define FLT_MAX 0x1.fffffep127f
#define FLT_MIN 0x1.0p-126f
#define FLT_EPSILON 0x1.0p-23f
#define MAXFLOAT 0x1.fffffep127f

#define DBL_DIG 15
#define DBL_MANT_DIG 53
#define DBL_MAX_10_EXP 308
#define DBL_MAX_EXP 1024
#define DBL_MIN_10_EXP (-307)
#define DBL_MIN_EXP (-1021)
#define DBL_RADIX 2
#define DBL_MAX 0x1.fffffffffffffp1023
#define DBL_MIN 0x1.0p-1022
#define DBL_EPSILON 0x1.0p-52

#define HALF_MAX 0x1.ffcp15h
#define HALF_MIN 0x1.0p-14h
#define HALF_EPSILON 0x1.0p-10h

#define INFINITY 0x1p999f
#define HUGE_VALF 0x1p999f
#define HUGE_VAL 0x1p1999
#define NAN NAN
#define FP_ILOGB0 FP_ILOGB0
#define FP_ILOGBNAN FP_ILOGBNAN
#define CLK_LOCAL_MEM_FENCE CLK_LOCAL_MEM_FENCE
#define CLK_GLOBAL_MEM_FENCE CLK_GLOBAL_MEM_FENCE
#define CLK_NORMALIZED_COORDS_TRUE CLK_NORMALIZED_COORDS_TRUE
#define CLK_NORMALIZED_COORDS_FALSE CLK_NORMALIZED_COORDS_FALSE
#define CLK_ADDRESS_NONE CLK_ADDRESS_NONE
#define CLK_ADDRESS_CLAMP CLK_ADDRESS_CLAMP
#define CLK_ADDRESS_CLAMP_TO_EDGE CLK_ADDRESS_CLAMP_TO_EDGE
#define CLK_ADDRESS_REPEAT CLK_ADDRESS_REPEAT
#define CLK_ADDRESS_MIRRORED_REPEAT CLK_ADDRESS_MIRRORED_REPEAT
#define CLK_FILTER_NEAREST CLK_FILTER_NEAREST
#define CLK_FILTER_LINEAR CLK_FILTER_LINEAR
#define CLK_R CLK_R
#define CLK_A CLK_A
#define CLK_RG CLK_RG
#define CLK_RA CLK_RA
#define CLK_RGB CLK_RGB
#define CLK_RGBA CLK_RGBA
#define CLK_BGRA CLK_BGRA
#define CLK_ARGB CLK_ARGB
#define CLK_INTENSITY CLK_INTENSITY
#define CLK_LUMINANCE CLK_LUMINANCE
#define CLK_Rx CLK_Rx
#define CLK_RGx CLK_RGx
#define CLK_RGBx CLK_RGBx
#define CLK_SNORM_INT8 CLK_SNORM_INT8
#define CLK_SNORM_INT16 CLK_SNORM_INT16
#define CLK_UNORM_INT8 CLK_UNORM_INT8
#define CLK_UNORM_INT16 CLK_UNORM_INT16
#define CLK_UNORM_SHORT_565 CLK_UNORM_SHORT_565
#define CLK_UNORM_SHORT_555 CLK_UNORM_SHORT_555
#define CLK_UNORM_INT_101010 CLK_UNORM_INT_101010
#define CLK_SIGNED_INT8 CLK_SIGNED_INT8
#define CLK_SIGNED_INT16 CLK_SIGNED_INT16
#define CLK_SIGNED_INT32 CLK_SIGNED_INT32
#define CLK_UNSIGNED_INT8 CLK_UNSIGNED_INT8
#define CLK_UNSIGNED_INT16 CLK_UNSIGNED_INT16
#define CLK_UNSIGNED_INT32 CLK_UNSIGNED_INT32
#define CLK_HALF_FLOAT CLK_HALF_FLOAT
#define CLK_FLOAT CLK_FLOAT

#define M_E 2.718281828459045
#define M_E_F 2.718281828459045f
#define M_LOG2E 1.4426950408889634
#define M_LOG2E_F 1.4426950408889634f
#define M_LOG10E 0.4342944819032518
#define M_LOG10E_F 0.4342944819032518f
#define M_LN2 0.6931471805599453
#define M_LN2_F 0.6931471805599453f
#define M_LN10 2.302585092994046
#define M_LN10_F 2.302585092994046f
#define M_PI 3.141592653589793
#define M_PI_F 3.141592653589793f
#define M_PI_2 1.5707963267948966
#define M_PI_2_F 1.5707963267948966f
#define M_PI_4 0.7853981633974483
#define M_PI_4_F 0.7853981633974483f
#define M_1_PI 0.3183098861837907
#define M_1_PI_F 0.3183098861837907f
#define M_2_PI 0.6366197723675814
#define M_2_PI_F 0.6366197723675814f
#define M_2_SQRTPI 1.1283791670955126
#define M_2_SQRTPI_F 1.1283791670955126f
#define M_SQRT2 1.4142135623730951
#define M_SQRT2_F 1.4142135623730951f
#define M_SQRT1_2 0.7071067811865476
#define M_SQRT1_2_F 0.7071067811865476f
