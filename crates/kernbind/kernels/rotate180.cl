// Turns a video or picture upside down, with nothing lost. FFmpeg's program_opencl runs it too.
kernel void rotate180(write_only image2d_t dst, uint index, read_only image2d_t src) {
    const int x = get_global_id(0), y = get_global_id(1);
    const int2 opposite = (int2)(get_image_width(dst) - 1 - x, get_image_height(dst) - 1 - y);
    write_imagef(dst, (int2)(x, y), read_imagef(src, opposite));
}
