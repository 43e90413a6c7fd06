/* A plug-in that was built against version 1 of the header, whose layouts it spells out itself. */
#include <stdint.h>
#include <string.h>

typedef struct { const char *tag; uint64_t base, size; } bank;
typedef struct { const char *name, *options; const bank *banks; uint32_t bank_count, index; } config;
typedef struct { uint64_t address; uint32_t bank; } place;
typedef struct { const void *bytes; uint64_t size; const char *options; uint32_t kind; } code;
typedef struct { const char *name, *type_name; uint32_t kind, size; } parameter;
typedef struct { const char *name; const parameter *parameters; uint32_t count, group[3]; } kernel;
typedef struct { const void *bytes; uint64_t size; place at; uint32_t kind; } argument;
typedef struct {
    const argument *arguments;
    uint64_t size[3], group[3], offset[3];
    uint32_t argument_count, dimensions, kernel, unit;
} launch;

static uint32_t memory[1 << 14];

static int open_card(const config *given, void **device, char *error) {
    *device = memory;
    return given->bank_count != 1 || given->banks[0].size != sizeof memory;
}

static void close_card(void *device) {}

static int write_bytes(void *device, place to, const void *bytes, uint64_t size, char *error) {
    memcpy((char *)device + to.address, bytes, size);
    return 0;
}

static int read_bytes(void *device, place from, void *bytes, uint64_t size, char *error) {
    memcpy(bytes, (char *)device + from.address, size);
    return 0;
}

static int load(void *device, const code *given, void **program, char *error) { return given->kind != 0; }

static const kernel *describe_kernel(void *device, void *program, uint32_t index) {
    static const parameter x = {"x", "uint*", 1, 0};
    static const kernel bump = {"bump", &x, 1, {0, 0, 0}};
    return index == 0 ? &bump : NULL;
}

static int run(void *device, void *program, const launch *work, char *error) {
    for (uint64_t i = 0; i < work->size[0]; i++) memory[work->arguments[0].at.address / 4 + i] += 7;
    return work->argument_count != 1 || work->arguments[0].kind != 1;
}

const void *kernbind_plugin_entry(uint32_t newest) {
    static const struct {
        uint32_t version;
        void *open, *close, *describe, *write, *read, *copy, *fill, *load, *unload, *kernel, *run;
    } table = {1, open_card, close_card, NULL, write_bytes, read_bytes, NULL, NULL, load, NULL, describe_kernel, run};
    return &table;
}
