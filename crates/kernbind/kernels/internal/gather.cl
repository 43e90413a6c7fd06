// Puts the numbers of a strided array in C order. `NUMBER` is an integer type of their size.
#define AXES 8

typedef struct {
    long first, count, shape[AXES], strides[AXES];
} Layout;

kernel void gather(const global NUMBER *from, global NUMBER *to, Layout layout) {
    const long index = get_global_id(0);
    if (index >= layout.count) return;
    long rest = index, at = layout.first;
    for (int axis = AXES - 1; axis >= 0; axis--) {
        if (layout.shape[axis] == 1) continue;
        at += rest % layout.shape[axis] * layout.strides[axis];
        rest /= layout.shape[axis];
    }
    to[index] = from[at];
}
