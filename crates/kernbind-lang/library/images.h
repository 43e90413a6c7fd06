// OpenCL's 2D images and image arrays, on pitched linear memory. An image is a struct whose format fields are literals,
// so that after inlining only its own format's code is left. Channels are handled one by one, as scalars, because a
// CPU's compiler does not vectorise a loop that already holds vector arithmetic.

// `data` and the pitches are multiples of a pixel's size. Fields that do not apply are 0.
typedef struct {
    global uchar *data;
    global uchar *second;    // the plane of .y, when `planar`
    long layer_pitch;        // bytes
    int pitch, second_pitch; // bytes
    int width, height, layers;
    int channels;            // 1, 2 or 4
    int planar;              // two channels stored apart, as U and V often are
    int type;                // a channel data type, such as CLK_UNORM_INT8
    int depth, shift;        // for video: a channel has only `depth` bits, `shift` bits up from the lowest
} kb_image;

// An image with nothing between its rows and layers. `size` is its width, its height and its layers.
KB_FUNCTION kb_image kb_dense_image(global const uchar *data, uint4 size, int pixel_bytes, int channels, int type) {
    return (kb_image){.data = (global uchar *)data, .width = size.x, .height = size.y, .layers = size.z,
                      .pitch = size.x * pixel_bytes, .layer_pitch = (long)size.x * size.y * pixel_bytes,
                      .channels = channels, .type = type};
}

// The CLK_ flags. Their values differ between compilers, so they are only ever compared by name.
typedef uint kb_sampler;

#define kb_no_sampler (CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_NONE | CLK_FILTER_NEAREST)

KB_FUNCTION bool kb_addresses(kb_sampler sampler, uint mode) {
    uint modes = CLK_ADDRESS_NONE | CLK_ADDRESS_CLAMP | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_ADDRESS_REPEAT |
                 CLK_ADDRESS_MIRRORED_REPEAT;
    return (sampler & modes) == mode;
}

KB_FUNCTION bool kb_is_normalized(kb_sampler sampler) {
    return (sampler & (CLK_NORMALIZED_COORDS_FALSE | CLK_NORMALIZED_COORDS_TRUE)) == CLK_NORMALIZED_COORDS_TRUE;
}

KB_FUNCTION bool kb_is_linear(kb_sampler sampler) {
    return (sampler & (CLK_FILTER_NEAREST | CLK_FILTER_LINEAR)) == CLK_FILTER_LINEAR;
}

KB_FUNCTION int kb_channel_bits(int type) {
    if (type == CLK_UNORM_INT8 || type == CLK_SNORM_INT8 || type == CLK_UNSIGNED_INT8 || type == CLK_SIGNED_INT8) {
        return 8;
    }
    return type == CLK_FLOAT || type == CLK_UNSIGNED_INT32 || type == CLK_SIGNED_INT32 ? 32 : 16;
}

KB_FUNCTION bool kb_is_unorm(int type) { return type == CLK_UNORM_INT8 || type == CLK_UNORM_INT16; }

KB_FUNCTION bool kb_is_snorm(int type) { return type == CLK_SNORM_INT8 || type == CLK_SNORM_INT16; }

KB_FUNCTION bool kb_is_signed(int type) {
    return kb_is_snorm(type) || type == CLK_SIGNED_INT8 || type == CLK_SIGNED_INT16 || type == CLK_SIGNED_INT32;
}

KB_FUNCTION int kb_layers(kb_image image) { return image.layers ? image.layers : 1; }

// The largest integer that a channel holds.
KB_FUNCTION uint kb_peak(kb_image image) {
    int depth = image.depth ? image.depth : kb_channel_bits(image.type);
    return 0xffffffffu >> (32 - depth + kb_is_signed(image.type));
}

KB_FUNCTION global uchar *kb_row(kb_image image, int plane, int y, int layer) {
    global uchar *start = (plane ? image.second : image.data) + layer * image.layer_pitch;
    return start + (long)y * (plane ? image.second_pitch : image.pitch);
}

