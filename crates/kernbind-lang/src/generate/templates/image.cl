KB_FUNCTION kb_image $AT_image(const kb_context *kb) {
    return (kb_image)$IMAGE;
}
