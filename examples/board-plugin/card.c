/* A board plug-in for a make-believe card: its banks are host memory, and it has two
 * fixed-function kernels. For a real card, replace `memory_at` and the kernels' loops with DMA and
 * register writes.
 *
 *     cc -O2 -shared -fPIC -I ../../include card.c -o libcard.so
 */
#include <kernbind_plugin.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define FAIL(...) (snprintf(error->message, sizeof error->message, __VA_ARGS__), 1)

typedef struct card {
    uint32_t bank_count;
    struct {
        uint64_t base;
        unsigned char *bytes;
    } banks[];
} card;

static unsigned char *memory_at(const card *self, kernbind_place place) {
    return self->banks[place.bank].bytes + (place.address - self->banks[place.bank].base);
}

static void card_close(void *device) {
    card *self = device;
    for (uint32_t bank = 0; bank < self->bank_count; bank++) free(self->banks[bank].bytes);
    free(self);
}

static int card_open(const kernbind_config *config, void **device, kernbind_error *error) {
    card *self = calloc(1, sizeof *self + config->bank_count * sizeof *self->banks);
    if (!self) return FAIL("out of memory");
    self->bank_count = config->bank_count;
    for (uint32_t bank = 0; bank < config->bank_count; bank++) {
        self->banks[bank].base = config->banks[bank].base;
        self->banks[bank].bytes = calloc(1, config->banks[bank].size);
        if (!self->banks[bank].bytes) {
            card_close(self);
            return FAIL("the host has no room for bank %s", config->banks[bank].tag);
        }
    }
    *device = self;
    return 0;
}

static void card_describe(void *device, kernbind_limits *limits) {
    (void)device;
    limits->concurrent = 1;
}

static int card_write(void *device, kernbind_place to, const void *bytes, uint64_t size,
                      kernbind_error *error) {
    (void)error;
    memcpy(memory_at(device, to), bytes, size);
    return 0;
}

static int card_read(void *device, kernbind_place from, void *bytes, uint64_t size,
                     kernbind_error *error) {
    (void)error;
    memcpy(bytes, memory_at(device, from), size);
    return 0;
}

/* Define CARD_MINIMAL to leave out the optional transfers, and see that nothing else changes. */
#ifndef CARD_MINIMAL
static int card_copy(void *device, kernbind_place to, kernbind_place from, uint64_t size,
                     kernbind_error *error) {
    return card_write(device, to, memory_at(device, from), size, error);
}

static int card_fill(void *device, kernbind_place to, uint64_t size, const void *pattern,
                     uint32_t pattern_size, kernbind_error *error) {
    (void)error;
    for (uint64_t done = 0; done < size; done += pattern_size)
        memcpy(memory_at(device, to) + done, pattern, pattern_size);
    return 0;
}
#endif

enum { VADD, INVERT };

/* One work-item adds `count` numbers, as an FPGA's task would. */
static const kernbind_parameter vadd_parameters[] = {
    {"a", "uint*", KERNBIND_READ_ONLY, 0},
    {"b", "uint*", KERNBIND_READ_ONLY, 0},
    {"sum", "uint*", KERNBIND_GLOBAL, 0},
    {"count", "uint", KERNBIND_SCALAR, sizeof(uint32_t)},
};

/* Each work-item inverts one byte. */
static const kernbind_parameter invert_parameters[] = {
    {"pixels", "uchar*", KERNBIND_GLOBAL, 0},
};

static const kernbind_kernel kernels[] = {
    [VADD] = {"vadd", vadd_parameters, COUNT(vadd_parameters), {1, 1, 1}},
    [INVERT] = {"invert", invert_parameters, COUNT(invert_parameters), {0, 0, 0}},
};

static int card_load(void *device, const kernbind_code *code, void **program,
                     kernbind_error *error) {
    (void)device;
    if (code->kind == KERNBIND_CODE_SOURCE)
        return FAIL("this card has no compiler; its built-in kernels are vadd and invert");
    /* A real card would check the bitstream here, and program itself with it. */
    *program = NULL;
    return 0;
}

static const kernbind_kernel *card_kernel(void *device, void *program, uint32_t index) {
    (void)device, (void)program;
    return index < COUNT(kernels) ? &kernels[index] : NULL;
}

static int run_vadd(card *self, const kernbind_argument *arguments, kernbind_error *error) {
    uint32_t count;
    memcpy(&count, arguments[3].bytes, sizeof count);
    uint32_t *numbers[3];
    for (int index = 0; index < 3; index++) {
        if (arguments[index].kind == KERNBIND_NULL || arguments[index].size / sizeof count < count)
            return FAIL("`%s` has fewer than %" PRIu32 " numbers", vadd_parameters[index].name, count);
        numbers[index] = (uint32_t *)memory_at(self, arguments[index].place);
    }
    for (uint32_t i = 0; i < count; i++) numbers[2][i] = numbers[0][i] + numbers[1][i];
    return 0;
}

static int run_invert(card *self, const kernbind_launch *launch, kernbind_error *error) {
    const kernbind_argument *pixels = &launch->arguments[0];
    uint64_t end = launch->offset[0] + launch->size[0];
    if (pixels->size < end) return FAIL("`pixels` has fewer than %" PRIu64 " bytes", end);
    unsigned char *bytes = memory_at(self, pixels->place);
    for (uint64_t i = launch->offset[0]; i < end; i++) bytes[i] = 255 - bytes[i];
    return 0;
}

static int card_run(void *device, void *program, const kernbind_launch *launch,
                    kernbind_error *error) {
    (void)program;
    if (launch->kernel == VADD) return run_vadd(device, launch->arguments, error);
    return run_invert(device, launch, error);
}

const kernbind_plugin *kernbind_plugin_entry(uint32_t version) {
    static const kernbind_plugin plugin = {
        .version = KERNBIND_PLUGIN_VERSION,
        .open = card_open,
        .close = card_close,
        .describe = card_describe,
        .write = card_write,
        .read = card_read,
#ifndef CARD_MINIMAL
        .copy = card_copy,
        .fill = card_fill,
#endif
        .load = card_load,
        .kernel = card_kernel,
        .run = card_run,
    };
    (void)version;
    return &plugin;
}
