// Three ways for one work-item to blend a logo onto a frame of packed 24-bit YCbCr.
//
// The host defines WIDTH and HEIGHT, and BLOCK_ROWS: as many rows as fit in local memory. It pads
// the logo and its mask to a box of whole 512-bit words, with a mask byte for each byte of the logo.
// `box` is that box's left edge and width in words, and its top edge and height in rows.

#define TASK kernel __attribute__((reqd_work_group_size(1, 1, 1))) void
#define ROW_WORDS (WIDTH * 3 / 64)
#define BLEND(frame, logo, mask) (((frame) * (255 - (mask)) + (logo) * (mask) + 127) / 255)

TASK by_pixel(global const uchar *input, global uchar *output, global const uchar *logo,
              global const uchar *mask, uint4 box) {
    uint left = box.s0 * 64, width = box.s1 * 64, top = box.s2, height = box.s3;
    for (uint y = 0; y < HEIGHT; y++) {
        __attribute__((xcl_pipeline_loop(1)))
        pixels: for (uint x = 0; x < WIDTH; x++) {
            for (uint byte = 3 * x; byte < 3 * x + 3; byte++) {
                uint value = input[y * WIDTH * 3 + byte], at = (y - top) * width + byte - left;
                if (y - top < height && byte - left < width) value = BLEND(value, logo[at], mask[at]);
                output[y * WIDTH * 3 + byte] = value;
            }
        }
    }
}

uint16 blend_word(uint16 frame, uint16 logo, uint16 mask) {
    uint16 result = 0;
    for (uint shift = 0; shift < 32; shift += 8)
        result |= BLEND(frame >> shift & 255, logo >> shift & 255, mask >> shift & 255) << shift;
    return result;
}

// A memory port is 512 bits wide, so this one fills it.
TASK by_word(global const uint16 *input, global uint16 *output, global const uint16 *logo,
             global const uint16 *mask, uint4 box) {
    uint left = box.s0, width = box.s1, top = box.s2, height = box.s3;
    for (uint y = 0; y < HEIGHT; y++) {
        __attribute__((xcl_pipeline_loop(1)))
        words: for (uint x = 0; x < ROW_WORDS; x++) {
            uint16 word = input[y * ROW_WORDS + x];
            uint at = (y - top) * width + x - left;
            if (y - top < height && x - left < width) word = blend_word(word, logo[at], mask[at]);
            output[y * ROW_WORDS + x] = word;
        }
    }
}

// Reads and writes in long bursts, with the blending done in local memory in between.
TASK by_block(global const uint16 *input, global uint16 *output, global const uint16 *logo,
              global const uint16 *mask, uint4 box) {
    local uint16 block[BLOCK_ROWS * ROW_WORDS];
    uint left = box.s0, width = box.s1, top = box.s2, height = box.s3;
    for (uint first = 0; first < HEIGHT; first += BLOCK_ROWS) {
        uint rows = min((uint)BLOCK_ROWS, HEIGHT - first);
        __attribute__((xcl_pipeline_loop(1)))
        reading: for (uint i = 0; i < rows * ROW_WORDS; i++) block[i] = input[first * ROW_WORDS + i];

        for (uint y = max(first, top); y < min(first + rows, top + height); y++) {
            local uint16 *row = block + (y - first) * ROW_WORDS + left;
            uint at = (y - top) * width;
            __attribute__((xcl_pipeline_loop(1)))
            blending: for (uint x = 0; x < width; x++) row[x] = blend_word(row[x], logo[at + x], mask[at + x]);
        }

        __attribute__((xcl_pipeline_loop(1)))
        writing: for (uint i = 0; i < rows * ROW_WORDS; i++) output[first * ROW_WORDS + i] = block[i];
    }
}
