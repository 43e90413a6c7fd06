// A grid of any channels, as colours and as one number.
#bind volume grid float?
#bind parm hole float // The number that marks a cell without data.

#if @grid.tuplesize == 1 && defined(HOLES)
#define KNOWN(value) ((value) == @hole ? NAN : (value))
#else
#define KNOWN(value) (value)
#endif

@grid.type cell(int x, int y, int z) { return KNOWN(@grid.getAt(x, y, z)); }

#if @grid.tuplesize == 1
#define COLOR(value) (float4)((float3)(value), 1)
#define LEVEL(value) (value)
#elif @grid.tuplesize == 2 && defined(GRAY_ALPHA)
#define COLOR(value) (value).xxxy
#define LEVEL(value) (value).x
#elif @grid.tuplesize == 2
#define COLOR(value) (float4)(value, 0, 1)
#define LEVEL(value) length(value)
#elif @grid.tuplesize == 3
#define COLOR(value) (float4)(value, 1)
#define LEVEL(value) length(value)
#else
#define COLOR(value) (value)
#define LEVEL(value) length((value).xyz)
#endif
