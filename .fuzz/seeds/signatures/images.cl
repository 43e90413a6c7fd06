#define N 2
typedef float real;
struct Inner { uchar tag; float3 at; };
typedef struct { real a[N][3], b; struct Inner inner; } Outer;
kernel void k(write_only image2d_t dst, uint index, read_only image2d_t src) {
    write_imagef(dst, (int2)(get_global_id(0), 0), read_imagef(src, (int2)(0)));
}
