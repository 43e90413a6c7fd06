// FXC's `resource.Length`, which no manual mentions and well-known shaders use.

#define KB_LENGTHS(RW)                                                                            \
    uint2 kb_length<T : ITexelElement>(RW##Texture2D<T> resource) {                               \
        uint2 size;                                                                               \
        resource.GetDimensions(size.x, size.y);                                                   \
        return size;                                                                              \
    }                                                                                             \
    uint3 kb_length<T : ITexelElement>(RW##Texture2DArray<T> resource) {                          \
        uint3 size;                                                                               \
        resource.GetDimensions(size.x, size.y, size.z);                                           \
        return size;                                                                              \
    }                                                                                             \
    uint3 kb_length<T : ITexelElement>(RW##Texture3D<T> resource) {                               \
        uint3 size;                                                                               \
        resource.GetDimensions(size.x, size.y, size.z);                                           \
        return size;                                                                              \
    }                                                                                             \
    uint kb_length<T>(RW##StructuredBuffer<T> resource) {                                         \
        uint count;                                                                               \
        resource.GetDimensions(count);                                                            \
        return count;                                                                             \
    }

KB_LENGTHS()
KB_LENGTHS(RW)
