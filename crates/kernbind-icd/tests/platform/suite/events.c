/* Wait lists, user events, callbacks, out-of-order queues and profiling. */
#include "suite.h"

#include <semaphore.h>

static cl_event new_gate(void) { return MADE(clCreateUserEvent(context, &status)); }

static cl_event fill(cl_command_queue queue, cl_mem buffer, uint8_t value, cl_event after) {
    cl_event done;
    OK(clEnqueueFillBuffer(queue, buffer, &value, 1, 0, 4, after != NULL, after ? &after : NULL,
                           &done));
    return done;
}

#define RELEASE_EVENTS(...)                                                  \
    for (cl_event *event = (cl_event[]){__VA_ARGS__, NULL}; *event; event++) \
    OK(clReleaseEvent(*event))

static void one_device_waits_while_the_other_works(void) {
    cl_mem held = buffer_in(0, NULL, 4), free_to_go = buffer_in(0, NULL, 4);
    cl_event gate = new_gate(), first = fill(queues[0], held, 1, gate),
             other = fill(queues[1], free_to_go, 2, NULL);
    OK(clWaitForEvents(1, &other));
    CHECK(state_of(gate) == CL_SUBMITTED && state_of(first) == CL_QUEUED &&
          state_of(other) == CL_COMPLETE);

    cl_event copied;
    OK(clEnqueueCopyBuffer(queues[1], held, free_to_go, 0, 1, 2, 1, &first, &copied));
    EQUAL(clSetUserEventStatus(first, CL_COMPLETE), CL_INVALID_EVENT);
    EQUAL(clSetUserEventStatus(gate, CL_RUNNING), CL_INVALID_VALUE);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    EQUAL(clSetUserEventStatus(gate, CL_COMPLETE), CL_INVALID_OPERATION);
    OK(clWaitForEvents(1, &copied));
    CHECK(holds(free_to_go, "\2\1\1\2", 4));
    EQUAL(ASK(cl_uint, clGetEventInfo, copied, CL_EVENT_COMMAND_TYPE), CL_COMMAND_COPY_BUFFER);
    RELEASE_EVENTS(gate, first, other, copied);
    RELEASE(held, free_to_go);
}

typedef struct {
    sem_t called;
    cl_int status;
} witness;

static void CL_CALLBACK testify(cl_event event, cl_int reached, void *data) {
    witness *self = data;
    CHECK(state_of(event) <= reached);
    self->status = reached;
    sem_post(&self->called);
}

static void callbacks_and_cancellation(void) {
    for (cl_int outcome = CL_COMPLETE; outcome >= -99; outcome -= 99) {
        cl_mem buffer = buffer_in(0, "abcd", 4);
        cl_event gate = new_gate(), done = fill(queues[0], buffer, 'x', gate);
        witness witnesses[3];
        for (cl_int wanted = CL_COMPLETE; wanted <= CL_SUBMITTED; wanted++) {
            sem_init(&witnesses[wanted].called, 0, 0);
            OK(clSetEventCallback(done, wanted, testify, &witnesses[wanted]));
            CHECK(sem_trywait(&witnesses[wanted].called) != 0);
        }
        OK(clSetUserEventStatus(gate, outcome));
        cl_int failure = outcome ? CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST : CL_SUCCESS;
        EQUAL(clWaitForEvents(1, &done), failure);
        for (cl_int wanted = CL_COMPLETE; wanted <= CL_SUBMITTED; wanted++) {
            sem_wait(&witnesses[wanted].called);
            EQUAL(witnesses[wanted].status, failure ? failure : wanted);
        }
        EQUAL(state_of(gate), outcome);
        EQUAL(clEnqueueReadBuffer(queues[0], buffer, CL_TRUE, 0, 1, (char[1]){0}, 1, &gate, NULL),
              failure);
        OK(clFinish(queues[0]));
        CHECK(holds(buffer, outcome ? "abcd" : "xxxx", 4));
        RELEASE_EVENTS(gate, done);
        RELEASE(buffer);
    }
}

