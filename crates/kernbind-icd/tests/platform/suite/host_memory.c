/* Host pointers and mappings, used as the specification says and as Xilinx's hosts do. */
#include "suite.h"

static void migrate(int device, cl_mem buffer, cl_mem_migration_flags flags) {
    OK(clEnqueueMigrateMemObjects(queues[device], 1, &buffer, flags, 0, NULL, NULL));
}

static void bring_back(cl_mem buffer) {
    migrate(0, buffer, CL_MIGRATE_MEM_OBJECT_HOST);
    OK(clFinish(queues[0]));
}

static cl_mem over(void *host, cl_mem_flags flags) {
    return MADE(clCreateBuffer(context, flags | CL_MEM_USE_HOST_PTR, BYTES, host, &status));
}

static void check_sum(const cl_uint *a, const cl_uint *b, const cl_uint *sum) {
    for (int i = 0; i < COUNT; i++) EQUAL(sum[i], a[i] + b[i]);
}

static void refilling_host_pointers_between_migrations(void) {
    static cl_uint a[COUNT], b[COUNT], sum[COUNT];
    cl_mem buffers[] = {over(a, CL_MEM_READ_ONLY), over(b, CL_MEM_READ_WRITE),
                        over(sum, CL_MEM_WRITE_ONLY)};
    for (int round = 0; round < 3; round++) {
        randomize(a, BYTES);
        randomize(b, BYTES);
        /* The first launch needs no migration. */
        if (round > 0) OK(clEnqueueMigrateMemObjects(queues[0], 2, buffers, 0, 0, NULL, NULL));
        OK(run_vadd(0, "vadd", buffers[0], buffers[1], buffers[2]));
        bring_back(buffers[2]);
        check_sum(a, b, sum);
    }
    RELEASE(buffers[0], buffers[1], buffers[2]);
}

static void migrating_keeps_whichever_side_changed(void) {
    static uint8_t host[BYTES], found[BYTES];
    for (int migrates_first = 0; migrates_first < 2; migrates_first++) {
        randomize(host, BYTES);
        cl_mem buffer = over(host, CL_MEM_READ_WRITE);
        if (migrates_first) migrate(0, buffer, 0);
        OK(run_invert(0, "invert", buffer, BYTES));
        for (int device = 0; device < 2; device++) {
            migrate(device, buffer, 0);
            OK(clEnqueueReadBuffer(queues[device], buffer, CL_TRUE, 0, BYTES, found, 0, NULL,
                                   NULL));
            CHECK(is_inverse(found, host, BYTES));
        }
        host[BYTES - 1]++;
        migrate(0, buffer, 0);
        CHECK(holds(buffer, host, BYTES));
        RELEASE(buffer);
    }
}

static void staying_mapped_throughout(void) {
    cl_mem buffers[3];
    cl_uint *mapped[3];
    for (int i = 0; i < 3; i++) {
        buffers[i] =
            MADE(clCreateBuffer(context, i ? 0 : CL_MEM_ALLOC_HOST_PTR, BYTES, NULL, &status));
        cl_map_flags flags = i < 2 ? CL_MAP_WRITE : CL_MAP_READ;
        mapped[i] = MADE(clEnqueueMapBuffer(queues[0], buffers[i], CL_TRUE, flags, 0, BYTES, 0,
                                            NULL, NULL, &status));
    }
    for (int round = 0; round < 3; round++) {
        randomize(mapped[0], BYTES);
        randomize(mapped[1], BYTES);
        if (round > 0) OK(clEnqueueMigrateMemObjects(queues[0], 2, buffers, 0, 0, NULL, NULL));
        OK(run_vadd(0, "vadd", buffers[0], buffers[1], buffers[2]));
        bring_back(buffers[2]);
        check_sum(mapped[0], mapped[1], mapped[2]);
    }
    for (int i = 0; i < 3; i++) {
        EQUAL(ASK(cl_uint, clGetMemObjectInfo, buffers[i], CL_MEM_MAP_COUNT), 1);
        OK(clEnqueueUnmapMemObject(queues[0], buffers[i], mapped[i], 0, NULL, NULL));
        EQUAL(ASK(cl_uint, clGetMemObjectInfo, buffers[i], CL_MEM_MAP_COUNT), 0);
        RELEASE(buffers[i]);
    }
    OK(clFinish(queues[0]));
}

