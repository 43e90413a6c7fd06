/* An OpenCL host, as one is written for an FPGA card: it puts a logo on 1080p frames with each of
 * three kernels, checks them against plain C, and times them. Nothing in it is particular to
 * kernbind.
 *
 *     cc -O2 host.c -lOpenCL -lm -o host
 *     kernbind board run board.toml --stats -- ./host watermark.cl [SECONDS [RESULT.y4m]]
 */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    WIDTH = 1920,
    HEIGHT = 1080,
    ROW = WIDTH * 3,
    FRAME = ROW * HEIGHT,
    LOGO_X = 1499,
    LOGO_Y = 61,
    LOGO_SIDE = 360,
    /* The box of whole 512-bit words around the logo. */
    WORD = 64,
    BOX_LEFT = LOGO_X * 3 / WORD,
    BOX_WORDS = ((LOGO_X + LOGO_SIDE) * 3 + WORD - 1) / WORD - BOX_LEFT,
    BOX = BOX_WORDS * WORD * LOGO_SIDE,
};

static _Alignas(4096) unsigned char input[FRAME], output[FRAME], logo[BOX], mask[BOX];
static unsigned char wanted[FRAME];

static void check(cl_int status, const char *what) {
    if (status == CL_SUCCESS) return;
    fprintf(stderr, "%s failed with OpenCL error %d\n", what, status);
    exit(1);
}

#define CHECK(call) check(call, #call)

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

static size_t in_box(int x, int y) {
    return y * BOX_WORDS * WORD + (LOGO_X + x) * 3 - BOX_LEFT * WORD;
}

/* A ring of colours, with soft edges. */
static void draw_logo(void) {
    for (int y = 0; y < LOGO_SIDE; y++)
        for (int x = 0; x < LOGO_SIDE; x++) {
            double u = 2.0 * x / LOGO_SIDE - 1, v = 2.0 * y / LOGO_SIDE - 1;
            double cover = fmin(fmax((0.25 - fabs(hypot(u, v) - 0.75)) * 12, 0), 1);
            memcpy(logo + in_box(x, y), (unsigned char[]){190, 128 + 90 * u, 128 + 90 * v}, 3);
            memset(mask + in_box(x, y), 255 * cover, 3);
        }
}

/* Draws a new frame, and works out what a kernel should make of it. */
static void draw_frame(int number) {
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++) {
            unsigned char pixel[] = {16 + ((x + 7 * number) ^ y) % 128, 100 + x / 32, 110 + y / 32};
            memcpy(input + y * ROW + x * 3, pixel, 3);
        }
    memcpy(wanted, input, FRAME);
    for (int y = 0; y < LOGO_SIDE; y++)
        for (int byte = 0; byte < LOGO_SIDE * 3; byte++) {
            unsigned char *value = wanted + (LOGO_Y + y) * ROW + LOGO_X * 3 + byte;
            size_t at = in_box(0, y) + byte;
            *value = lround(*value + (logo[at] - *value) * (mask[at] / 255.0));
        }
}

static void save_frame(const char *path) {
    FILE *file = fopen(path, "wb");
    if (!file) perror(path), exit(1);
    fprintf(file, "YUV4MPEG2 W%d H%d F25:1 Ip C444\nFRAME\n", WIDTH, HEIGHT);
    for (int plane = 0; plane < 3; plane++)
        for (int byte = plane; byte < FRAME; byte += 3) putc(output[byte], file);
    if (ferror(file) | fclose(file)) perror(path), exit(1);
}

static cl_device_id find_accelerator(void) {
    cl_platform_id platforms[16];
    cl_uint count = 0;
    cl_device_id device;
    clGetPlatformIDs(16, platforms, &count);
    for (cl_uint i = 0; i < count && i < 16; i++)
        if (clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ACCELERATOR, 1, &device, NULL) ==
            CL_SUCCESS)
            return device;
    fprintf(stderr, "there is no accelerator; run this with `kernbind board run board.toml --`\n");
    exit(1);
}

static cl_program build(cl_context context, cl_device_id device, const char *path) {
    static char source[1 << 16];
    FILE *file = fopen(path, "rb");
    if (!file) perror(path), exit(1);
    size_t length = fread(source, 1, sizeof source - 1, file);
    fclose(file);

    cl_ulong local_memory;
    CHECK(clGetDeviceInfo(device, CL_DEVICE_LOCAL_MEM_SIZE, sizeof local_memory, &local_memory,
                          NULL));
    if (local_memory < ROW) fprintf(stderr, "a row needs %d bytes of local memory\n", ROW), exit(1);
    char options[96];
    snprintf(options, sizeof options, "-DWIDTH=%d -DHEIGHT=%d -DBLOCK_ROWS=%d", WIDTH, HEIGHT,
             (int)(local_memory / ROW));

    cl_int status;
    cl_program program =
        clCreateProgramWithSource(context, 1, &(const char *){source}, &length, &status);
    check(status, "clCreateProgramWithSource");
    CHECK(clBuildProgram(program, 1, &device, options, NULL, NULL));
    return program;
}

