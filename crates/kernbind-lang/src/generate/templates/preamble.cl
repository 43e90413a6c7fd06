#pragma OPENCL EXTENSION cl_khr_fp64 : enable //? DOUBLE
#pragma kernbind scalarize //? SCALARIZE
#pragma kernbind vectorize //? VECTORIZE
#define KB_FUNCTION static inline __attribute__((overloadable, always_inline))
#define KB_CPU $CPU
#define KB_PRECISION $PRECISION
#define __H_CPU__ 1 //? CPU
#define __H_GPU__ 1 //? !CPU
