// The same kernels for real images and, with OURS, for images.h; with ARRAY, for image arrays. The format is a run-time
// value, so that one program serves them all.

typedef struct {
    int width, height, layers, pitch, channels, type;
    int kind; // which functions suit the type: 0 for float, 1 for int, 2 for uint
} Format;

#if OURS
#define CALL(name) kb_##name
#define SAMPLER kb_sampler
#define IMAGE kb_image
#define PARAMETER(access) global uchar *pixels
#define OPEN                                                                                           \
    kb_image image = {.data = pixels, .width = f->width, .height = f->height, .layers = f->layers,     \
                      .pitch = f->pitch, .layer_pitch = f->pitch * f->height, .channels = f->channels, \
                      .type = f->type}
#else
#define CALL(name) name
#define SAMPLER sampler_t
#if ARRAY
#define IMAGE image2d_array_t
#else
#define IMAGE image2d_t
#endif
#define PARAMETER(access) access IMAGE image
#define OPEN
#endif

#if ARRAY
#define AT(p) (p)
#else
#define AT(p) (p).xy
#endif

#define READ(arguments)                                  \
    (kind == 0   ? as_uint4(CALL(read_imagef) arguments) \
     : kind == 1 ? as_uint4(CALL(read_imagei) arguments) \
                 : CALL(read_imageui) arguments)

__attribute__((noinline)) uint4 sample(IMAGE image, SAMPLER sampler, float4 p, int kind) {
    return READ((image, sampler, AT(p)));
}

__attribute__((noinline)) uint4 fetch(IMAGE image, SAMPLER sampler, int4 p, int kind) {
    return READ((image, sampler, AT(p)));
}

#define WITH(function, normalized, address, filter, p)                                               \
    {                                                                                                \
        const SAMPLER sampler = CLK_NORMALIZED_COORDS_##normalized | CLK_ADDRESS_##address | filter; \
        *out++ = function(image, sampler, p, kind);                                                  \
    }

#define EVERY_ADDRESSING(filter)                      \
    WITH(sample, FALSE, CLAMP, filter, point)         \
    WITH(sample, FALSE, CLAMP_TO_EDGE, filter, point) \
    WITH(sample, TRUE, CLAMP, filter, share)          \
    WITH(sample, TRUE, CLAMP_TO_EDGE, filter, share)  \
    WITH(sample, TRUE, REPEAT, filter, share)         \
    WITH(sample, TRUE, MIRRORED_REPEAT, filter, share)

// Gives 18 results for each point.
kernel void read(PARAMETER(read_only), global Format *f, global float4 *points, global uint4 *out) {
    OPEN;
    int kind = f->kind;
    float4 point = points[get_global_id(0)];
    // Moved off the pixels' edges, where the rounding of the division would choose the pixel.
    // PoCL wrongly scales a normalised read's layer too, which leaves only the first and the last to agree on.
    float4 share = (float4)((point.xy + 1.0f / 64) / (float2)(f->width, f->height), point.z < 1 ? 0 : 9, 0);
    int4 whole = convert_int4_rtn(point);
    int4 inside = clamp(whole, (int4)0, (int4)(f->width, f->height, max(f->layers, 1), 1) - 1);
    out += 18 * get_global_id(0);
    *out++ = (uint4)(CALL(get_image_width)(image), CALL(get_image_height)(image), as_uint2(CALL(get_image_dim)(image)));
    *out = (uint4)(CALL(get_image_channel_data_type)(image), CALL(get_image_channel_order)(image), 0, 0);
#if ARRAY
    out->z = CALL(get_image_array_size)(image);
#endif
    out++;
    *out++ = READ((image, AT(inside)));
    WITH(fetch, FALSE, NONE, CLK_FILTER_NEAREST, inside)
    WITH(fetch, FALSE, CLAMP, CLK_FILTER_NEAREST, whole)
    WITH(fetch, FALSE, CLAMP_TO_EDGE, CLK_FILTER_NEAREST, whole)
    EVERY_ADDRESSING(CLK_FILTER_NEAREST)
    if (kind == 0) {
        EVERY_ADDRESSING(CLK_FILTER_LINEAR)
    }
}

// Writes a box that is one pixel larger than the image on every side. A real image is spared the outside.
kernel void write(PARAMETER(write_only), global Format *f, global uint4 *colors) {
    OPEN;
    int item = get_global_id(0), row = item / (f->width + 2);
    int4 p = (int4)(item % (f->width + 2), row % (f->height + 2), ARRAY ? row / (f->height + 2) : 1, 1) - 1;
    if (!OURS && any(p < 0 || p >= (int4)(f->width, f->height, max(f->layers, 1), 1))) return;
    if (f->kind == 0) CALL(write_imagef)(image, AT(p), as_float4(colors[item]));
    if (f->kind == 1) CALL(write_imagei)(image, AT(p), as_int4(colors[item]));
    if (f->kind == 2) CALL(write_imageui)(image, AT(p), colors[item]);
}
