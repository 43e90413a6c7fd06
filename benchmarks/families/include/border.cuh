// What lies at an index beyond the edge. Each takes any index, and is right for one extent out.

struct Clamp {
    static __device__ int at(int i, int extent) { return min(max(i, 0), extent - 1); }
};

struct Mirror {
    static __device__ int at(int i, int extent) { return max(i < 0 ? ~i : min(i, 2 * extent - 1 - i), 0); }
};

struct Wrap {
    static __device__ int at(int i, int extent) {
        return Clamp::at(i < 0 ? i + extent : i < extent ? i : i - extent, extent);
    }
};
