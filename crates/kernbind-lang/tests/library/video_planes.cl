// Planes as a decoder gives them, with literal formats as the generator writes them.

#define PLANE(pixels, pitch_bytes) .data = pixels, .width = WIDTH, .height = HEIGHT, .pitch = pitch_bytes

constant kb_sampler sampler = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;

// Turns 10-bit chroma by 180 degrees, from two planes of low bits into one plane of pairs in the high bits, and back.
kernel void turn(global uchar *u, global uchar *v, global uchar *pairs, global float2 *seen, global uchar *back) {
    kb_image apart = {PLANE(u, 2 * WIDTH + 2), .second = v, .second_pitch = 2 * WIDTH + 6, .planar = 1, .channels = 2,
                      .type = CLK_UNORM_INT16, .depth = 10};
    kb_image joined = {PLANE(pairs, 4 * WIDTH), .channels = 2, .type = CLK_UNORM_INT16, .depth = 10, .shift = 6};
    kb_image again = apart;
    again.data = back;
    again.second = back + apart.pitch * HEIGHT;
    int y = get_global_id(0);
    for (int x = 0; x < WIDTH; x++) {
        int2 opposite = (int2)(WIDTH - 1 - x, HEIGHT - 1 - y);
        kb_write_imagef(joined, (int2)(x, y), kb_read_imagef(apart, sampler, opposite));
        float4 color = kb_read_imagef(joined, (int2)(x, y));
        seen[y * WIDTH + x] = color.xy;
        kb_write_imagef(again, opposite, color);
    }
}

// Reads that OpenCL leaves undefined.
kernel void stray(global uchar *pixels, global float *out) {
    kb_image image = {PLANE(pixels, WIDTH), .channels = 1, .type = CLK_UNSIGNED_INT8};
    out[0] = kb_read_imageui(image, (int2)(INT_MIN, -1)).x;
    out[1] = kb_read_imageui(image, (int2)INT_MAX).x;
    out[2] = kb_read_imageui(image, sampler, (float2)(out[2], -out[3])).x;
    out[3] = kb_read_imageui(image, CLK_ADDRESS_REPEAT | CLK_NORMALIZED_COORDS_FALSE, (int2)(-1, HEIGHT)).x;
}

// The largest value of each depth reads as exactly 1.
kernel void peaks(global uchar *pixels, global float *out) {
#pragma unroll
    for (int depth = 8; depth <= 16; depth++) {
        kb_image image = {PLANE(pixels, 0), .channels = 1, .type = CLK_UNORM_INT16, .depth = depth, .shift = 16 - depth};
        out[depth - 8] = kb_read_imagef(image, (int2)0).x;
    }
}
