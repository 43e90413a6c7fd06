/* Random transfers, on both devices and through sub-buffers, against a model in host memory. */
#include "suite.h"

enum { SIZE = 8191, PART = 2048 };

typedef struct {
    size_t origin[3], row, slice;
} side;

static size_t below(size_t limit) { return (size_t)rand() % limit; }

static side random_side(const size_t region[3]) {
    size_t row = region[0] + below(9);
    return (side){{below(20), below(4), below(3)}, row, row * (region[1] + below(3))};
}

static size_t position(side at, size_t y, size_t z) {
    return at.origin[0] + (at.origin[1] + y) * at.row + (at.origin[2] + z) * at.slice;
}

static void copy_rectangle(uint8_t *to, side to_side, const uint8_t *from, side from_side,
                           const size_t region[3]) {
    for (size_t z = 0; z < region[2]; z++)
        for (size_t y = 0; y < region[1]; y++)
            memcpy(to + position(to_side, y, z), from + position(from_side, y, z), region[0]);
}

/* Does one random thing to `buffer` and to its `model`. */
static void step(cl_command_queue queue, cl_mem buffer, uint8_t *model, cl_mem other,
                 const uint8_t *other_model) {
    static uint8_t host[SIZE], wanted[SIZE];
    size_t size = 1 + below(2000), offset = below(3000),
           region[] = {1 + below(30), 1 + below(6), 1 + below(4)};
    side here = random_side(region), there = random_side(region);
    randomize(host, SIZE);
    memcpy(wanted, host, SIZE);
    switch (below(9)) {
    case 0:
        OK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, offset, size, host, 0, NULL, NULL));
        memcpy(model + offset, host, size);
        break;
    case 1:
        OK(clEnqueueReadBuffer(queue, buffer, CL_FALSE, offset, size, host, 0, NULL, NULL));
        memcpy(wanted, model + offset, size);
        break;
    case 2:
        OK(clEnqueueCopyBuffer(queue, other, buffer, 77, offset, size, 0, NULL, NULL));
        memcpy(model + offset, other_model + 77, size);
        break;
    case 3: {
        size_t pattern = 1 << below(8);
        offset -= offset % pattern, size -= size % pattern;
        OK(clEnqueueFillBuffer(queue, buffer, host, pattern, offset, size, 0, NULL, NULL));
        for (size_t i = 0; i < size; i++) model[offset + i] = host[i % pattern];
        break;
    }
    case 4:
        OK(clEnqueueWriteBufferRect(queue, buffer, CL_FALSE, here.origin, there.origin, region,
                                    here.row, here.slice, there.row, there.slice, host, 0, NULL,
                                    NULL));
        copy_rectangle(model, here, host, there, region);
        break;
    case 5:
        OK(clEnqueueReadBufferRect(queue, buffer, CL_FALSE, here.origin, there.origin, region,
                                   here.row, here.slice, there.row, there.slice, host, 0, NULL,
                                   NULL));
        copy_rectangle(wanted, there, model, here, region);
        break;
    case 6:
        OK(clEnqueueCopyBufferRect(queue, other, buffer, there.origin, here.origin, region,
                                   there.row, there.slice, here.row, here.slice, 0, NULL, NULL));
        copy_rectangle(model, here, other_model, there, region);
        break;
    case 7: {
        cl_map_flags flags =
            (cl_map_flags[]){CL_MAP_READ, CL_MAP_WRITE, CL_MAP_WRITE_INVALIDATE_REGION}[below(3)];
        uint8_t *mapped = MADE(clEnqueueMapBuffer(queue, buffer, CL_TRUE, flags, offset, size, 0,
                                                  NULL, NULL, &status));
        CHECK(flags == CL_MAP_WRITE_INVALIDATE_REGION || memcmp(mapped, model + offset, size) == 0);
        if (flags != CL_MAP_READ) memcpy(model + offset, memcpy(mapped, host, size), size);
        OK(clEnqueueUnmapMemObject(queue, buffer, mapped, 0, NULL, NULL));
        break;
    }
    default:
        OK(clEnqueueMigrateMemObjects(queue, 1, &buffer, below(2) ? CL_MIGRATE_MEM_OBJECT_HOST : 0,
                                      0, NULL, NULL));
    }
    OK(clFinish(queue));
    CHECK(memcmp(host, wanted, SIZE) == 0);
}

