#define $AT_xres $XRES
#define $AT_yres $YRES
#define $AT_zres $ZRES
#define $AT_stride_x $STRIDEX
#define $AT_stride_y $STRIDEY
#define $AT_stride_z $STRIDEZ
#define $AT_stride_offset $OFFSET
#define $AT_border $BORDER

KB_FUNCTION bool $AT_valid(const kb_context *kb, int x, int y, int z) {
    return (uint)x < $XRES && (uint)y < $YRES && (uint)z < $ZRES;
}

KB_FUNCTION $TYPE $AT_getAt(const kb_context *kb, int x, int y, int z) {
    $READ
    if ((uint)x >= $XHELD || (uint)y >= $YHELD || (uint)z >= $ZHELD) return 0; //? ZEROBORDER
    return $AT_load(kb, $BORDERINDEX(x, $XHELD), $NEARY ? y : $BORDERINDEX(y, $YHELD), $BORDERINDEX(z, $ZHELD)); //? !WINDOW
    return $AT_load(kb, x, y, z); //? WINDOW
}

KB_FUNCTION void $AT_setAt(kb_context *kb, int x, int y, int z, $TYPE value) {
    if ($AT_valid(kb, x, y, z)) {
        $WRITE
        if ((uint)x >= $XHELD || (uint)y >= $YHELD || (uint)z >= $ZHELD) return; //? PART
        $AT_store(kb, x, y, z, value);
    }
    else kb_report(kb, 2 * $NUMBER, kb->sites[2 * $NUMBER + 1], x, y, z); //? CHECKRANGE
}

KB_FUNCTION $TYPE $AT_between($TYPE a, $TYPE b, float t) { //? FLOAT
    const $TYPE mixed = a + (b - a) * t; //? FLOAT
    return kb_unless_weightless(mixed, a, b, t); //? FLOAT
} //? FLOAT

// Interpolates within slice `z`.
KB_FUNCTION $TYPE $AT_sample_slice(const kb_context *kb, float px, float py, int z) {
    return $AT_getAt(kb, kb_cell_index(px), kb_cell_index(py), z); //? !FLOAT
    // Clamping the position instead leaves the four voxels side by side. //? CLAMPED
    px = kb_within(px - 0.5f, $XRES - 1), py = kb_within(py - 0.5f, $YRES - 1); //? CLAMPED
    const int x = clamp((int)px, 0, $XRES - 2), y = clamp((int)py, 0, $YRES - 2); //? CLAMPED
    const float across = px - x, up = py - y; //? CLAMPED
    const int x = kb_cell_index(px - 0.5f), y = kb_cell_index(py - 0.5f); //? BORDERED
    const float across = kb_unit_range(px - 0.5f - x), up = kb_unit_range(py - 0.5f - y); //? BORDERED
    const $TYPE a = $AT_getAt(kb, x, y, z), b = $AT_getAt(kb, x + 1, y, z); //? FLOAT
    const $TYPE c = $AT_getAt(kb, x, y + 1, z), d = $AT_getAt(kb, x + 1, y + 1, z); //? FLOAT
    return $AT_between($AT_between(a, b, across), $AT_between(c, d, across), up); //? FLOAT
}

KB_FUNCTION $TYPE $AT_sample2d(const kb_context *kb, fpreal2 p) { return $AT_sample_slice(kb, p.x, p.y, 0); }
KB_FUNCTION $TYPE $AT_sample2d(const kb_context *kb, fpreal3 p) { return $AT_sample_slice(kb, p.x, p.y, kb_cell_index(p.z)); }
KB_FUNCTION $TYPE $AT_sample2d(const kb_context *kb, float2 p) { return $AT_sample_slice(kb, p.x, p.y, 0); } //? WIDE
KB_FUNCTION $TYPE $AT_sample2d(const kb_context *kb, float3 p) { return $AT_sample2d(kb, convert_double3(p)); } //? WIDE

KB_FUNCTION $TYPE $AT_sample(const kb_context *kb, float3 p) {
    return $AT_sample_slice(kb, p.x, p.y, kb_cell_index(p.z)); //? !DEEP
    const int z = kb_cell_index(p.z - 0.5f); //? DEEP
    const $TYPE low = $AT_sample_slice(kb, p.x, p.y, z), high = $AT_sample_slice(kb, p.x, p.y, z + 1); //? DEEP
    return $AT_between(low, high, kb_unit_range(p.z - 0.5f - z)); //? DEEP
}
KB_FUNCTION $TYPE $AT_sample(const kb_context *kb, double3 p) { return $AT_sample(kb, convert_float3(p)); } //? WIDE

KB_FUNCTION $TYPE $AT_worldSample(const kb_context *kb, fpreal3 p) {
    const fpreal16 m = $AT_xformtovoxel;
    return $AT_sample(kb, p.x * m.s012 + p.y * m.s456 + p.z * m.s89a + m.scde);
}
KB_FUNCTION $TYPE $AT_worldSample(const kb_context *kb, float3 p) { return $AT_worldSample(kb, convert_double3(p)); } //? WIDE