static void out_of_order_commands_pass_one_that_waits(void) {
    cl_queue_properties list[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0};
    cl_command_queue queue =
        MADE(clCreateCommandQueueWithProperties(context, devices[0], list, &status));
    cl_mem buffer = buffer_in(0, NULL, 4), other = buffer_in(0, NULL, 4);
    cl_event gate = new_gate(), marker;
    /* This one waits for the gate only by way of another queue's order. */
    cl_event abroad = fill(queues[1], other, 0, gate), behind = fill(queues[1], other, 0, NULL);
    cl_event late = fill(queue, buffer, 1, behind), early = fill(queue, buffer, 2, NULL);
    OK(clWaitForEvents(1, &early));
    CHECK(holds(buffer, "\2\2\2\2", 4));

    OK(clEnqueueMarkerWithWaitList(queue, 0, NULL, &marker));
    OK(clEnqueueBarrierWithWaitList(queue, 0, NULL, NULL));
    char found[4] = {0};
    OK(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, 4, found, 0, NULL, NULL));
    EQUAL(state_of(marker), CL_QUEUED);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(queue));
    CHECK(memcmp(found, "\1\1\1\1", 4) == 0 && state_of(marker) == CL_COMPLETE);
    RELEASE_EVENTS(gate, marker, abroad, behind, late, early);
    RELEASE(buffer, other);
    OK(clReleaseCommandQueue(queue));
}

static void times_are_in_order(void) {
    static char host[BANK_SIZE];
    cl_command_queue queue =
        MADE(clCreateCommandQueue(context, devices[0], CL_QUEUE_PROFILING_ENABLE, &status));
    cl_mem buffer = MADE(clCreateBuffer(context, CL_MEM_USE_HOST_PTR, sizeof host, host, &status));
    cl_kernel kernel = kernel_named("invert");
    OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    cl_event gate = new_gate(), events[4];
    OK(clEnqueueMigrateMemObjects(queue, 1, &buffer, 0, 1, &gate, &events[0]));
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){BYTES}, &(size_t){1}, 0, NULL,
                              &events[1]));
    OK(clEnqueueMigrateMemObjects(queue, 1, &buffer, CL_MIGRATE_MEM_OBJECT_HOST, 0, NULL,
                                  &events[2]));
    OK(clEnqueueMarker(queue, &events[3]));
    EQUAL(clGetEventProfilingInfo(events[1], CL_PROFILING_COMMAND_END, 0, NULL, NULL),
          CL_PROFILING_INFO_NOT_AVAILABLE);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(queue));
    for (int i = 0; i < 4; i++) {
        cl_ulong times[4];
        for (int stage = 0; stage < 4; stage++)
            times[stage] = ASK(cl_ulong, clGetEventProfilingInfo, events[i],
                               CL_PROFILING_COMMAND_QUEUED + stage);
        CHECK(0 < times[0] && times[0] <= times[1] && times[1] <= times[2] && times[2] <= times[3]);
        CHECK(i == 3 || times[2] < times[3]);
    }
    cl_event untimed = fill(queues[0], buffer, 0, NULL);
    OK(clWaitForEvents(1, &untimed));
    EQUAL(clGetEventProfilingInfo(untimed, CL_PROFILING_COMMAND_END, 0, NULL, NULL),
          CL_PROFILING_INFO_NOT_AVAILABLE);
    RELEASE_EVENTS(gate, events[0], events[1], events[2], events[3], untimed);
    RELEASE(buffer);
    OK(clReleaseKernel(kernel));
    OK(clReleaseCommandQueue(queue));
}

void test_events(void) {
    one_device_waits_while_the_other_works();
    callbacks_and_cancellation();
    out_of_order_commands_pass_one_that_waits();
    times_are_in_order();
}
