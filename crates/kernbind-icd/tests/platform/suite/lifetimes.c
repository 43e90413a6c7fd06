/* Releasing objects in any order, while work that uses them is still waiting. */
#include "suite.h"

#include <semaphore.h>

enum { CONTEXT, QUEUE, PROGRAM, KERNEL, WHOLE, PART, EVENT, KINDS };

typedef struct {
    uint8_t *host, before[BYTES];
    int calls;
    sem_t freed;
} loan;

static void CL_CALLBACK called_first(cl_mem buffer, void *data) {
    (void)buffer;
    EQUAL(((loan *)data)->calls++, 0);
}

/* Frees the memory, as hosts do, so that any later access to it shows. */
static void CL_CALLBACK called_last(cl_mem buffer, void *data) {
    (void)buffer;
    loan *self = data;
    EQUAL(self->calls++, 1);
    CHECK(is_inverse(self->host + 1024, self->before + 1024, 512));
    free(self->host);
    sem_post(&self->freed);
}

static void release(int kind, void *object) {
    switch (kind) {
    case CONTEXT: OK(clReleaseContext(object)); break;
    case QUEUE: OK(clReleaseCommandQueue(object)); break;
    case PROGRAM: OK(clReleaseProgram(object)); break;
    case KERNEL: OK(clReleaseKernel(object)); break;
    case EVENT: OK(clReleaseEvent(object)); break;
    default: OK(clReleaseMemObject(object));
    }
}

static void release_in_a_random_order(int device) {
    loan lent = {.host = malloc(BYTES)};
    sem_init(&lent.freed, 0, 0);
    randomize(lent.before, BYTES);
    memcpy(lent.host, lent.before, BYTES);

    void *made[KINDS];
    cl_event done;
    made[CONTEXT] = MADE(clCreateContext(NULL, 2, devices, NULL, NULL, &status));
    made[QUEUE] = MADE(clCreateCommandQueue(made[CONTEXT], devices[device], 0, &status));
    made[PROGRAM] = program_for(made[CONTEXT]);
    made[KERNEL] = MADE(clCreateKernel(made[PROGRAM], "invert", &status));
    made[WHOLE] =
        MADE(clCreateBuffer(made[CONTEXT], CL_MEM_USE_HOST_PTR, BYTES, lent.host, &status));
    made[PART] = part_of(made[WHOLE], 1024, 512);
    OK(clSetMemObjectDestructorCallback(made[WHOLE], called_last, &lent));
    OK(clSetMemObjectDestructorCallback(made[WHOLE], called_first, &lent));
    cl_event gate = MADE(clCreateUserEvent(made[CONTEXT], &status));
    OK(clSetKernelArg(made[KERNEL], 0, sizeof(cl_mem), &made[PART]));
    EQUAL(clEnqueueTask(queues[0], made[KERNEL], 0, NULL, NULL), CL_INVALID_CONTEXT);
    OK(clEnqueueNDRangeKernel(made[QUEUE], made[KERNEL], 1, NULL, &(size_t){512}, &(size_t){1}, 1,
                              &gate, NULL));
    OK(clEnqueueMigrateMemObjects(made[QUEUE], 1, &(cl_mem){made[PART]}, CL_MIGRATE_MEM_OBJECT_HOST,
                                  0, NULL, &done));
    made[EVENT] = done;

    for (int left = KINDS, opening = rand() % (KINDS + 1); left >= 0; left--) {
        if (left == opening) {
            EQUAL(lent.calls, 0);
            OK(clSetUserEventStatus(gate, CL_COMPLETE));
            OK(clReleaseEvent(gate));
        }
        if (left == 0) break;
        int kind = rand() % KINDS;
        while (!made[kind]) kind = (kind + 1) % KINDS;
        release(kind, made[kind]);
        made[kind] = NULL;
    }
    sem_wait(&lent.freed);
}

static void children_keep_their_parents(void) {
    cl_context parent = MADE(clCreateContext(NULL, 1, devices, NULL, NULL, &status));
    cl_mem buffer = MADE(clCreateBuffer(parent, 0, 16, NULL, &status));
    REFUSED(clCreateCommandQueue(parent, devices[1], 0, &status), CL_INVALID_DEVICE);
    OK(clReleaseContext(parent));
    EQUAL(clReleaseContext(parent), CL_INVALID_CONTEXT);
    CHECK(ASK(cl_context, clGetMemObjectInfo, buffer, CL_MEM_CONTEXT) == parent);
    OK(clRetainContext(parent));
    RELEASE(buffer);
    EQUAL(ASK(cl_uint, clGetContextInfo, parent, CL_CONTEXT_NUM_DEVICES), 1);
    EQUAL(clRetainMemObject((cl_mem)parent), CL_INVALID_MEM_OBJECT);
    OK(clReleaseContext(parent));
}

void test_lifetimes(void) {
    /* Each round builds a program, which takes a compiler a while. */
    for (int round = 0; round < (has_compiler ? 4 : 100); round++)
        release_in_a_random_order(round % 2);
    children_keep_their_parents();
}
