// Draws a white frame, two pixels thick, from `corners.xy` up to `corners.zw`, and leaves the rest.

kernel void box(write_only image2d_t picture, int4 corners) {
    int2 p = (int2)(get_global_id(0), get_global_id(1));
    int2 margin = min(p - corners.xy, corners.zw - 1 - p);
    int depth = min(margin.x, margin.y);
    if (depth == 0 || depth == 1) write_imagef(picture, p, (float4)(1));
}
