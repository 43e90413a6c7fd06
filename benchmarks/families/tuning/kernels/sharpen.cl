#bind layer src uchar3
#bind layer &!dst uchar3

int3 at(int dx, int dy) { return convert_int3(@src.bufferIndex(@ixy + (int2)(dx, dy))); }

@KERNEL {
    @dst = convert_uchar3_sat(5 * at(0, 0) - at(-1, 0) - at(1, 0) - at(0, -1) - at(0, 1));
}
