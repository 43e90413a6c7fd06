#bind volume density float
#bind detail &!total float

@KERNEL {
    atomic_add_float(@total.data, @density);
}
