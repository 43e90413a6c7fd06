/* The rules for each kind of kernel argument, and for ranges. */
#include "suite.h"

static void scalars_and_buffers(void) {
    cl_kernel kernel = kernel_named("vadd");
    cl_uint numbers[COUNT], wanted[COUNT] = {0}, count = 7;
    randomize(numbers, BYTES);
    cl_mem a = buffer_in(-1, numbers, BYTES), sum = buffer_in(-1, wanted, BYTES);

    EQUAL(clSetKernelArg(kernel, 4, sizeof count, &count), CL_INVALID_ARG_INDEX);
    EQUAL(clSetKernelArg(kernel, 3, sizeof(cl_ulong), &count), CL_INVALID_ARG_SIZE);
    CHECK(was_told("`count`") && was_told("4 bytes, not 8"));
    EQUAL(clSetKernelArg(kernel, 3, 0, &count), CL_INVALID_ARG_SIZE);
    EQUAL(clSetKernelArg(kernel, 3, sizeof count, NULL), CL_INVALID_ARG_VALUE);
    EQUAL(clSetKernelArg(kernel, 0, sizeof count, &a), CL_INVALID_ARG_SIZE);
    EQUAL(clSetKernelArg(kernel, 0, sizeof(cl_mem), &(void *){numbers}), CL_INVALID_MEM_OBJECT);
    EQUAL(clSetKernelArg(kernel, 0, sizeof(cl_mem), &queues[0]), CL_INVALID_MEM_OBJECT);

    OK(clSetKernelArg(kernel, 0, sizeof a, &a));
    OK(clSetKernelArg(kernel, 2, sizeof sum, &sum));
    OK(clSetKernelArg(kernel, 3, sizeof count, &count));
    EQUAL(clEnqueueTask(queues[0], kernel, 0, NULL, NULL), CL_INVALID_KERNEL_ARGS);
    CHECK(was_told("`b`") && was_told("not set"));
    OK(clSetKernelArg(kernel, 1, sizeof a, &a));

    /* The value is copied when it is set, and all arguments are when the launch is enqueued. */
    cl_event gate = MADE(clCreateUserEvent(context, &status));
    count = COUNT;
    OK(clEnqueueTask(queues[0], kernel, 1, &gate, NULL));
    OK(clSetKernelArg(kernel, 3, sizeof count, &count));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    for (int i = 0; i < 7; i++) wanted[i] = 2 * numbers[i];
    CHECK(holds(sum, wanted, BYTES));

    RELEASE(a, sum);
    EQUAL(clEnqueueTask(queues[0], kernel, 0, NULL, NULL), CL_INVALID_KERNEL_ARGS);
    CHECK(was_told("was released"));
    OK(clReleaseEvent(gate));
    OK(clReleaseKernel(kernel));
}

static cl_int launch(cl_kernel kernel, cl_uint dimensions, size_t offset, size_t size,
                     size_t group) {
    return clEnqueueNDRangeKernel(queues[0], kernel, dimensions, &offset, &size, &group, 0, NULL,
                                  NULL);
}

static void ranges(void) {
    uint8_t bytes[64];
    randomize(bytes, sizeof bytes);
    cl_mem pixels = buffer_in(-1, bytes, sizeof bytes);
    cl_kernel kernel = kernel_named("invert");
    OK(clSetKernelArg(kernel, 0, sizeof pixels, &pixels));
    EQUAL(launch(kernel, 0, 0, 8, 1), CL_INVALID_WORK_DIMENSION);
    EQUAL(launch(kernel, 4, 0, 8, 1), CL_INVALID_WORK_DIMENSION);
    EQUAL(launch(kernel, 1, 0, 0, 1), CL_INVALID_GLOBAL_WORK_SIZE);
    EQUAL(launch(kernel, 1, SIZE_MAX, 8, 1), CL_INVALID_GLOBAL_OFFSET);
    EQUAL(launch(kernel, 1, 0, 8, 3), CL_INVALID_WORK_GROUP_SIZE);
    EQUAL(launch(kernel, 1, 0, 8, 0), CL_INVALID_WORK_GROUP_SIZE);
    OK(launch(kernel, 1, 5, 11, 1));
    for (int i = 5; i < 16; i++) bytes[i] = 255 - bytes[i];
    CHECK(holds(pixels, bytes, sizeof bytes));
    OK(clReleaseKernel(kernel));
    RELEASE(pixels);
}