// The stored bits of one channel. The whole pixel is loaded as one word, which all its channels then share.
KB_FUNCTION uint kb_load_bits(kb_image image, int x, int y, int layer, int channel) {
    int bits = kb_channel_bits(image.type), pixel_bits = image.planar ? bits : bits * image.channels;
    global uchar *row = kb_row(image, image.planar ? channel : 0, y, layer);
    if (bits == 32 && pixel_bits > 32 && KB_CPU) return ((global uint *)row)[(long)x * image.channels + channel];
    if (pixel_bits == 128) {
        uint4 pixel = ((global uint4 *)row)[x];
        return channel == 0 ? pixel.x : channel == 1 ? pixel.y : channel == 2 ? pixel.z : pixel.w;
    }
    int start = image.planar ? 0 : bits * channel;
    uint word = pixel_bits == 8    ? row[x]
                : pixel_bits == 16 ? ((global ushort *)row)[x] >> start
                : pixel_bits == 32 ? ((global uint *)row)[x] >> start
                                   : (uint)(((global ulong *)row)[x] >> start);
    return word & (0xffffffffu >> (32 - bits));
}

KB_FUNCTION void kb_store_word(global uchar *row, int x, int bits, uint word) {
    if (bits == 8) row[x] = word;
    if (bits == 16) ((global ushort *)row)[x] = word;
    if (bits == 32) ((global uint *)row)[x] = word;
}

// Stores a pixel's channels, whose bits must fit. Outside the image it does nothing.
KB_FUNCTION void kb_store_bits(kb_image image, int x, int y, int layer, uint r, uint g, uint b, uint a) {
    if ((uint)x >= (uint)image.width || (uint)y >= (uint)image.height || (uint)layer >= (uint)kb_layers(image)) return;
    int bits = kb_channel_bits(image.type);
    global uchar *row = kb_row(image, 0, y, layer);
    if (image.planar || image.channels == 1) {
        kb_store_word(row, x, bits, r);
        if (image.planar) kb_store_word(kb_row(image, 1, y, layer), x, bits, g);
    } else if (bits * image.channels <= 32) {
        kb_store_word(row, x, bits * image.channels, r | g << bits | (image.channels == 4 ? b << 16 | a << 24 : 0));
    } else if (bits == 16) {
        ((global ulong *)row)[x] = (ulong)(b | a << 16) << 32 | (r | g << 16);
    } else if (KB_CPU) {
        global uint *pixel = (global uint *)row + (long)x * image.channels;
        pixel[0] = r;
        pixel[1] = g;
        if (image.channels == 4) {
            pixel[2] = b;
            pixel[3] = a;
        }
    } else if (image.channels == 2) {
        ((global uint2 *)row)[x] = (uint2)(r, g);
    } else {
        ((global uint4 *)row)[x] = (uint4)(r, g, b, a);
    }
}

// The integer that a channel's bits stand for.
KB_FUNCTION int kb_decode_int(kb_image image, uint stored) {
    int spare = 32 - kb_channel_bits(image.type);
    return kb_is_signed(image.type) ? (int)(stored << spare) >> spare : (int)(stored >> image.shift);
}

KB_FUNCTION float kb_decode_float(kb_image image, uint stored) {
    if (image.type == CLK_FLOAT) return as_float(stored);
    if (image.type == CLK_HALF_FLOAT) {
        ushort narrow = stored;
        return vload_half(0, (const half *)&narrow);
    }
    if (image.type == CLK_UNSIGNED_INT32) return stored;
    float value = kb_decode_int(image, stored), unit = 1.0f / kb_peak(image);
    if (kb_is_snorm(image.type)) return fmax(value * unit, -1.0f);
    return kb_is_unorm(image.type) ? value * unit : value;
}

// The bits for an integer, saturated.
KB_FUNCTION uint kb_encode_uint(kb_image image, uint value) { return min(value, kb_peak(image)) << image.shift; }

