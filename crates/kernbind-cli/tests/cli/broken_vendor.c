/* An OpenCL library that goes wrong in the way that the variable FAULT names. */

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl_icd.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

static int fault_is(const char *name) { return strcmp(getenv("FAULT"), name) == 0; }

/* Its one platform has no function at all. */
static cl_icd_dispatch functions;
static cl_icd_dispatch *platform = &functions;

static cl_int list_platforms(cl_uint room, cl_platform_id *platforms, cl_uint *count) {
    if (fault_is("crash")) raise(SIGSEGV);
    if (fault_is("abort")) abort();
    if (fault_is("error")) return CL_INVALID_VALUE;
    if (count) *count = fault_is("countless") ? CL_UINT_MAX : 1;
    if (room > 0) platforms[0] = (cl_platform_id)&platform;
    return CL_SUCCESS;
}

void *clGetExtensionFunctionAddress(const char *name) {
    (void)name;
    return fault_is("no entry") ? NULL : (void *)list_platforms;
}
