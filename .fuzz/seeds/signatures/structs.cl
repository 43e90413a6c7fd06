#define N 2
typedef float real;
struct Inner { uchar tag; float3 at; };
typedef struct { real a[N][3], b; struct Inner inner; } Outer;
kernel void k(const global Outer *items, struct Inner one, sampler_t s, local unsigned int *room) { barrier(0); }