KB_FUNCTION uint kb_encode_int(kb_image image, int value) {
    if (!kb_is_signed(image.type)) return kb_encode_uint(image, max(value, 0));
    int peak = kb_peak(image);
    return clamp(value, -peak - 1, peak) & (2u * peak + 1);
}

// The bits for a float: saturated, rounded to nearest even, and 0 for NaN, unless the channel holds floats.
KB_FUNCTION uint kb_encode_float(kb_image image, float value) {
    if (image.type == CLK_FLOAT) return as_uint(value);
    if (image.type == CLK_HALF_FLOAT) {
        ushort narrow;
        vstore_half(value, 0, (half *)&narrow);
        return narrow;
    }
    if (kb_is_unorm(image.type)) {
        float inside = value > 0.0f ? value : 0.0f;
        inside = inside < 1.0f ? inside : 1.0f;
        return (uint)(int)rint(inside * kb_peak(image)) << image.shift;
    }
    if (!kb_is_signed(image.type)) return kb_encode_uint(image, convert_uint_sat_rte(value));
    float scaled = kb_is_snorm(image.type) ? value * kb_peak(image) : value;
    return kb_encode_int(image, scaled == scaled ? convert_int_sat_rte(scaled) : 0);
}

// The row or column that stands in for `index`. With no addressing mode it is the edge, so that no read can stray.
KB_FUNCTION int kb_address(kb_sampler sampler, int index, int size) {
    bool mirrored = kb_addresses(sampler, CLK_ADDRESS_MIRRORED_REPEAT);
    if (!mirrored && !kb_addresses(sampler, CLK_ADDRESS_REPEAT)) {
        // Unlike a clamp, this test is removed by a compiler that knows the loop's bounds, and loads become contiguous.
        return (uint)index < (uint)size ? index : ~(index >> 31) & (size - 1);
    }
    int period = mirrored ? 2 * size : size, phase = index % period;
    phase += phase < 0 ? period : 0;
    return phase < size ? phase : period - 1 - phase;
}

// The bits of one channel at any coordinates. All bits 0 is the border's colour in every format.
KB_FUNCTION uint kb_fetch_bits(kb_image image, kb_sampler sampler, int x, int y, int layer, int channel) {
    layer = kb_address(kb_no_sampler, layer, kb_layers(image));
    if (kb_addresses(sampler, CLK_ADDRESS_CLAMP)) {
        bool inside = (uint)x < (uint)image.width && (uint)y < (uint)image.height;
        return inside ? kb_load_bits(image, x, y, layer, channel) : 0;
    }
    y = kb_address(sampler, y, image.height);
    return kb_load_bits(image, kb_address(sampler, x, image.width), y, layer, channel);
}

// A channel that the image lacks reads as 0, or 1 for alpha.
KB_FUNCTION float kb_fetch_float(kb_image image, kb_sampler sampler, int x, int y, int layer, int channel) {
    if (channel >= image.channels) return channel == 3;
    return kb_decode_float(image, kb_fetch_bits(image, sampler, x, y, layer, channel));
}

KB_FUNCTION int kb_fetch_int(kb_image image, kb_sampler sampler, int x, int y, int layer, int channel) {
    if (channel >= image.channels) return channel == 3;
    return kb_decode_int(image, kb_fetch_bits(image, sampler, x, y, layer, channel));
}

// A float coordinate in pixels, small enough for an int. NaN becomes a point far outside.
KB_FUNCTION float kb_in_pixels(kb_sampler sampler, float s, int size) {
    if (kb_is_normalized(sampler)) {
        // Folding before scaling keeps the fraction of a coordinate that is many repeats away.
        if (kb_addresses(sampler, CLK_ADDRESS_REPEAT)) s -= floor(s);
        if (kb_addresses(sampler, CLK_ADDRESS_MIRRORED_REPEAT)) s = fabs(s - 2.0f * rint(0.5f * s));
        s *= size;
    }
    s = s > -0x1p30f ? s : -0x1p30f;
    return s < 0x1p30f ? s : 0x1p30f;
}

