    const uint item = get_global_id(0);
    if (item < $COUNT) kb_element(kb, $BEGINitem, 0, 0); //? LINE
    if (item < $COUNT) kb_element(kb, item % $XRES, item / $XRES % $YRES, item / $XRES / $YRES); //? !LINE
}
