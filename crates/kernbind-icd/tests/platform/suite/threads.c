/* Many threads on the same context, program, queues and input, which they pull between devices. */
#include "suite.h"

#include <pthread.h>

enum { THREADS = 6, ROUNDS = 40 };

static cl_uint step[COUNT];
static cl_mem shared;

static void *accumulate(void *number) {
    cl_uint self = (uintptr_t)number, found[COUNT];
    cl_kernel kernel = kernel_named("vadd");
    cl_mem sum = buffer_in(-1, NULL, BYTES);
    cl_event last, next;
    OK(clEnqueueFillBuffer(queues[0], sum, &self, sizeof self, 0, BYTES, 0, NULL, &last));
    cl_mem arguments[] = {shared, sum, sum};
    for (int i = 0; i < 3; i++) OK(clSetKernelArg(kernel, i, sizeof(cl_mem), &arguments[i]));
    OK(clSetKernelArg(kernel, 3, sizeof(cl_uint), &(cl_uint){COUNT}));
    for (int round = 0; round < ROUNDS; round++) {
        OK(clEnqueueTask(queues[(self + round / 3) % 2], kernel, 1, &last, &next));
        OK(clReleaseEvent(last));
        last = next;
    }
    OK(clEnqueueReadBuffer(queues[self % 2], sum, CL_TRUE, 0, BYTES, found, 1, &last, NULL));
    for (int i = 0; i < COUNT; i++) EQUAL(found[i], self + ROUNDS * step[i]);
    OK(clReleaseEvent(last));
    OK(clReleaseKernel(kernel));
    RELEASE(sum);
    return NULL;
}

void test_threads(void) {
    pthread_t threads[THREADS];
    randomize(step, BYTES);
    shared = buffer_in(-1, step, BYTES);
    for (uintptr_t i = 0; i < THREADS; i++)
        EQUAL(pthread_create(&threads[i], NULL, accumulate, (void *)i), 0);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    for (int i = 0; i < 2; i++) OK(clFinish(queues[i]));
    RELEASE(shared);
}