/* Sends the frame, runs the kernel and brings the result back. Returns the kernel's own seconds. */
static double process(cl_command_queue queue, cl_kernel kernel, const cl_mem buffers[2]) {
    cl_event task;
    CHECK(clEnqueueMigrateMemObjects(queue, 1, &buffers[0], 0, 0, NULL, NULL));
    CHECK(clEnqueueTask(queue, kernel, 0, NULL, &task));
    CHECK(clEnqueueMigrateMemObjects(queue, 1, &buffers[1], CL_MIGRATE_MEM_OBJECT_HOST, 0, NULL,
                                     NULL));
    CHECK(clFinish(queue));
    cl_ulong start, end;
    CHECK(clGetEventProfilingInfo(task, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL));
    CHECK(clGetEventProfilingInfo(task, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL));
    CHECK(clReleaseEvent(task));
    return (end - start) * 1e-9;
}

static bool try_kernel(cl_command_queue queue, cl_program program, const char *name,
                       const cl_mem buffers[4], double seconds) {
    cl_int status;
    cl_kernel kernel = clCreateKernel(program, name, &status);
    check(status, "clCreateKernel");
    for (int i = 0; i < 4; i++) CHECK(clSetKernelArg(kernel, i, sizeof(cl_mem), &buffers[i]));
    cl_uint4 box = {{BOX_LEFT, BOX_WORDS, LOGO_Y, LOGO_SIDE}};
    CHECK(clSetKernelArg(kernel, 4, sizeof box, &box));

    /* Two different frames, so that what the last kernel left behind cannot pass for a result. */
    bool agrees = true;
    for (int number = 0; number < 2; number++) {
        draw_frame(number);
        process(queue, kernel, buffers);
        agrees &= memcmp(output, wanted, FRAME) == 0;
    }
    int frames = 0;
    double start = now(), in_kernel = 0;
    do {
        in_kernel += process(queue, kernel, buffers);
        frames++;
    } while (now() - start < seconds);
    printf("%-10s%14.1f%16.1f  %s\n", name, frames / in_kernel, frames / (now() - start),
           agrees ? "exact" : "WRONG");
    CHECK(clReleaseKernel(kernel));
    return agrees;
}

int main(int count, char **arguments) {
    if (count < 2)
        return fprintf(stderr, "usage: %s KERNELS.cl [SECONDS [RESULT.y4m]]\n", arguments[0]), 2;
    cl_int status;
    cl_device_id device = find_accelerator();
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "clCreateContext");
    cl_command_queue queue =
        clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, &status);
    check(status, "clCreateCommandQueue");
    cl_program program = build(context, device, arguments[1]);

    /* No bank is named here: each buffer goes where the board's wiring lets its argument reach. */
    draw_logo();
    unsigned char *memory[] = {input, output, logo, mask};
    cl_mem buffers[4];
    for (int i = 0; i < 4; i++) {
        cl_mem_flags access = memory[i] == output ? CL_MEM_WRITE_ONLY : CL_MEM_READ_ONLY;
        buffers[i] = clCreateBuffer(context, access | CL_MEM_USE_HOST_PTR, i < 2 ? FRAME : BOX,
                                    memory[i], &status);
        check(status, "clCreateBuffer");
    }

    char version[512];
    CHECK(clGetDeviceInfo(device, CL_DEVICE_OPENCL_C_VERSION, sizeof version, version, NULL));
    printf("%s\nFrames a second. An emulated board's speed says nothing about a card's.\n",
           version);
    printf("%-10s%14s%16s  %s\n", "kernel", "kernel alone", "with transfers", "result");
    const char *names[] = {"by_pixel", "by_word", "by_block"};
    bool all_agree = true;
    for (int i = 0; i < 3; i++)
        all_agree &=
            try_kernel(queue, program, names[i], buffers, count > 2 ? atof(arguments[2]) : 1);
    if (all_agree) puts("All three agree with plain C, byte for byte.");
    if (count > 3) save_frame(arguments[3]);

    for (int i = 0; i < 4; i++) CHECK(clReleaseMemObject(buffers[i]));
    CHECK(clReleaseProgram(program));
    CHECK(clReleaseCommandQueue(queue));
    CHECK(clReleaseContext(context));
    return !all_agree;
}
