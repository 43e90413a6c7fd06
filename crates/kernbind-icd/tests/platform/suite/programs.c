/* Programs from source, binaries, separately compiled parts and built-in names. */
#include "suite.h"

static cl_program from_source(const char *source) {
    return MADE(clCreateProgramWithSource(context, 1, &source, NULL, &status));
}

static cl_program from_binary(const void *bytes, size_t size) {
    return clCreateProgramWithBinary(context, 1, devices, &size, (const unsigned char **)&bytes,
                                     NULL, &status);
}

/* Replaces a program with one made from its binary for the first device. */
static cl_program reloaded(cl_program original) {
    size_t sizes[2] = {0};
    OK(clGetProgramInfo(original, CL_PROGRAM_BINARY_SIZES, sizeof sizes, sizes, NULL));
    unsigned char *binaries[2] = {malloc(sizes[0]), NULL};
    OK(clGetProgramInfo(original, CL_PROGRAM_BINARIES, sizeof binaries, binaries, NULL));
    OK(clReleaseProgram(original));
    cl_program copy = MADE(from_binary(binaries[0], sizes[0]));
    free(binaries[0]);
    return copy;
}

/* What the program's kernel `answer` writes. The program is for the first device only. */
static cl_int answer_of(cl_program asked) {
    cl_kernel kernel = MADE(clCreateKernel(asked, "answer", &status));
    cl_mem out = buffer_in(-1, NULL, sizeof(cl_int));
    cl_int answer;
    OK(clSetKernelArg(kernel, 0, sizeof out, &out));
    EQUAL(clEnqueueTask(queues[1], kernel, 0, NULL, NULL), CL_INVALID_PROGRAM_EXECUTABLE);
    OK(clEnqueueTask(queues[0], kernel, 0, NULL, NULL));
    OK(clEnqueueReadBuffer(queues[0], out, CL_TRUE, 0, sizeof answer, &answer, 0, NULL, NULL));
    EQUAL(clBuildProgram(asked, 0, NULL, NULL, NULL, NULL), CL_INVALID_OPERATION);
    OK(clReleaseKernel(kernel));
    RELEASE(out);
    return answer;
}

static void CL_CALLBACK count_builds(cl_program built, void *count) {
    CHECK(ASK(cl_build_status, clGetProgramBuildInfo, built, devices[0], CL_PROGRAM_BUILD_STATUS) !=
          CL_BUILD_IN_PROGRESS);
    ++*(int *)count;
}

static void source_and_binaries(void) {
    char log[4096];
    int builds = 0;
    cl_program built = from_source("kernel void answer(global int *out) { *out = VALUE; }");
    REFUSED(clCreateKernel(built, "answer", &status), CL_INVALID_PROGRAM_EXECUTABLE);
    EQUAL(clBuildProgram(built, 1, devices, NULL, count_builds, &builds), CL_BUILD_PROGRAM_FAILURE);
    OK(clGetProgramBuildInfo(built, devices[0], CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL));
    CHECK(strstr(log, "VALUE") && was_told("VALUE"));
    OK(clBuildProgram(built, 1, devices, "-D VALUE=41", count_builds, &builds));
    EQUAL(builds, 2);
    REFUSED(clCreateKernel(built, "anser", &status), CL_INVALID_KERNEL_NAME);
    CHECK(was_told("did you mean `answer`"));

    /* A binary needs no build, and keeps its options. */
    built = reloaded(built);
    EQUAL(answer_of(built), 41);
    OK(clBuildProgram(built, 0, NULL, NULL, NULL, NULL));
    OK(clReleaseProgram(built));

    static const char text[] = "kernel void answer(global int *out) { *out = 42; }";
    built = MADE(from_binary(text, sizeof text));
    EQUAL(answer_of(built), 42);
    OK(clReleaseProgram(built));
    REFUSED(from_binary("xclbin2\0\377\377", 10), CL_INVALID_BINARY);
}

