KB_FUNCTION $TYPE $AT_getAt(kb_context *kb, int index) {
    // With no branch around the load, the loads of a loop over neighbours overlap. //? FILLED
    const bool holds = $AT_holds(kb, index, $LEN, 0); //? FILLED
    int x = index, y = 0, z = 0; //? MOVED
    $READ
    index = kb_clamp_index(x, $XHELD); //? MOVED
    const $TYPE value = $AT_load(kb, holds ? index : 0, 0, 0); //? FILLED
    return holds ? value : ($TYPE)0; //? FILLED
    if (!$AT_holds(kb, index, $LEN, 0)) return 0; //? EMPTY
    return $AT_load(kb, index, 0, 0); //? !FILLED
}

KB_FUNCTION void $AT_setAt(kb_context *kb, int index, $TYPE value) {
    if ($AT_holds(kb, index, $LEN, 1)) {
        int x = index, y = 0, z = 0; //? MOVED
        $WRITE
        if ((uint)x >= $XHELD) return; //? MOVED
        index = x; //? MOVED
        $AT_store(kb, index, 0, 0, value);
    }
}

KB_FUNCTION $SPACE $STORED *$AT_tupleAt(const kb_context *kb, int index) {
    return $AT_data(kb) + (long)index * $TUPLESIZE;
}

KB_FUNCTION $SPACE $STORED *$AT_tuple(const kb_context *kb) { return $AT_tupleAt(kb, $ELEMENT); }

KB_FUNCTION $SCALAR $AT_compAt(kb_context *kb, int index, int component) {
    if (!$AT_holds(kb, index, $LEN, 0) || !$AT_holds(kb, component, $TUPLESIZE, 0)) return 0; //? BOUND
    return $COMPONENT;
}

KB_FUNCTION $SCALAR $AT_comp(kb_context *kb, int component) {
    const int index = $ELEMENT; //? SEPARATE
    if (kb->$OWNER_written && $AT_holds(kb, component, $TUPLESIZE, 0)) return $WRITTENCOMPONENT; //? FRESH
    if ($AT_holds(kb, index, $LEN, 0) && $AT_holds(kb, component, $TUPLESIZE, 0)) return $WRITTENCOMPONENT; //? COPIED
    return $AT_compAt(kb, $ELEMENT, component);
}