KB_FUNCTION float kb_mix_pixels(float a, float b, float t) {
    const float mixed = mix(a, b, t);
    return kb_unless_weightless(mixed, a, b, t);
}

KB_FUNCTION int kb_nearest_pixel(kb_sampler sampler, float s, int size) {
    return (int)floor(kb_in_pixels(sampler, s, size));
}

KB_FUNCTION int kb_nearest_layer(float layer) { return (int)rint(kb_in_pixels(kb_no_sampler, layer, 0)); }

KB_FUNCTION float kb_sample_float(kb_image image, kb_sampler sampler, float s, float t, int layer, int channel) {
    if (channel >= image.channels) return channel == 3;
    bool linear = kb_is_linear(sampler);
    float u = kb_in_pixels(sampler, s, image.width) - (linear ? 0.5f : 0.0f);
    float v = kb_in_pixels(sampler, t, image.height) - (linear ? 0.5f : 0.0f);
    if (linear && kb_is_normalized(sampler)) {
        u = kb_snap(u, image.width);
        v = kb_snap(v, image.height);
    }
    int x = (int)floor(u), y = (int)floor(v);
    float first = kb_fetch_float(image, sampler, x, y, layer, channel);
    if (!linear) return first;
    float across = u - floor(u), down = v - floor(v);
    float upper = kb_mix_pixels(first, kb_fetch_float(image, sampler, x + 1, y, layer, channel), across);
    float lower = kb_mix_pixels(kb_fetch_float(image, sampler, x, y + 1, layer, channel),
                                kb_fetch_float(image, sampler, x + 1, y + 1, layer, channel), across);
    return kb_mix_pixels(upper, lower, down);
}

// Integers are never filtered.
KB_FUNCTION int kb_sample_int(kb_image image, kb_sampler sampler, float s, float t, int layer, int channel) {
    int x = kb_nearest_pixel(sampler, s, image.width), y = kb_nearest_pixel(sampler, t, image.height);
    return kb_fetch_int(image, sampler, x, y, layer, channel);
}

#define kb_read_channels(type, read, image, sampler, p, layer)                                 \
    (type)(read(image, sampler, p.x, p.y, layer, 0), read(image, sampler, p.x, p.y, layer, 1), \
           read(image, sampler, p.x, p.y, layer, 2), read(image, sampler, p.x, p.y, layer, 3))

#define kb_write_channels(encode, image, p, layer, color)                                 \
    kb_store_bits(image, p.x, p.y, layer, encode(image, color.x), encode(image, color.y), \
                  encode(image, color.z), encode(image, color.w))

KB_FUNCTION float4 kb_read_imagef(kb_image image, kb_sampler sampler, int2 p) {
    return kb_read_channels(float4, kb_fetch_float, image, sampler, p, 0);
}
KB_FUNCTION float4 kb_read_imagef(kb_image image, kb_sampler sampler, float2 p) {
    return kb_read_channels(float4, kb_sample_float, image, sampler, p, 0);
}
KB_FUNCTION float4 kb_read_imagef(kb_image image, int2 p) {
    return kb_read_channels(float4, kb_fetch_float, image, kb_no_sampler, p, 0);
}
KB_FUNCTION float4 kb_read_imagef(kb_image image, kb_sampler sampler, int4 p) {
    return kb_read_channels(float4, kb_fetch_float, image, sampler, p, p.z);
}
KB_FUNCTION float4 kb_read_imagef(kb_image image, kb_sampler sampler, float4 p) {
    return kb_read_channels(float4, kb_sample_float, image, sampler, p, kb_nearest_layer(p.z));
}
KB_FUNCTION float4 kb_read_imagef(kb_image image, int4 p) {
    return kb_read_channels(float4, kb_fetch_float, image, kb_no_sampler, p, p.z);
}

