#bind volume &pressure float
#bind volume divergence float

float beside(int3 step) {
    const int3 p = @ixyz + step;
    return @pressure.getAt(p.x, p.y, p.z);
}

@KERNEL {
    const float around = beside((int3)(-1, 0, 0)) + beside((int3)(1, 0, 0)) + beside((int3)(0, -1, 0))
                       + beside((int3)(0, 1, 0)) + beside((int3)(0, 0, -1)) + beside((int3)(0, 0, 1));
    @pressure = (around - @divergence) / 6;
}
