// Copies `cells` cells of `channels` numbers, from one order to another. `NUMBER` is an integer type of their size.
typedef struct {
    long first, cell, channel;
} Strides;

kernel void transpose(const global NUMBER *from, global NUMBER *to, Strides source, Strides target, long cells, long channels) {
    const long cell = get_global_id(0);
    if (cell >= cells) return;
    for (long channel = 0; channel < channels; channel++)
        to[target.first + cell * target.cell + channel * target.channel] =
            from[source.first + cell * source.cell + channel * source.channel];
}