static void random_transfers_match_a_model(void) {
    static uint8_t models[2][SIZE], lent[SIZE];
    for (int round = 0; round < 12; round++) {
        randomize(models, sizeof models);
        memcpy(lent, models[1], SIZE);
        cl_mem wholes[] = {buffer_in((int[]){-1, 0, 3}[round % 3], models[0], SIZE),
                           MADE(clCreateBuffer(context, CL_MEM_USE_HOST_PTR, SIZE, lent, &status))};
        cl_mem parts[] = {part_of(wholes[0], PART, SIZE - PART),
                          part_of(wholes[1], PART, SIZE - PART)};
        for (int turn = 0; turn < 50; turn++) {
            size_t which = below(2), start = below(2) * PART, device = below(2);
            cl_mem buffer = start ? parts[which] : wholes[which];
            step(queues[device], buffer, models[which] + start, parts[!which],
                 models[!which] + PART);
            if (below(6) > 0) continue;
            OK(run_invert(device, "invert", buffer, 300));
            for (size_t i = start; i < start + 300; i++) models[which][i] = 255 - models[which][i];
        }
        CHECK(holds(wholes[0], models[0], SIZE) && holds(wholes[1], models[1], SIZE));
        RELEASE(wholes[0], wholes[1], parts[0], parts[1]);
    }
}

static void wrong_transfers_are_refused(void) {
    cl_command_queue queue = queues[0];
    uint8_t host[64] = {0};
    size_t zero[] = {0, 0, 0}, region[] = {8, 2, 2}, far[] = {0, 0, SIZE_MAX};
    cl_mem buffer = buffer_in(-1, NULL, SIZE), part = part_of(buffer, PART, 64);
    EQUAL(clEnqueueReadBuffer(queue, part, CL_TRUE, 1, 64, host, 0, NULL, NULL), CL_INVALID_VALUE);
    EQUAL(clEnqueueWriteBuffer(queue, part, CL_TRUE, SIZE_MAX, 2, host, 0, NULL, NULL),
          CL_INVALID_VALUE);
    EQUAL(clEnqueueWriteBuffer(queue, part, CL_TRUE, 0, 2, host, 1, NULL, NULL),
          CL_INVALID_EVENT_WAIT_LIST);
    EQUAL(clEnqueueCopyBuffer(queue, buffer, part, PART + 8, 0, 9, 0, NULL, NULL),
          CL_MEM_COPY_OVERLAP);
    OK(clEnqueueCopyBuffer(queue, buffer, part, PART + 8, 0, 8, 0, NULL, NULL));
    EQUAL(clEnqueueFillBuffer(queue, buffer, host, 3, 0, 9, 0, NULL, NULL), CL_INVALID_VALUE);
    EQUAL(clEnqueueFillBuffer(queue, buffer, host, 4, 2, 8, 0, NULL, NULL), CL_INVALID_VALUE);
    EQUAL(clEnqueueReadBufferRect(queue, part, CL_TRUE, zero, zero, region, 7, 0, 0, 0, host, 0,
                                  NULL, NULL),
          CL_INVALID_VALUE);
    EQUAL(clEnqueueReadBufferRect(queue, part, CL_TRUE, far, zero, region, 0, 0, 0, 0, host, 0,
                                  NULL, NULL),
          CL_INVALID_VALUE);
    EQUAL(clEnqueueUnmapMemObject(queue, buffer, host, 0, NULL, NULL), CL_INVALID_VALUE);
    REFUSED(clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){4, 4},
                              &status),
            CL_MISALIGNED_SUB_BUFFER_OFFSET);
    REFUSED(clCreateSubBuffer(part, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){0, 4},
                              &status),
            CL_INVALID_MEM_OBJECT);

    cl_mem results =
        MADE(clCreateBuffer(context, CL_MEM_WRITE_ONLY | CL_MEM_HOST_READ_ONLY, 64, NULL, &status));
    cl_mem some = part_of(results, 0, 8);
    EQUAL(clEnqueueWriteBuffer(queue, some, CL_TRUE, 0, 8, host, 0, NULL, NULL),
          CL_INVALID_OPERATION);
    REFUSED(clEnqueueMapBuffer(queue, some, CL_TRUE, CL_MAP_WRITE, 0, 8, 0, NULL, NULL, &status),
            CL_INVALID_OPERATION);
    REFUSED(clCreateSubBuffer(results, CL_MEM_READ_ONLY, CL_BUFFER_CREATE_TYPE_REGION,
                              &(cl_buffer_region){0, 4}, &status),
            CL_INVALID_VALUE);

    REFUSED(clCreateImage(context, 0, NULL, NULL, NULL, &status), CL_INVALID_OPERATION);
    CHECK(was_told("no images") && clSVMAlloc(context, 0, 64, 0) == NULL);
    OK(clFinish(queue));
    RELEASE(buffer, part, results, some);
}

void test_transfers(void) {
    random_transfers_match_a_model();
    wrong_transfers_are_refused();
}
