    // A work-item for each row.
    const int y = item % $YRES, z = item / $YRES;
    for (int x = 0; x < $XRES; x++) kb_element(kb, x, y, z);
}
