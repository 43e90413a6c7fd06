    kb->x = $BEGINget_global_id(0);
    kb->y = $YRES - 1 - get_global_id(1); //? YUP
    kb->y = get_global_id(1); //? !YUP
    kb->z = get_global_id(2);
    $AFTER
    $WRITTEN
