/* Runs the named groups of tests, or all of them, on the board in this folder. */
#include "suite.h"

#include <pthread.h>
#include <stdio.h>

cl_platform_id platform;
cl_device_id devices[2];
cl_context context;
cl_command_queue queues[2];
cl_program program;
cl_bool has_compiler;
_Thread_local cl_int status;

static pthread_mutex_t message_lock = PTHREAD_MUTEX_INITIALIZER;
static char message[2048];

static void CL_CALLBACK remember(const char *text, const void *detail, size_t size, void *data) {
    (void)detail, (void)size;
    pthread_mutex_lock(&message_lock);
    snprintf(data, sizeof message, "%s", text);
    pthread_mutex_unlock(&message_lock);
}

bool was_told(const char *words) {
    pthread_mutex_lock(&message_lock);
    bool found = strstr(message, words);
    pthread_mutex_unlock(&message_lock);
    return found;
}

void check_equal(long long found, long long wanted, const char *text, const char *file, int line) {
    if (found == wanted) return;
    fprintf(stderr, "%s:%d: %s is %lld, not %lld\nlast message: %s\n", file, line, text, found,
            wanted, message);
    exit(1);
}

void check(bool holds, const char *text, const char *file, int line) {
    check_equal(holds, true, text, file, line);
}

void *check_made(void *object, const char *text, const char *file, int line) {
    check_equal(status, CL_SUCCESS, text, file, line);
    check(object, text, file, line);
    return object;
}

char *read_file(const char *path) {
    enum { LIMIT = 1 << 16 };
    FILE *file = fopen(path, "rb");
    char *text = calloc(1, LIMIT);
    CHECK(file && text && fread(text, 1, LIMIT - 1, file) > 0);
    fclose(file);
    return text;
}

void randomize(void *bytes, size_t size) {
    for (size_t i = 0; i < size; i++) ((unsigned char *)bytes)[i] = rand() >> 8;
}

cl_program program_for(cl_context owner) {
    if (!has_compiler)
        return MADE(clCreateProgramWithBuiltInKernels(owner, 2, devices, "vadd;invert", &status));
    char *source = read_file("kernels.cl");
    cl_program made =
        MADE(clCreateProgramWithSource(owner, 1, (const char **)&source, NULL, &status));
    free(source);
    OK(clBuildProgram(made, 0, NULL, NULL, NULL, NULL));
    return made;
}

cl_kernel kernel_named(const char *name) { return MADE(clCreateKernel(program, name, &status)); }

cl_mem buffer_in(int bank, const void *bytes, size_t size) {
    cl_mem_flags flags = bytes ? CL_MEM_COPY_HOST_PTR : 0;
    if (bank < 0) return MADE(clCreateBuffer(context, flags, size, (void *)bytes, &status));
    cl_mem_ext_ptr_t extended = {XCL_MEM_TOPOLOGY | bank, (void *)bytes, NULL};
    return MADE(clCreateBuffer(context, flags | CL_MEM_EXT_PTR_XILINX, size, &extended, &status));
}

cl_mem part_of(cl_mem parent, size_t offset, size_t size) {
    cl_buffer_region region = {offset, size};
    return MADE(clCreateSubBuffer(parent, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &status));
}

int bank_of(cl_mem buffer) { return ASK(cl_int, clGetMemObjectInfo, buffer, CL_MEM_BANK); }

bool holds(cl_mem buffer, const void *bytes, size_t size) {
    void *found = malloc(size);
    OK(clEnqueueReadBuffer(queues[0], buffer, CL_TRUE, 0, size, found, 0, NULL, NULL));
    bool same = memcmp(found, bytes, size) == 0;
    free(found);
    return same;
}

bool is_inverse(const void *these, const void *those, size_t size) {
    for (size_t i = 0; i < size; i++)
        if (((const uint8_t *)these)[i] + ((const uint8_t *)those)[i] != 255) return false;
    return true;
}

cl_int state_of(cl_event event) {
    return ASK(cl_int, clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS);
}

void release_buffers(cl_mem *buffers) {
    while (*buffers) OK(clReleaseMemObject(*buffers++));
}

cl_int run_vadd(int device, const char *name, cl_mem a, cl_mem b, cl_mem sum) {
    cl_kernel kernel = kernel_named(name);
    cl_mem buffers[] = {a, b, sum};
    for (int i = 0; i < 3; i++) OK(clSetKernelArg(kernel, i, sizeof(cl_mem), &buffers[i]));
    OK(clSetKernelArg(kernel, 3, sizeof(cl_uint), &(cl_uint){COUNT}));
    cl_int code = clEnqueueTask(queues[device], kernel, 0, NULL, NULL);
    OK(clReleaseKernel(kernel));
    return code ? code : clFinish(queues[device]);
}

cl_int run_invert(int device, const char *name, cl_mem pixels, size_t size) {
    cl_kernel kernel = kernel_named(name);
    OK(clSetKernelArg(kernel, 0, sizeof pixels, &pixels));
    cl_int code =
        clEnqueueNDRangeKernel(queues[device], kernel, 1, NULL, &size, &(size_t){1}, 0, NULL, NULL);
    OK(clReleaseKernel(kernel));
    return code ? code : clFinish(queues[device]);
}

static void open_platform(void) {
    char name[64];
    cl_uint count;
    OK(clGetPlatformIDs(1, &platform, &count));
    EQUAL(count, 1);
    OK(clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof name, name, NULL));
    CHECK(strcmp(name, "Xilinx") == 0);
    EQUAL(clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 2, devices, NULL), CL_DEVICE_NOT_FOUND);
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ACCELERATOR, 2, devices, &count));
    EQUAL(count, 2);
    EQUAL(ASK(cl_ulong, clGetDeviceInfo, devices[1], CL_DEVICE_GLOBAL_MEM_SIZE), 4 * BANK_SIZE);
    has_compiler = ASK(cl_bool, clGetDeviceInfo, devices[0], CL_DEVICE_COMPILER_AVAILABLE);
    context = MADE(clCreateContext(NULL, 2, devices, remember, message, &status));
    for (int i = 0; i < 2; i++)
        queues[i] = MADE(clCreateCommandQueueWithProperties(context, devices[i], NULL, &status));
    program = program_for(context);
}

int main(int count, char **names) {
    static const struct {
        const char *name;
        void (*run)(void);
    } groups[] = {
        {"arguments", test_arguments}, {"placement", test_placement},
        {"transfers", test_transfers}, {"host_memory", test_host_memory},
        {"events", test_events},       {"programs", test_programs},
        {"lifetimes", test_lifetimes}, {"threads", test_threads},
    };
    open_platform();
    for (size_t group = 0; group < sizeof groups / sizeof *groups; group++) {
        bool is_wanted = count == 1;
        for (int i = 1; i < count; i++) is_wanted |= strcmp(names[i], groups[group].name) == 0;
        if (!is_wanted) continue;
        groups[group].run();
        printf("%s: passed\n", groups[group].name);
        fflush(stdout);
    }
    OK(clReleaseContext(context));
    OK(clReleaseProgram(program));
    for (int i = 0; i < 2; i++) OK(clReleaseCommandQueue(queues[i]));
}
