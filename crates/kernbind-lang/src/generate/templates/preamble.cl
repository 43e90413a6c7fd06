#pragma OPENCL EXTENSION cl_khr_fp64 : enable //? DOUBLE
$EXTENSIONS
#pragma kernbind cache //? POCL
#define KB_FUNCTION static inline __attribute__((overloadable, always_inline))
#define KB_CPU $CPU
