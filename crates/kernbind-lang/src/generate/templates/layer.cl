#define $AT_xres $XRES
#define $AT_yres $YRES
#define $AT_res ((float2)($XRES, $YRES))
#define $AT_channels $CHANNELS
#define $AT_border $BORDER

KB_FUNCTION $TYPE $AT_fetch(const kb_context *kb, int x, int y) {
    y = $ROW;
    int z = 0; //? MOVED
    $READ
    const bool near_y = $NEARY;
    if ((uint)x >= $XHELD || (!near_y && (uint)y >= $YHELD)) return 0; //? ZEROBORDER
    return $AT_load(kb, $BORDERINDEX(x, $XHELD), near_y ? y : $BORDERINDEX(y, $YHELD), 0); //? !WINDOW
    return $AT_load(kb, x, y, 0); //? WINDOW
}

KB_FUNCTION $TYPE $AT_bufferIndex(const kb_context *kb, int2 p) { return $AT_fetch(kb, p.x, p.y); }

// A pixel before its colour is converted, and the conversion. That is affine, so a mean of many needs it once.
KB_FUNCTION $TYPE $AT_encodedIndex(const kb_context *kb, int2 p) {
    const int y = p.y; //? ENCODED
    return $AT_samples(kb, $BORDERINDEX(p.x, $XRES), $BORDERINDEX($ROW, $YRES)).xyz; //? ENCODED
    return $AT_fetch(kb, p.x, p.y); //? !ENCODED
}

KB_FUNCTION $TYPE $AT_decode(const kb_context *kb, $TYPE value) {
    return $AT_color_of((float4)(value, 1)).xyz; //? ENCODED
    return value; //? !ENCODED
}

KB_FUNCTION void $AT_setIndex(kb_context *kb, int2 p, $TYPE value) {
    int x = p.x, y = p.y;
    if ((uint)x < $XRES && (uint)y < $YRES) {
        y = $ROW;
        int z = 0; //? MOVED
        $WRITE
        if ((uint)x >= $XHELD || (uint)y >= $YHELD) return; //? PART
        $AT_store(kb, x, y, 0, value);
    }
    else kb_report(kb, 2 * $NUMBER, kb->sites[2 * $NUMBER + 1], x, y, 0); //? CHECKRANGE
}

KB_FUNCTION float2 $AT_pixelToBuffer(const kb_context *kb, float2 p) { return (float2)(p.x - 0.5f, p.y - 0.5f); }
KB_FUNCTION float2 $AT_textureToBuffer(const kb_context *kb, float2 p) {
    return (float2)(p.x * $XRES - 0.5f, p.y * $YRES - 0.5f);
}
KB_FUNCTION float2 $AT_imageToBuffer(const kb_context *kb, float2 p) {
    return (float2)((p.x * $LONGEST + ($XRES - 1)) * 0.5f, (p.y * $LONGEST + ($YRES - 1)) * 0.5f);
}
KB_FUNCTION float2 $AT_bufferToPixel(const kb_context *kb, float2 p) { return p + 0.5f; }
KB_FUNCTION float2 $AT_bufferToTexture(const kb_context *kb, float2 p) { return (p + 0.5f) / $AT_res; }
KB_FUNCTION float2 $AT_bufferToImage(const kb_context *kb, float2 p) { return (2 * p + 1 - $AT_res) / $LONGEST; }
KB_FUNCTION float3 $AT_imageToWorld(const kb_context *kb, float2 p) { return (float3)(p, 0); }
KB_FUNCTION float2 $AT_worldToImage(const kb_context *kb, float3 p) { return p.xy; }

KB_FUNCTION float3 $AT_image3ToWorld(const kb_context *kb, float3 p) { return p; }
KB_FUNCTION float3 $AT_worldToImage3(const kb_context *kb, float3 p) { return p; }

KB_FUNCTION $TYPE $AT_nearest(const kb_context *kb, float2 p) {
    return $AT_fetch(kb, kb_cell_index(p.x + 0.5f), kb_cell_index(p.y + 0.5f));
}

KB_FUNCTION $TYPE $AT_between($TYPE a, $TYPE b, float t) { //? FLOAT
    const $TYPE mixed = a + (b - a) * t; //? FLOAT
    return kb_unless_weightless(mixed, a, b, t); //? FLOAT
} //? FLOAT

KB_FUNCTION $TYPE $AT_bufferSample(const kb_context *kb, float2 p) {
    return $AT_nearest(kb, p); //? !FLOAT
    // Clamping the position instead leaves the four pixels side by side. //? CLAMPED
    p = (float2)(kb_within(p.x, $XRES - 1), kb_within(p.y, $YRES - 1)); //? CLAMPED
    const int x = clamp((int)p.x, 0, $XRES - 2), y = clamp((int)p.y, 0, $YRES - 2); //? CLAMPED
    const float across = p.x - x, up = p.y - y; //? CLAMPED
    const int x = kb_cell_index(p.x), y = kb_cell_index(p.y); //? BORDERED
    const float across = kb_unit_range(p.x - x), up = kb_unit_range(p.y - y); //? BORDERED
    const $TYPE a = $AT_fetch(kb, x, y), b = $AT_fetch(kb, x + 1, y); //? FLOAT
    const $TYPE c = $AT_fetch(kb, x, y + 1), d = $AT_fetch(kb, x + 1, y + 1); //? FLOAT
    return $AT_between($AT_between(a, b, across), $AT_between(c, d, across), up); //? FLOAT
}

