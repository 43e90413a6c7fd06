/* An OpenCL library that goes wrong in the way that the variable FAULT names. */

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl_icd.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

static int fault_is(const char *name) { return strcmp(getenv("FAULT"), name) == 0; }

/* Its one platform has no function at all, or a GPU that cannot be used. */
static cl_icd_dispatch functions;
static cl_icd_dispatch *platform = &functions;

static cl_int name_platform(cl_platform_id id, cl_platform_info name, size_t room, void *text, size_t *size) {
    if (size) *size = sizeof "mock";
    if (text) strcpy(text, "mock");
    return CL_SUCCESS;
}

static cl_int list_devices(cl_platform_id id, cl_device_type type, cl_uint room, cl_device_id *devices, cl_uint *count) {
    if (count) *count = 1;
    if (room > 0) devices[0] = (cl_device_id)&platform;
    return CL_SUCCESS;
}

static cl_int describe_device(cl_device_id id, cl_device_info name, size_t room, void *value, size_t *size) {
    if (size) *size = 16;
    if (!value) return CL_SUCCESS;
    memset(value, 0, room);
    if (name == CL_DEVICE_COMPILER_AVAILABLE) *(cl_bool *)value = !fault_is("no compiler");
    if (name == CL_DEVICE_OPENCL_C_VERSION) strcpy(value, fault_is("old language") ? "OpenCL C 1.1 " : "OpenCL C 1.2 ");
    if (name == CL_DEVICE_TYPE) *(cl_device_type *)value = CL_DEVICE_TYPE_GPU;
    if (name == CL_DEVICE_PLATFORM) *(void **)value = &platform;
    return CL_SUCCESS;
}

static cl_int list_platforms(cl_uint room, cl_platform_id *platforms, cl_uint *count) {
    if (fault_is("crash")) raise(SIGSEGV);
    if (fault_is("abort")) abort();
    if (fault_is("error")) return CL_INVALID_VALUE;
    if (fault_is("no context") || fault_is("no compiler") || fault_is("old language")) {
        functions.clGetPlatformInfo = name_platform;
        functions.clGetDeviceIDs = list_devices;
        functions.clGetDeviceInfo = describe_device;
    }
    if (count) *count = fault_is("countless") ? CL_UINT_MAX : 1;
    if (room > 0) platforms[0] = (cl_platform_id)&platform;
    return CL_SUCCESS;
}

void *clGetExtensionFunctionAddress(const char *name) {
    (void)name;
    return fault_is("no entry") ? NULL : (void *)list_platforms;
}