static void a_sub_buffer_migrates_only_its_own_bytes(void) {
    enum { START = 1024, LENGTH = 333 };
    static uint8_t host[BYTES], before[BYTES];
    randomize(host, BYTES);
    memcpy(before, host, BYTES);
    cl_mem whole = over(host, 0), part = part_of(whole, START, LENGTH);
    CHECK(ASK(void *, clGetMemObjectInfo, part, CL_MEM_HOST_PTR) == host + START);
    OK(run_invert(0, "invert", whole, BYTES));
    bring_back(part);
    CHECK(is_inverse(host + START, before + START, LENGTH));
    CHECK(memcmp(host, before, START) == 0 && host[START + LENGTH] == before[START + LENGTH]);
    void *mapped = MADE(clEnqueueMapBuffer(queues[0], whole, CL_TRUE, CL_MAP_READ, 0, BYTES, 0,
                                           NULL, NULL, &status));
    CHECK(mapped == host && is_inverse(host, before, BYTES));
    RELEASE(whole, part);
}

static void a_buffer_bound_at_once_may_be_filled_later(void) {
    static uint8_t host[BYTES], before[BYTES];
    cl_kernel kernel = kernel_named("invert:{far}");
    cl_mem_ext_ptr_t extended = {0, host, kernel};
    cl_mem buffer = over(&extended, CL_MEM_EXT_PTR_XILINX);
    EQUAL(bank_of(buffer), 3);
    randomize(before, BYTES);
    memcpy(host, before, BYTES);
    OK(run_invert(0, "invert", buffer, BYTES));
    bring_back(buffer);
    CHECK(is_inverse(host, before, BYTES));
    OK(clReleaseKernel(kernel));
    RELEASE(buffer);
}

static bool maps_to_inverse_of(int device, cl_mem buffer, const uint8_t *bytes) {
    void *mapped = MADE(clEnqueueMapBuffer(queues[device], buffer, CL_TRUE, CL_MAP_READ, 0, BYTES,
                                           0, NULL, NULL, &status));
    bool found = is_inverse(mapped, bytes, BYTES);
    OK(clEnqueueUnmapMemObject(queues[device], buffer, mapped, 0, NULL, NULL));
    return found;
}

static void a_fetch_that_came_early_or_was_cancelled_does_not_count(void) {
    static uint8_t host[BYTES], before[BYTES];
    for (int cancels = 0; cancels < 2; cancels++) {
        randomize(before, BYTES);
        cl_mem buffer = over(memcpy(host, before, BYTES), 0);
        cl_event gate = MADE(clCreateUserEvent(context, &status));
        cl_kernel kernel = kernel_named("invert");
        OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
        OK(clEnqueueNDRangeKernel(queues[0], kernel, 1, NULL, &(size_t){BYTES}, &(size_t){1},
                                  !cancels, cancels ? NULL : &gate, NULL));
        if (cancels)
            OK(clEnqueueMigrateMemObjects(queues[0], 1, &buffer, CL_MIGRATE_MEM_OBJECT_HOST, 1,
                                          &gate, NULL));
        else CHECK(!maps_to_inverse_of(1, buffer, before));
        OK(clSetUserEventStatus(gate, -cancels));
        OK(clFinish(queues[0]));
        migrate(0, buffer, 0);
        CHECK(maps_to_inverse_of(0, buffer, before));
        OK(clReleaseKernel(kernel));
        OK(clReleaseEvent(gate));
        RELEASE(buffer);
    }
}

void test_host_memory(void) {
    a_fetch_that_came_early_or_was_cancelled_does_not_count();
    refilling_host_pointers_between_migrations();
    migrating_keeps_whichever_side_changed();
    staying_mapped_throughout();
    a_sub_buffer_migrates_only_its_own_bytes();
    a_buffer_bound_at_once_may_be_filled_later();
}