/* Each part has its own macros and its own meaning for one name, as in real separate compilation.
 */
static void compiling_and_linking(void) {
    cl_program header = from_source("typedef struct { int value; } box;\nint inner(void);\n");
    cl_program parts[] = {
        from_source("#include \"parts/box.h\"\nstatic int own(void) { return N; }\n"
                    "kernel void answer(global int *out, box extra) { *out = own() + inner(); }\n"),
        from_source("#include \"parts/box.h\"\nstatic int own(void) { return 10 * N; }\n"
                    "int inner(void) { return own(); }\n"),
    };
    for (int i = 0; i < 2; i++)
        OK(clCompileProgram(parts[i], 1, devices, i ? "-DN=4" : "-DN=3", 1, &header,
                            &(const char *){"parts/box.h"}, NULL, NULL));
    cl_program library = reloaded(MADE(
        clLinkProgram(context, 1, devices, "-create-library", 1, &parts[1], NULL, NULL, &status)));
    EQUAL(ASK(cl_uint, clGetProgramBuildInfo, library, devices[0], CL_PROGRAM_BINARY_TYPE),
          CL_PROGRAM_BINARY_TYPE_LIBRARY);
    cl_program linked = reloaded(MADE(clLinkProgram(
        context, 0, NULL, NULL, 2, (cl_program[]){parts[0], library}, NULL, NULL, &status)));

    cl_kernel kernel = MADE(clCreateKernel(linked, "answer", &status));
    cl_mem out = buffer_in(-1, NULL, sizeof(cl_int));
    OK(clSetKernelArg(kernel, 0, sizeof out, &out));
    EQUAL(clSetKernelArg(kernel, 1, sizeof(cl_long), &(cl_long){0}), CL_INVALID_ARG_SIZE);
    OK(clSetKernelArg(kernel, 1, sizeof(cl_int), &(cl_int){0}));
    OK(clEnqueueTask(queues[0], kernel, 0, NULL, NULL));
    CHECK(holds(out, &(cl_int){43}, sizeof(cl_int)));
    OK(clReleaseKernel(kernel));
    RELEASE(out);
    cl_program all[] = {header, parts[0], parts[1], library, linked};
    for (int i = 0; i < 5; i++) OK(clReleaseProgram(all[i]));
}

static void built_in_kernels(void) {
    char names[64];
    OK(clGetDeviceInfo(devices[0], CL_DEVICE_BUILT_IN_KERNELS, sizeof names, names, NULL));
    CHECK(strcmp(names, "vadd;invert") == 0);
    cl_program one =
        MADE(clCreateProgramWithBuiltInKernels(context, 1, devices, "invert", &status));
    EQUAL(ASK(size_t, clGetProgramInfo, one, CL_PROGRAM_NUM_KERNELS), 1);
    REFUSED(clCreateKernel(one, "vadd", &status), CL_INVALID_KERNEL_NAME);
    cl_program source = from_source("kernel void nothing() {}");
    EQUAL(clBuildProgram(source, 0, NULL, NULL, NULL, NULL), CL_COMPILER_NOT_AVAILABLE);

    /* The example plug-in takes any bytes as its bitstream. */
    cl_program bitstream = MADE(from_binary("xclbin2\0\377\377", 10));
    cl_kernel kernels[2];
    OK(clCreateKernelsInProgram(bitstream, 2, kernels, NULL));
    for (int i = 0; i < 2; i++) OK(clReleaseKernel(kernels[i]));
    OK(clReleaseProgram(bitstream));
    OK(clReleaseProgram(one));
    OK(clReleaseProgram(source));
}

void test_programs(void) {
    REFUSED(clCreateProgramWithBuiltInKernels(context, 1, devices, "absent", &status),
            CL_INVALID_VALUE);
    if (has_compiler) {
        source_and_binaries();
        compiling_and_linking();
    } else {
        built_in_kernels();
    }
}
