KB_FUNCTION $TYPE $AT_get(const kb_context *kb) { return $AT_imageSample(kb, at_P_image(kb)); }

KB_FUNCTION $TYPE $AT_set(kb_context *kb, $TYPE value) {
    $AT_setIndex(kb, at_ixy(kb), value);
    return value;
}