static void local_constant_null_and_structs(void) {
    enum { GROUP = 8, LOCAL_MEMORY = 16 << 10 };
    cl_kernel kernel = kernel_named("every_kind");
    cl_uint table[GROUP], wanted[GROUP];
    randomize(table, sizeof table);
    cl_mem out = buffer_in(-1, NULL, sizeof table), constants = buffer_in(-1, table, sizeof table);
    struct {
        cl_uchar small;
        cl_uint large;
    } fields = {0};
    fields.large = 4000;

    EQUAL(clSetKernelArg(kernel, 1, 1, &constants), CL_INVALID_ARG_SIZE);
    EQUAL(clSetKernelArg(kernel, 2, sizeof table, table), CL_INVALID_ARG_VALUE);
    EQUAL(clSetKernelArg(kernel, 2, 0, NULL), CL_INVALID_ARG_SIZE);
    EQUAL(clSetKernelArg(kernel, 2, LOCAL_MEMORY + 1, NULL), CL_INVALID_ARG_SIZE);
    OK(clSetKernelArg(kernel, 2, LOCAL_MEMORY, NULL));
    EQUAL(clSetKernelArg(kernel, 4, 3 * sizeof(cl_int), table), CL_INVALID_ARG_SIZE);
    EQUAL(clSetKernelArg(kernel, 5, sizeof fields - 1, &fields), CL_INVALID_ARG_SIZE);

    OK(clSetKernelArg(kernel, 0, sizeof out, &out));
    OK(clSetKernelArg(kernel, 1, sizeof constants, &constants));
    OK(clSetKernelArg(kernel, 2, sizeof table, NULL));
    OK(clSetKernelArg(kernel, 3, sizeof(cl_short), &(cl_short){-20}));
    OK(clSetKernelArg(kernel, 4, sizeof(cl_int3), &(cl_int3){{1, 2, 300}}));
    OK(clSetKernelArg(kernel, 5, sizeof fields, &fields));
    CHECK(ASK(cl_ulong, clGetKernelWorkGroupInfo, kernel, devices[0], CL_KERNEL_LOCAL_MEM_SIZE) >=
          sizeof table);

    /* Null can be said in two ways. */
    const cl_mem *optional[] = {NULL, &(cl_mem){NULL}, &constants};
    for (int way = 0; way < 3; way++) {
        OK(clSetKernelArg(kernel, 6, sizeof(cl_mem), optional[way]));
        OK(launch(kernel, 1, 0, GROUP, GROUP));
        for (int i = 0; i < GROUP; i++)
            wanted[i] = table[GROUP - 1 - i] + 4280 + (way == 2 ? table[0] : 0);
        CHECK(holds(out, wanted, sizeof wanted));
    }

    char text[32];
    OK(clGetKernelArgInfo(kernel, 4, CL_KERNEL_ARG_TYPE_NAME, sizeof text, text, NULL));
    CHECK(strcmp(text, "int3") == 0);
    EQUAL(ASK(cl_uint, clGetKernelArgInfo, kernel, 2, CL_KERNEL_ARG_ADDRESS_QUALIFIER),
          CL_KERNEL_ARG_ADDRESS_LOCAL);
    EQUAL(ASK(cl_bitfield, clGetKernelArgInfo, kernel, 0, CL_KERNEL_ARG_TYPE_QUALIFIER),
          CL_KERNEL_ARG_TYPE_RESTRICT);
    EQUAL(ASK(cl_bitfield, clGetKernelArgInfo, kernel, 6, CL_KERNEL_ARG_TYPE_QUALIFIER),
          CL_KERNEL_ARG_TYPE_CONST | CL_KERNEL_ARG_TYPE_VOLATILE);
    OK(clReleaseKernel(kernel));
    RELEASE(out, constants);
}

static void running_past_the_end_harms_no_neighbour(void) {
    cl_uint sevens[] = {7, 7, 7}, neighbours[3] = {1, 2, 3};
    cl_mem words = buffer_in(0, NULL, sizeof sevens),
           neighbour = buffer_in(0, neighbours, sizeof neighbours);
    OK(clEnqueueMigrateMemObjects(queues[0], 2, (cl_mem[]){words, neighbour}, 0, 0, NULL, NULL));
    cl_kernel kernel = kernel_named("overrun");
    OK(clSetKernelArg(kernel, 0, sizeof words, &words));
    OK(clSetKernelArg(kernel, 1, sizeof(cl_uint), &(cl_uint){4096 / 64}));
    OK(clEnqueueTask(queues[0], kernel, 0, NULL, NULL));
    CHECK(holds(words, sevens, sizeof sevens) && holds(neighbour, neighbours, sizeof neighbours));
    OK(clReleaseKernel(kernel));
    RELEASE(words, neighbour);
}

void test_arguments(void) {
    scalars_and_buffers();
    ranges();
    if (!has_compiler) return;
    local_constant_null_and_structs();
    running_past_the_end_harms_no_neighbour();
}
