/* Which bank a buffer gets. board.toml has the wiring that these tests rely on. */
#include "suite.h"

static cl_uint first[COUNT], second[COUNT], total[COUNT];

static void connectivity_decides_and_buffers_follow(void) {
    cl_mem a = buffer_in(-1, NULL, BYTES), b = buffer_in(-1, second, BYTES),
           sum = buffer_in(-1, NULL, BYTES);
    OK(clEnqueueWriteBuffer(queues[0], a, CL_TRUE, 0, BYTES, first, 0, NULL, NULL));
    EQUAL(bank_of(a), -1);
    OK(run_vadd(0, "vadd:{apart}", a, b, sum));
    CHECK(bank_of(a) == 0 && bank_of(b) == 1 && bank_of(sum) == 2);
    CHECK(holds(sum, total, BYTES));

    /* They stay where they are if that will do, and else move with their contents. */
    OK(run_vadd(0, "vadd:{wide}", a, b, sum));
    CHECK(bank_of(a) == 0 && bank_of(b) == 1 && bank_of(sum) == 2);
    OK(run_vadd(0, "vadd:{apart}", b, a, sum));
    CHECK(bank_of(a) == 1 && bank_of(b) == 0);
    CHECK(holds(a, first, BYTES) && holds(b, second, BYTES));

    OK(run_invert(1, "invert", sum, BYTES));
    OK(run_invert(0, "invert:{near}", sum, BYTES));
    CHECK(bank_of(sum) == 0 && holds(sum, total, BYTES));
    RELEASE(a, b, sum);
}

static void the_highest_bank_wins_unless_spreading(void) {
    for (int device = 0; device < 2; device++) {
        cl_mem a = buffer_in(-1, first, BYTES), b = buffer_in(-1, second, BYTES),
               sum = buffer_in(-1, NULL, BYTES);
        OK(run_vadd(device, device ? "vadd" : "vadd:{wide}", a, b, sum));
        if (device == 0) CHECK(bank_of(a) == 2 && bank_of(b) == 3 && bank_of(sum) == 3);
        else CHECK(bank_of(a) == 3 && bank_of(b) == 2 && bank_of(sum) == 1);
        CHECK(holds(sum, total, BYTES));
        RELEASE(a, b, sum);
    }
}

static void one_buffer_for_two_arguments_needs_a_common_bank(void) {
    cl_mem both = buffer_in(-1, first, BYTES), sum = buffer_in(-1, NULL, BYTES);
    EQUAL(run_vadd(0, "vadd:{apart}", both, both, sum), CL_MEM_OBJECT_ALLOCATION_FAILURE);
    CHECK(was_told("`a` and `b`"));
    CHECK(bank_of(both) == -1 && bank_of(sum) == -1);
    OK(run_vadd(0, "vadd", both, both, sum));
    EQUAL(bank_of(both), 2);
    RELEASE(both, sum);
}

static void a_named_bank_is_kept(void) {
    cl_mem a = buffer_in(3, first, BYTES), b = buffer_in(-1, second, BYTES),
           sum = buffer_in(-1, NULL, BYTES);
    EQUAL(run_vadd(0, "vadd", a, b, sum), CL_MEM_OBJECT_ALLOCATION_FAILURE);
    CHECK(was_told("kernel `vadd`") && was_told("argument `a`") && was_told("DDR[3]"));
    CHECK(was_told("DDR[0] (1048576 bytes free)"));
    CHECK(bank_of(a) == 3 && bank_of(b) == -1 && bank_of(sum) == -1);

    /* The unit is chosen again at each launch, and a sub-buffer is tied as its parent is. */
    cl_mem low = buffer_in(0, first, BYTES), part = part_of(a, 1024, 100);
    OK(run_invert(0, "invert", a, BYTES));
    OK(run_invert(0, "invert", low, BYTES));
    OK(run_invert(0, "invert", a, BYTES));
    EQUAL(run_invert(0, "invert:{near}", part, 100), CL_MEM_OBJECT_ALLOCATION_FAILURE);
    EQUAL(bank_of(part), 3);

    OK(run_vadd(1, "vadd", a, b, sum));
    CHECK(bank_of(a) == 3 && holds(sum, total, BYTES));
    REFUSED(clCreateKernel(program, "invert:{nearby}", &status), CL_INVALID_KERNEL_NAME);
    RELEASE(a, b, sum, low, part);
}