KB_FUNCTION int4 kb_read_imagei(kb_image image, kb_sampler sampler, int2 p) {
    return kb_read_channels(int4, kb_fetch_int, image, sampler, p, 0);
}
KB_FUNCTION int4 kb_read_imagei(kb_image image, kb_sampler sampler, float2 p) {
    return kb_read_channels(int4, kb_sample_int, image, sampler, p, 0);
}
KB_FUNCTION int4 kb_read_imagei(kb_image image, int2 p) {
    return kb_read_channels(int4, kb_fetch_int, image, kb_no_sampler, p, 0);
}
KB_FUNCTION int4 kb_read_imagei(kb_image image, kb_sampler sampler, int4 p) {
    return kb_read_channels(int4, kb_fetch_int, image, sampler, p, p.z);
}
KB_FUNCTION int4 kb_read_imagei(kb_image image, kb_sampler sampler, float4 p) {
    return kb_read_channels(int4, kb_sample_int, image, sampler, p, kb_nearest_layer(p.z));
}
KB_FUNCTION int4 kb_read_imagei(kb_image image, int4 p) {
    return kb_read_channels(int4, kb_fetch_int, image, kb_no_sampler, p, p.z);
}

KB_FUNCTION uint4 kb_read_imageui(kb_image image, kb_sampler sampler, int2 p) {
    return kb_read_channels(uint4, kb_fetch_int, image, sampler, p, 0);
}
KB_FUNCTION uint4 kb_read_imageui(kb_image image, kb_sampler sampler, float2 p) {
    return kb_read_channels(uint4, kb_sample_int, image, sampler, p, 0);
}
KB_FUNCTION uint4 kb_read_imageui(kb_image image, int2 p) {
    return kb_read_channels(uint4, kb_fetch_int, image, kb_no_sampler, p, 0);
}
KB_FUNCTION uint4 kb_read_imageui(kb_image image, kb_sampler sampler, int4 p) {
    return kb_read_channels(uint4, kb_fetch_int, image, sampler, p, p.z);
}
KB_FUNCTION uint4 kb_read_imageui(kb_image image, kb_sampler sampler, float4 p) {
    return kb_read_channels(uint4, kb_sample_int, image, sampler, p, kb_nearest_layer(p.z));
}
KB_FUNCTION uint4 kb_read_imageui(kb_image image, int4 p) {
    return kb_read_channels(uint4, kb_fetch_int, image, kb_no_sampler, p, p.z);
}

KB_FUNCTION void kb_write_imagef(kb_image image, int2 p, float4 color) {
    kb_write_channels(kb_encode_float, image, p, 0, color);
}
KB_FUNCTION void kb_write_imagef(kb_image image, int4 p, float4 color) {
    kb_write_channels(kb_encode_float, image, p, p.z, color);
}

KB_FUNCTION void kb_write_imagei(kb_image image, int2 p, int4 color) {
    kb_write_channels(kb_encode_int, image, p, 0, color);
}
KB_FUNCTION void kb_write_imagei(kb_image image, int4 p, int4 color) {
    kb_write_channels(kb_encode_int, image, p, p.z, color);
}

KB_FUNCTION void kb_write_imageui(kb_image image, int2 p, uint4 color) {
    kb_write_channels(kb_encode_uint, image, p, 0, color);
}
KB_FUNCTION void kb_write_imageui(kb_image image, int4 p, uint4 color) {
    kb_write_channels(kb_encode_uint, image, p, p.z, color);
}

KB_FUNCTION int kb_get_image_width(kb_image image) { return image.width; }

KB_FUNCTION int kb_get_image_height(kb_image image) { return image.height; }

KB_FUNCTION int2 kb_get_image_dim(kb_image image) { return (int2)(image.width, image.height); }

KB_FUNCTION size_t kb_get_image_array_size(kb_image image) { return kb_layers(image); }

KB_FUNCTION int kb_get_image_channel_data_type(kb_image image) { return image.type; }

KB_FUNCTION int kb_get_image_channel_order(kb_image image) {
    return image.channels == 1 ? CLK_R : image.channels == 2 ? CLK_RG : CLK_RGBA;
}
