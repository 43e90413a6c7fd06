/* Enqueues OpenCL kernels in a loop, so that the plain-OpenCL baseline pays nothing for Python. */
#include <stddef.h>

typedef int Enqueue(void *queue, void *kernel, unsigned dimensions, const size_t *offset, const size_t *range,
                    const size_t *group, unsigned waits, const void *wait_list, void *event);

int launch_loop(Enqueue *enqueue, void *queue, void **kernels, int count, unsigned dimensions, const size_t *range,
                int iterations) {
    for (int launch = 0; launch < iterations * count; launch++) {
        const int status = enqueue(queue, kernels[launch % count], dimensions, NULL, range, NULL, 0, NULL, NULL);
        if (status != 0) return status;
    }
    return 0;
}