static cl_mem extended_buffer(unsigned flags, cl_kernel kernel) {
    cl_mem_ext_ptr_t extended = {flags, first, kernel};
    return clCreateBuffer(context, CL_MEM_COPY_HOST_PTR | CL_MEM_EXT_PTR_XILINX, BYTES, &extended,
                          &status);
}

static void each_form_of_the_extension(void) {
    for (int bank = 0; bank < 4; bank++) {
        cl_mem buffer = MADE(extended_buffer(1 << bank, NULL));
        OK(clEnqueueMigrateMemObjects(queues[0], 1, &buffer, 0, 0, NULL, NULL));
        CHECK(holds(buffer, first, BYTES) && bank_of(buffer) == bank);
        RELEASE(buffer);
    }
    REFUSED(extended_buffer(1 | 4, NULL), CL_INVALID_VALUE);
    REFUSED(extended_buffer(XCL_MEM_TOPOLOGY | 4, NULL), CL_INVALID_VALUE);
    REFUSED(clCreateBuffer(context, CL_MEM_EXT_PTR_XILINX, BYTES, NULL, &status),
            CL_INVALID_HOST_PTR);
    cl_mem_ext_ptr_t extended = {2, NULL, NULL};
    cl_mem unextended_flag = MADE(clCreateBuffer(context, 1u << 31, BYTES, &extended, &status));
    EQUAL(bank_of(unextended_flag), 1);

    cl_kernel kernel = kernel_named("vadd:{apart}");
    cl_mem bound = MADE(extended_buffer(1, kernel));
    CHECK(bank_of(bound) == 1 && holds(bound, first, BYTES));
    REFUSED(extended_buffer(3, kernel), CL_INVALID_ARG_VALUE);
    REFUSED(extended_buffer(4, kernel), CL_INVALID_ARG_INDEX);
    OK(clReleaseKernel(kernel));
    RELEASE(bound, unextended_flag);
}

static void a_full_bank(void) {
    REFUSED(clCreateBuffer(context, 0, BANK_SIZE + 1, NULL, &status), CL_INVALID_BUFFER_SIZE);
    /* Padding makes this one take the whole bank. */
    cl_mem hog = buffer_in(3, NULL, BANK_SIZE - 4095), late = buffer_in(-1, first, BYTES);
    OK(run_invert(0, "invert", hog, 1));
    EQUAL(run_invert(0, "invert:{far}", late, BYTES), CL_MEM_OBJECT_ALLOCATION_FAILURE);
    CHECK(was_told("no room") && was_told("DDR[3] (0 bytes free)"));
    CHECK(bank_of(late) == -1 && holds(late, first, BYTES));

    /* A launch that was held back fails through its event, and is told of once by clFinish. */
    cl_event gate = MADE(clCreateUserEvent(context, &status)), done;
    cl_kernel kernel = kernel_named("invert:{far}");
    OK(clSetKernelArg(kernel, 0, sizeof late, &late));
    OK(clEnqueueTask(queues[0], kernel, 1, &gate, &done));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    EQUAL(clFinish(queues[0]), CL_MEM_OBJECT_ALLOCATION_FAILURE);
    EQUAL(state_of(done), CL_MEM_OBJECT_ALLOCATION_FAILURE);
    OK(clFinish(queues[0]));

    /* With a choice, the next bank down is taken. */
    cl_mem b = buffer_in(-1, second, BYTES), sum = buffer_in(-1, NULL, BYTES);
    OK(run_vadd(0, "vadd:{wide}", late, b, sum));
    CHECK(bank_of(b) == 2 && holds(sum, total, BYTES));

    /* Releasing gives the room back, though a kernel still has the buffer as its argument. */
    OK(clSetKernelArg(kernel, 0, sizeof hog, &hog));
    RELEASE(hog);
    OK(run_invert(0, "invert:{far}", late, BYTES));
    EQUAL(bank_of(late), 3);
    OK(clReleaseKernel(kernel));
    OK(clReleaseEvent(gate));
    OK(clReleaseEvent(done));
    RELEASE(late, b, sum);
}

void test_placement(void) {
    randomize(first, BYTES);
    randomize(second, BYTES);
    for (int i = 0; i < COUNT; i++) total[i] = first[i] + second[i];
    a_named_bank_is_kept();
    connectivity_decides_and_buffers_follow();
    the_highest_bank_wins_unless_spreading();
    one_buffer_for_two_arguments_needs_a_common_bank();
    each_form_of_the_extension();
    a_full_bank();
}
