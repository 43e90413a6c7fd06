// What every kernel starts with. `kb` carries the element being worked on, and all the bindings,
// into any function that uses `@`. It melts away once those functions are inlined.

#define at_xres $XRES
#define at_yres $YRES
#define at_zres $ZRES
#define at_res ((int2)($XRES, $YRES))
#define at_tilesize ((int2)(1, 1))

typedef struct {
    int x, y, z; // The element, in stored order.
    kb_halo halo;
    int begin, length; //? WORKSETS
    fpreal time, time_step;
    int frame, iteration;
    global int *report; //? CHECK
    int sites[$SITES]; //? CHECK
    $FIELDS
} kb_context;

KB_FUNCTION int kb_clamp_index(int index, int size) {
    return index < 0 ? 0 : index > size - 1 ? size - 1 : index;
}

KB_FUNCTION int kb_wrap_index(int index, int size) {
    if (index >= 0 && index < size) return index;
    return (index % size + size) % size;
}

KB_FUNCTION int kb_mirror_index(int index, int size) {
    if (index >= 0 && index < size) return index;
    index = kb_wrap_index(index, 2 * size);
    return index < size ? index : 2 * size - 1 - index;
}

// The cell that a coordinate is in. NaN and huge values give some cell far outside.
KB_FUNCTION int kb_cell_index(float coordinate) {
    return (int)floor(fmin(fmax(coordinate, -1e9f), 1e9f));
}

// Clamps to 0..high. NaN becomes 0.
KB_FUNCTION float kb_within(float value, float high) {
    value = value > 0 ? value : 0;
    return value < high ? value : high;
}

KB_FUNCTION float kb_unit_range(float value) { return kb_within(value, 1); }

// A position that may have run off the end of an axis once.
KB_FUNCTION int kb_around(int position, int size) { return position < size ? position : position - size; }

// The step between two positions, if the ends of the axis meet.
KB_FUNCTION int kb_shorter_way(int step, int size) {
    return step > size / 2 ? step - size : step < -(size / 2) ? step + size : step;
}

KB_FUNCTION int at_ix(const kb_context *kb) { return $X; }
KB_FUNCTION int at_iy(const kb_context *kb) { return $YRES - 1 - $Y; } //? YUP
KB_FUNCTION int at_iy(const kb_context *kb) { return $Y; } //? !YUP
KB_FUNCTION int at_iz(const kb_context *kb) { return $Z; }
KB_FUNCTION int2 at_ixy(const kb_context *kb) { return (int2)($X, at_iy(kb)); }
KB_FUNCTION int3 at_ixyz(const kb_context *kb) { return (int3)($X, at_iy(kb), $Z); }
KB_FUNCTION int at_elemnum(const kb_context *kb) { return $X + $XRES * (at_iy(kb) + $YRES * $Z); }
KB_FUNCTION fpreal at_Time(const kb_context *kb) { return kb->time; }
KB_FUNCTION fpreal at_TimeInc(const kb_context *kb) { return kb->time_step; }
KB_FUNCTION int at_Frame(const kb_context *kb) { return kb->frame; }
KB_FUNCTION int at_SimFrame(const kb_context *kb) { return kb->frame + 1; }
KB_FUNCTION int at_Iteration(const kb_context *kb) { return kb->iteration; }
KB_FUNCTION int at_workset_begin(const kb_context *kb) { return kb->begin; } //? WORKSETS
KB_FUNCTION int at_workset_begin(const kb_context *kb) { return 0; } //? !WORKSETS
KB_FUNCTION int at_workset_length(const kb_context *kb) { return kb->length; } //? WORKSETS
KB_FUNCTION int at_workset_length(const kb_context *kb) { return $XRES; } //? !WORKSETS

KB_FUNCTION float2 at_P_pixel(const kb_context *kb) { return (float2)($X + 0.5f, at_iy(kb) + 0.5f); }
KB_FUNCTION float2 at_P_texture(const kb_context *kb) {
    return (float2)(($X + 0.5f) / $XRES, (at_iy(kb) + 0.5f) / $YRES);
}
KB_FUNCTION float2 at_P_image(const kb_context *kb) {
    return (float2)((2 * $X + 1 - $XRES) / (float)$LONGEST, (2 * at_iy(kb) + 1 - $YRES) / (float)$LONGEST);
}
KB_FUNCTION float3 at_P_world(const kb_context *kb) { return (float3)(at_P_image(kb), 0); }

KB_FUNCTION float2 at_dPdx_pixel(const kb_context *kb) { return (float2)(1, 0); }
KB_FUNCTION float2 at_dPdy_pixel(const kb_context *kb) { return (float2)(0, 1); }
KB_FUNCTION float2 at_dPdxy_pixel(const kb_context *kb) { return (float2)(1, 1); }
KB_FUNCTION float2 at_dPdx_texture(const kb_context *kb) { return (float2)(1.0f / $XRES, 0); }
KB_FUNCTION float2 at_dPdy_texture(const kb_context *kb) { return (float2)(0, 1.0f / $YRES); }
KB_FUNCTION float2 at_dPdxy_texture(const kb_context *kb) { return (float2)(1.0f / $XRES, 1.0f / $YRES); }
KB_FUNCTION float2 at_dPdx_image(const kb_context *kb) { return (float2)(2.0f / $LONGEST, 0); }
KB_FUNCTION float2 at_dPdy_image(const kb_context *kb) { return (float2)(0, 2.0f / $LONGEST); }
KB_FUNCTION float2 at_dPdxy_image(const kb_context *kb) { return (float2)(2.0f / $LONGEST); }
KB_FUNCTION float3 at_dPdx_world(const kb_context *kb) { return (float3)(at_dPdx_image(kb), 0); }
KB_FUNCTION float3 at_dPdy_world(const kb_context *kb) { return (float3)(at_dPdy_image(kb), 0); }
KB_FUNCTION float3 at_dPdxy_world(const kb_context *kb) { return (float3)(at_dPdxy_image(kb), 0); }

// The work-item functions report one work-item for each element, however the work is launched.
KB_FUNCTION size_t kb_get_global_id(const kb_context *kb, uint axis) {
    return axis == 0 ? $X - kb->begin : 0; //? WORKSETS
    return axis == 0 ? $X : axis == 1 ? at_iy(kb) : axis == 2 ? $Z : 0; //? !WORKSETS
}
KB_FUNCTION size_t kb_get_global_size(const kb_context *kb, uint axis) {
    return axis == 0 ? kb->length : 1; //? WORKSETS
    return axis == 0 ? $XRES : axis == 1 ? $YRES : axis == 2 ? $ZRES : 1; //? !WORKSETS
}
KB_FUNCTION size_t kb_get_global_offset(const kb_context *kb, uint axis) { return 0; }
KB_FUNCTION uint kb_get_work_dim(const kb_context *kb) { return $DIMENSIONS; }
