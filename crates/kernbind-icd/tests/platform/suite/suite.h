/* What the tests share: the platform's objects, checks, and short ways to say common things. */
#ifndef SUITE_H
#define SUITE_H

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* As Xilinx's header has them. The first is a negative int, so as flags it is sign-extended. */
#define CL_MEM_EXT_PTR_XILINX INT32_MIN
#define XCL_MEM_TOPOLOGY (1u << 31)
#define CL_MEM_BANK 0x1109
typedef struct {
    unsigned flags;
    void *host;
    cl_kernel kernel;
} cl_mem_ext_ptr_t;

enum { COUNT = 1031, BYTES = COUNT * sizeof(cl_uint), BANK_SIZE = 1 << 20 };

extern cl_platform_id platform;
extern cl_device_id devices[2];
extern cl_context context;
extern cl_command_queue queues[2];
extern cl_program program;
extern cl_bool has_compiler;
/* Where MADE and REFUSED have a call put its code. */
extern _Thread_local cl_int status;

void check(bool holds, const char *text, const char *file, int line);
void check_equal(long long found, long long wanted, const char *text, const char *file, int line);
void *check_made(void *object, const char *text, const char *file, int line);

#define CHECK(condition) check(condition, #condition, __FILE__, __LINE__)
#define EQUAL(found, wanted) check_equal(found, wanted, #found, __FILE__, __LINE__)
#define OK(call) EQUAL(call, CL_SUCCESS)
#define MADE(call) check_made(call, #call, __FILE__, __LINE__)
#define REFUSED(call, code) (CHECK((call) == NULL), EQUAL(status, code))
/* The answer to a clGet...Info query, which must have exactly this type's size. */
#define ASK(type, query, ...)                                     \
    ({                                                            \
        type answer_;                                             \
        size_t size_;                                             \
        OK(query(__VA_ARGS__, sizeof answer_, &answer_, &size_)); \
        EQUAL(size_, sizeof answer_);                             \
        answer_;                                                  \
    })
#define RELEASE(...) release_buffers((cl_mem[]){__VA_ARGS__, NULL})

/* Whether the last message to the context's callback holds `words`. */
bool was_told(const char *words);
char *read_file(const char *path);
void randomize(void *bytes, size_t size);
cl_program program_for(cl_context owner);
cl_kernel kernel_named(const char *name);
/* A buffer that holds `bytes`, if any. A negative `bank` leaves the choice to the platform. */
cl_mem buffer_in(int bank, const void *bytes, size_t size);
cl_mem part_of(cl_mem parent, size_t offset, size_t size);
int bank_of(cl_mem buffer);
bool holds(cl_mem buffer, const void *bytes, size_t size);
bool is_inverse(const void *these, const void *those, size_t size);
cl_int state_of(cl_event event);
void release_buffers(cl_mem *buffers);
/* These enqueue the kernel called `name`, which may choose compute units, and wait for it. */
cl_int run_vadd(int device, const char *name, cl_mem a, cl_mem b, cl_mem sum);
cl_int run_invert(int device, const char *name, cl_mem pixels, size_t size);

void test_arguments(void);
void test_events(void);
void test_host_memory(void);
void test_lifetimes(void);
void test_placement(void);
void test_programs(void);
void test_threads(void);
void test_transfers(void);

#endif
