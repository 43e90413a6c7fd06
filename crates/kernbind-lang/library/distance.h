// Signed distances to shapes, negative inside, and nearest points. A shape given by its size is centred on the origin.

KB_FUNCTION float2 kb_closest_on_segment(float2 p, float2 a, float2 b) {
    float squared = dot(b - a, b - a);
    return mix(a, b, squared > 0.0f ? clamp(dot(p - a, b - a) / squared, 0.0f, 1.0f) : 0.0f);
}
KB_FUNCTION float3 kb_closest_on_segment(float3 p, float3 a, float3 b) {
    float squared = dot(b - a, b - a);
    return mix(a, b, squared > 0.0f ? clamp(dot(p - a, b - a) / squared, 0.0f, 1.0f) : 0.0f);
}

// The distance to a box, from how far a point is beyond its faces along each axis.
KB_FUNCTION float kb_beyond_box(float x, float y) {
    return length((float2)(fmax(x, 0.0f), fmax(y, 0.0f))) + fmin(fmax(x, y), 0.0f);
}
KB_FUNCTION float kb_beyond_box(float x, float y, float z) {
    return length((float3)(fmax(x, 0.0f), fmax(y, 0.0f), fmax(z, 0.0f))) + fmin(fmax(x, fmax(y, z)), 0.0f);
}

// How far a smooth minimum lies below the sharp one.
KB_FUNCTION float kb_fillet(float a, float b, float width) {
    float overlap = width - fabs(a - b);
    return overlap > 0.0f ? overlap * overlap / (4.0f * width) : 0.0f;
}

KB_FUNCTION float2 closest_on_segment(float2 p, float2 a, float2 b) { return kb_closest_on_segment(p, a, b); }
KB_FUNCTION float3 closest_on_segment(float3 p, float3 a, float3 b) { return kb_closest_on_segment(p, a, b); }

// A triangle with no area counts as its edges.
KB_FUNCTION float3 closest_on_triangle(float3 p, float3 a, float3 b, float3 c) {
    float3 normal = cross(b - a, c - a);
    bool above = dot(cross(b - a, p - a), normal) > 0.0f && dot(cross(c - b, p - b), normal) > 0.0f &&
                 dot(cross(a - c, p - c), normal) > 0.0f;
    if (above) return p - normal * (dot(p - a, normal) / dot(normal, normal));
    float3 ab = kb_closest_on_segment(p, a, b), bc = kb_closest_on_segment(p, b, c);
    float3 ca = kb_closest_on_segment(p, c, a);
    float3 best = dot(p - ab, p - ab) < dot(p - bc, p - bc) ? ab : bc;
    return dot(p - best, p - best) < dot(p - ca, p - ca) ? best : ca;
}

KB_FUNCTION float sdf_circle(float2 p, float radius) { return length(p) - radius; }

KB_FUNCTION float sdf_sphere(float3 p, float radius) { return length(p) - radius; }

// A box that reaches `extent` from the origin each way.
KB_FUNCTION float sdf_box(float2 p, float2 extent) { return kb_beyond_box(fabs(p.x) - extent.x, fabs(p.y) - extent.y); }
KB_FUNCTION float sdf_box(float3 p, float3 extent) {
    return kb_beyond_box(fabs(p.x) - extent.x, fabs(p.y) - extent.y, fabs(p.z) - extent.z);
}

// The same box with its edges rounded off.
KB_FUNCTION float sdf_round_box(float2 p, float2 extent, float radius) {
    return kb_beyond_box(fabs(p.x) - extent.x + radius, fabs(p.y) - extent.y + radius) - radius;
}
KB_FUNCTION float sdf_round_box(float3 p, float3 extent, float radius) {
    return kb_beyond_box(fabs(p.x) - extent.x + radius, fabs(p.y) - extent.y + radius, fabs(p.z) - extent.z + radius) -
           radius;
}

// All points within `radius` of the segment from `a` to `b`.
KB_FUNCTION float sdf_capsule(float2 p, float2 a, float2 b, float radius) {
    return distance(p, kb_closest_on_segment(p, a, b)) - radius;
}
KB_FUNCTION float sdf_capsule(float3 p, float3 a, float3 b, float radius) {
    return distance(p, kb_closest_on_segment(p, a, b)) - radius;
}

// Around the y axis, from -extent to extent.
KB_FUNCTION float sdf_cylinder(float3 p, float radius, float extent) {
    return kb_beyond_box(length(p.xz) - radius, fabs(p.y) - extent);
}

// A tube of radius `minor` along a circle of radius `major` around the y axis.
KB_FUNCTION float sdf_torus(float3 p, float major, float minor) {
    return length((float2)(length(p.xz) - major, p.y)) - minor;
}

// Positive on the side that `normal`, of any length, points to.
KB_FUNCTION float sdf_plane(float3 p, float3 origin, float3 normal) { return dot(p - origin, normalize(normal)); }

// The union of two shapes, rounded where their distances are within `width` of each other.
KB_FUNCTION float smooth_min(float a, float b, float width) { return fmin(a, b) - kb_fillet(a, b, width); }

// Their intersection, rounded likewise. With `-b` it cuts the second shape out of the first.
KB_FUNCTION float smooth_max(float a, float b, float width) { return fmax(a, b) + kb_fillet(a, b, width); }
