/* A whole host for the card beside it: adds two lists of numbers with its built-in `vadd`.
 *
 *     cc host.c -lOpenCL -o host && kernbind board run board.toml -- ./host [COUNT]
 *
 * A COUNT above 1024 makes the card fail the launch, which the blocking read then reports.
 */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

#define LENGTH 1024

/* The platform has already said why on standard error. */
#define CHECK(statement)                                          \
    do {                                                          \
        statement;                                                \
        if (status != CL_SUCCESS) {                               \
            fprintf(stderr, "%s gave %d\n", #statement, status);  \
            return 1;                                             \
        }                                                         \
    } while (0)

int main(int argc, char **argv) {
    cl_uint count = argc > 1 ? (cl_uint)atoi(argv[1]) : LENGTH, numbers[LENGTH];
    for (cl_uint i = 0; i < LENGTH; i++) numbers[i] = i;

    cl_int status;
    cl_platform_id platform;
    cl_device_id device;
    cl_context context;
    cl_command_queue queue;
    cl_program program;
    cl_kernel kernel;
    CHECK(status = clGetPlatformIDs(1, &platform, NULL));
    CHECK(status = clGetDeviceIDs(platform, CL_DEVICE_TYPE_ACCELERATOR, 1, &device, NULL));
    CHECK(context = clCreateContext(NULL, 1, &device, NULL, NULL, &status));
    CHECK(queue = clCreateCommandQueue(context, device, 0, &status));
    /* A bitstream would go to clCreateProgramWithBinary instead. */
    CHECK(program = clCreateProgramWithBuiltInKernels(context, 1, &device, "vadd", &status));
    CHECK(kernel = clCreateKernel(program, "vadd", &status));

    /* Each buffer goes to a bank that its argument reaches. */
    cl_mem buffers[3];
    for (cl_uint i = 0; i < 3; i++) {
        CHECK(buffers[i] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof numbers, numbers, &status));
        CHECK(status = clSetKernelArg(kernel, i, sizeof(cl_mem), &buffers[i]));
    }
    CHECK(status = clSetKernelArg(kernel, 3, sizeof count, &count));
    CHECK(status = clEnqueueTask(queue, kernel, 0, NULL, NULL));
    CHECK(status = clEnqueueReadBuffer(queue, buffers[2], CL_TRUE, 0, sizeof numbers, numbers, 0, NULL, NULL));
    printf("1023 + 1023 = %u\n", numbers[LENGTH - 1]);

    for (cl_uint i = 0; i < 3; i++) clReleaseMemObject(buffers[i]);
    clReleaseKernel(kernel);
    clReleaseProgram(program);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    return 0;
}
