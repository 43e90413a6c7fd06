/* The interface between kernbind and an accelerator board.
 *
 * A plug-in is a shared library that exports kernbind_plugin_entry. It moves bytes and starts
 * kernels. kernbind does the rest: it hands out addresses, chooses banks and compute units, checks
 * arguments, and orders the work. docs/board-plugins.md is the guide.
 *
 * Every function blocks until its work is done. One that returns int returns 0 on success; on
 * failure it returns anything else, and says why in `error`. Pointers that kernbind passes are
 * valid only during the call.
 */
#ifndef KERNBIND_PLUGIN_H
#define KERNBIND_PLUGIN_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Grows whenever a struct or a rule in this file changes. kernbind goes on loading every earlier
 * version. */
#define KERNBIND_PLUGIN_VERSION 1

#ifdef _WIN32
#define KERNBIND_PLUGIN_EXPORT __declspec(dllexport)
#else
#define KERNBIND_PLUGIN_EXPORT __attribute__((visibility("default")))
#endif

/* Text for the user. It starts empty. */
typedef struct kernbind_error {
    char message[1024];
} kernbind_error;

/* A bank covers the addresses from base up to base + size. */
typedef struct kernbind_bank {
    const char *tag;
    uint64_t base;
    uint64_t size;
} kernbind_bank;

/* One [[device]] of the board file. */
typedef struct kernbind_config {
    const char *name;
    const char *options; /* its `options` string, or "" */
    const kernbind_bank *banks;
    uint32_t bank_count;
    uint32_t index; /* its position in the file */
} kernbind_config;

/* What the device can do. Each field arrives holding its default. */
typedef struct kernbind_limits {
    uint32_t compute_units;    /* 1 */
    uint32_t max_group_size;   /* 256 work-items */
    uint32_t buffer_alignment; /* 128: a power of two up to 4096; buffer arguments are multiples of it */
    uint32_t fp64;             /* 0 */
    uint32_t compiles;         /* 0. Set 1 if `load` takes OpenCL C. */
    uint32_t concurrent;       /* 0: one call at a time. 1: any calls at once, except that a
                                  compute unit is never given two launches at once. */
} kernbind_limits;

/* A byte of device memory. */
typedef struct kernbind_place {
    uint64_t address;
    uint32_t bank; /* an index into kernbind_config.banks */
} kernbind_place;

enum {
    KERNBIND_CODE_BUILT_IN = 0, /* no bytes: the kernels that the device always has */
    KERNBIND_CODE_BINARY = 1,   /* whatever the host program loaded, such as a bitstream */
    KERNBIND_CODE_SOURCE = 2    /* OpenCL C */
};

typedef struct kernbind_code {
    const void *bytes;
    uint64_t size;
    const char *options; /* the compiler's, or "" */
    uint32_t kind;       /* KERNBIND_CODE_... */
} kernbind_code;

enum {
    KERNBIND_SCALAR = 0,
    KERNBIND_GLOBAL = 1,    /* a buffer that the kernel may write */
    KERNBIND_READ_ONLY = 2, /* a buffer that it only reads */
    KERNBIND_LOCAL = 3,
    KERNBIND_NULL = 4 /* only as an argument, in place of a buffer */
};

typedef struct kernbind_parameter {
    const char *name;      /* as the board's sp= lines spell it */
    const char *type_name; /* as OpenCL C would, such as "float*" */
    uint32_t kind;
    uint32_t size; /* of a scalar, in bytes */
} kernbind_parameter;

typedef struct kernbind_kernel {
    const char *name;
    const kernbind_parameter *parameters;
    uint32_t parameter_count;
    uint32_t required_group[3]; /* all 0 if any group size will do */
} kernbind_kernel;

/* An argument, already checked against its parameter. Any buffer arrives as KERNBIND_GLOBAL. */
typedef struct kernbind_argument {
    const void *bytes;    /* a scalar's value; it may be unaligned */
    uint64_t size;        /* of the scalar, the buffer or the local memory */
    kernbind_place place; /* a buffer's start, in a bank that this argument reaches */
    uint32_t kind;
} kernbind_argument;

typedef struct kernbind_launch {
    const kernbind_argument *arguments;
    uint64_t size[3]; /* work-items; 1 along unused dimensions */
    uint64_t group[3];
    uint64_t offset[3];
    uint32_t argument_count;
    uint32_t dimensions;
    uint32_t kernel; /* an index, as given to `kernel` below */
    uint32_t unit;   /* the compute unit's position in its kernel's nk= line */
} kernbind_launch;

typedef struct kernbind_plugin {
    uint32_t version; /* KERNBIND_PLUGIN_VERSION */

    /* Sets *device to anything; the other functions get it back. */
    int (*open)(const kernbind_config *config, void **device, kernbind_error *error);
    /* Called after all work has ended and all programs are unloaded. */
    void (*close)(void *device);
    /* Optional. Changes the limits that differ from their defaults. */
    void (*describe)(void *device, kernbind_limits *limits);

    /* Transfers have any alignment and any size above 0, and stay within one bank. */
    int (*write)(void *device, kernbind_place to, const void *bytes, uint64_t size,
                 kernbind_error *error);
    int (*read)(void *device, kernbind_place from, void *bytes, uint64_t size,
                kernbind_error *error);
    /* Optional: without it, copies go through the host. The two sides never overlap. */
    int (*copy)(void *device, kernbind_place to, kernbind_place from, uint64_t size,
                kernbind_error *error);
    /* Optional: without it, fills are writes. The pattern's size divides `size`. */
    int (*fill)(void *device, kernbind_place to, uint64_t size, const void *pattern,
                uint32_t pattern_size, kernbind_error *error);

    /* Sets *program to anything. For source, the error's message is the build log. */
    int (*load)(void *device, const kernbind_code *code, void **program, kernbind_error *error);
    /* Optional. */
    void (*unload)(void *device, void *program);
    /* The program's kernel number `index`, or NULL after the last. Valid until the next call. */
    const kernbind_kernel *(*kernel)(void *device, void *program, uint32_t index);
    /* Runs a kernel to its end. */
    int (*run)(void *device, void *program, const kernbind_launch *launch, kernbind_error *error);
} kernbind_plugin;

/* Returns a table that is never freed. `version` is the newest that kernbind knows; a plug-in
 * written for only one version can ignore it. */
KERNBIND_PLUGIN_EXPORT const kernbind_plugin *kernbind_plugin_entry(uint32_t version);

#ifdef __cplusplus
}
#endif

#endif
