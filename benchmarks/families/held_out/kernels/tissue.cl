#bind volume scan ushort
#bind volume mask uchar
#bind detail &!counts int size=64
#bind detail &!peak int

void record(int value) {
    atomic_add(@counts.data + value / 1024, 1);
    atomic_max(@peak.data, value);
}

@KERNEL {
    if (!@mask) return;
    record(@scan);
}
