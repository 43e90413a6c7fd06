// One instruction, where `sqrt` has three more for the sake of subnormal numbers.
KB_FUNCTION float kb_sqrt_of_normal(float a) {
    float root;
    __asm__("sqrt.approx.ftz.f32 %0, %1;" : "=f"(root) : "f"(a));
    return root;
}