KB_FUNCTION $TYPE $AT_scaled_sample(const kb_context *kb, float2 p) {
    return $AT_nearest(kb, p); //? !FLOAT
    return $AT_bufferSample(kb, (float2)(kb_snap(p.x, $XRES), kb_snap(p.y, $YRES))); //? FLOAT
}

KB_FUNCTION $TYPE $AT_imageSample(const kb_context *kb, float2 p) { return $AT_scaled_sample(kb, $AT_imageToBuffer(kb, p)); }
KB_FUNCTION $TYPE $AT_textureSample(const kb_context *kb, float2 p) { return $AT_scaled_sample(kb, $AT_textureToBuffer(kb, p)); }
KB_FUNCTION $TYPE $AT_worldSample(const kb_context *kb, float3 p) { return $AT_imageSample(kb, p.xy); }
KB_FUNCTION $TYPE $AT_imageNearest(const kb_context *kb, float2 p) { return $AT_nearest(kb, $AT_imageToBuffer(kb, p)); }
KB_FUNCTION $TYPE $AT_textureNearest(const kb_context *kb, float2 p) { return $AT_nearest(kb, $AT_textureToBuffer(kb, p)); }
KB_FUNCTION $TYPE $AT_worldNearest(const kb_context *kb, float3 p) { return $AT_imageNearest(kb, p.xy); }

// The mean over a rectangle in buffer space, of at least one pixel and at most twice the layer.
KB_FUNCTION $TYPE $AT_rectangle(const kb_context *kb, float2 p, float2 size, bool is_clipped) {
    return $AT_nearest(kb, p); //? !FLOAT
    const float2 reach = fmin(fmax(fabs(size), 1.0f), 2 * $AT_res) / 2; //? FLOAT
    const float2 first = is_clipped ? (float2)0 : -0x1p22f, last = is_clipped ? $AT_res : 0x1p22f; //? FLOAT
    const float2 low = fmin(fmax(p + 0.5f - reach, first), last), high = fmin(fmax(p + 0.5f + reach, first), last); //? FLOAT
    if (high.x <= low.x || high.y <= low.y) return 0; //? FLOAT
    $TYPE sum = 0; //? FLOAT
    for (int y = (int)floor(low.y); y < high.y; y++) //? FLOAT
        for (int x = (int)floor(low.x); x < high.x; x++) //? FLOAT
            sum += $AT_fetch(kb, x, y) * ($SCALAR)((fmin(x + 1.0f, high.x) - fmax((float)x, low.x)) * (fmin(y + 1.0f, high.y) - fmax((float)y, low.y))); //? FLOAT
    return sum / ($SCALAR)((high.x - low.x) * (high.y - low.y)); //? FLOAT
}

KB_FUNCTION $TYPE $AT_bufferSampleRect(const kb_context *kb, float2 p, float2 size) {
    return $AT_rectangle(kb, p, size, false);
}
KB_FUNCTION $TYPE $AT_bufferSampleRectClip(const kb_context *kb, float2 p, float2 size) {
    return $AT_rectangle(kb, p, size, true);
}
KB_FUNCTION $TYPE $AT_imageSampleRect(const kb_context *kb, float2 p, float2 size) {
    return $AT_rectangle(kb, $AT_imageToBuffer(kb, p), size * ($LONGEST / 2.0f), false);
}
KB_FUNCTION $TYPE $AT_imageSampleRectClip(const kb_context *kb, float2 p, float2 size) {
    return $AT_rectangle(kb, $AT_imageToBuffer(kb, p), size * ($LONGEST / 2.0f), true);
}
KB_FUNCTION $TYPE $AT_textureSampleRect(const kb_context *kb, float2 p, float2 size) {
    return $AT_rectangle(kb, $AT_textureToBuffer(kb, p), size * $AT_res, false);
}
KB_FUNCTION $TYPE $AT_textureSampleRectClip(const kb_context *kb, float2 p, float2 size) {
    return $AT_rectangle(kb, $AT_textureToBuffer(kb, p), size * $AT_res, true);
}

// The change over one pixel of the output, by central differences.
KB_FUNCTION $TYPE $AT_dCdxAt(const kb_context *kb, float2 p) {
    return ($AT_imageSample(kb, p + at_dPdx_image(kb)) - $AT_imageSample(kb, p - at_dPdx_image(kb))) / ($SCALAR)2;
}
KB_FUNCTION $TYPE $AT_dCdyAt(const kb_context *kb, float2 p) {
    return ($AT_imageSample(kb, p + at_dPdy_image(kb)) - $AT_imageSample(kb, p - at_dPdy_image(kb))) / ($SCALAR)2;
}
KB_FUNCTION $TYPE $AT_dCdx(const kb_context *kb) { return $AT_dCdxAt(kb, at_P_image(kb)); }
KB_FUNCTION $TYPE $AT_dCdy(const kb_context *kb) { return $AT_dCdyAt(kb, at_P_image(kb)); }
