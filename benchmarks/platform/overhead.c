/* What the platform costs: the same calls on an emulated board and on the device beneath it, taking
 * turns in one process. `run` builds this and makes both platforms visible to it.
 */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { LARGE = 64 << 20, SMALL = 256, LAUNCHES = 2000, ROUNDS = 41 };

#define CHECK(call)                                                  \
    do {                                                             \
        cl_int code = (call);                                        \
        if (code) fprintf(stderr, "%s: %d\n", #call, code), exit(1); \
    } while (0)

typedef struct {
    cl_command_queue queue;
    cl_kernel kernel;
    cl_mem small[3], large;
} side;

static char *host;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

static cl_device_id find(cl_device_type type) {
    cl_platform_id platforms[16];
    cl_uint count;
    cl_device_id device;
    CHECK(clGetPlatformIDs(16, platforms, &count));
    for (cl_uint i = 0; i < count && i < 16; i++)
        if (clGetDeviceIDs(platforms[i], type, 1, &device, NULL) == CL_SUCCESS) return device;
    fprintf(stderr, "there is no device of type %d\n", (int)type);
    exit(1);
}

static void launch(const side *on, cl_event *event) {
    for (int i = 0; i < 3; i++) CHECK(clSetKernelArg(on->kernel, i, sizeof(cl_mem), &on->small[i]));
    CHECK(clSetKernelArg(on->kernel, 3, sizeof(float), &(float){2}));
    size_t size = SMALL / sizeof(float);
    CHECK(clEnqueueNDRangeKernel(on->queue, on->kernel, 1, NULL, &size, &size, 0, NULL, event));
}

static side open_side(cl_device_id device) {
    const char *source = "kernel void add(global const float *a, global const float *b, global "
                         "float *sum, float k) {"
                         "    size_t i = get_global_id(0); sum[i] = k * a[i] + b[i]; }";
    /* A call that fails here gives null, which the next checked call refuses. */
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    CHECK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    side made = {
        .queue = clCreateCommandQueue(context, device, 0, NULL),
        .kernel = clCreateKernel(program, "add", NULL),
        .large = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, LARGE, host, NULL),
    };
    /* A launch puts the large buffer in a bank, so that transfers reach the device. */
    for (int i = 0; i < 3; i++) made.small[i] = made.large;
    launch(&made, NULL);
    for (int i = 0; i < 3; i++)
        made.small[i] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, SMALL, host, NULL);
    launch(&made, NULL);
    CHECK(clFinish(made.queue));
    return made;
}

static void launch_many(const side *on) {
    for (int i = 0; i < LAUNCHES; i++) launch(on, NULL);
}

static void launch_and_wait(const side *on) {
    for (int i = 0; i < LAUNCHES; i++) {
        cl_event event;
        launch(on, &event);
        CHECK(clWaitForEvents(1, &event));
        CHECK(clReleaseEvent(event));
    }
}

static void launch_and_finish(const side *on) {
    for (int i = 0; i < LAUNCHES; i++) {
        launch(on, NULL);
        CHECK(clFinish(on->queue));
    }
}

static void write_large(const side *on) {
    CHECK(clEnqueueWriteBuffer(on->queue, on->large, CL_TRUE, 0, LARGE, host, 0, NULL, NULL));
}

static void read_large(const side *on) {
    CHECK(clEnqueueReadBuffer(on->queue, on->large, CL_TRUE, 0, LARGE, host, 0, NULL, NULL));
}

static int by_value(const void *one, const void *other) {
    double difference = *(const double *)one - *(const double *)other;
    return (difference > 0) - (difference < 0);
}

static void compare(const char *name, void (*work)(const side *), const side sides[2],
                    bool is_transfer) {
    double seconds[2][ROUNDS];
    for (int round = 0; round < ROUNDS; round++)
        for (int turn = 0; turn < 2; turn++) {
            int which = (round + turn) % 2;
            double start = now();
            work(&sides[which]);
            CHECK(clFinish(sides[which].queue));
            seconds[which][round] = now() - start;
        }
    for (int which = 0; which < 2; which++) qsort(seconds[which], ROUNDS, sizeof(double), by_value);
    double direct = seconds[0][ROUNDS / 2], board = seconds[1][ROUNDS / 2], each = 1e6 / LAUNCHES;
    if (is_transfer)
        printf("%-28s%7.2f GB/s%7.2f GB/s%9.0f %%\n", name, LARGE / direct / 1e9,
               LARGE / board / 1e9, 100 * direct / board);
    else
        printf("%-28s%9.2f µs%9.2f µs%+8.2f µs\n", name, direct * each, board * each,
               (board - direct) * each);
}

int main(int count, char **arguments) {
    bool on_gpu = count > 1 && strcmp(arguments[1], "gpu") == 0;
    if (!(host = calloc(1, LARGE))) return 1;
    cl_device_id beneath = find(on_gpu ? CL_DEVICE_TYPE_GPU : CL_DEVICE_TYPE_CPU);
    side sides[] = {open_side(beneath), open_side(find(CL_DEVICE_TYPE_ACCELERATOR))};
    char name[256];
    CHECK(clGetDeviceInfo(beneath, CL_DEVICE_NAME, sizeof name, name, NULL));
    printf("%s, medians of %d rounds\n%-28s%12s%12s\n", name, ROUNDS, "", "direct", "board");
    compare("launch, many in a row", launch_many, sides, false);
    compare("launch and clWaitForEvents", launch_and_wait, sides, false);
    compare("launch and clFinish", launch_and_finish, sides, false);
    compare("write 64 MiB", write_large, sides, true);
    compare("read 64 MiB", read_large, sides, true);
}
