// `a $BEYOND b ? a : b`. Clang would compare and then blend, though x86 has an instruction for it.
KB_FUNCTION float$LANES kb_$NAME(float$LANES a, float$LANES b) {
#ifdef __AVX512F__ //? SIXTEEN
    return __builtin_ia32_$INSTRUCTION512(a, b, 4); //? SIXTEEN
#endif //? SIXTEEN
#ifdef __AVX__ //? EIGHT
    return __builtin_ia32_$INSTRUCTION256(a, b); //? EIGHT
#endif //? EIGHT
    return (float$LANES)(kb_$NAME(a.lo, b.lo), kb_$NAME(a.hi, b.hi)); //? HALVES
    return a $BEYOND b ? a : b; //? !HALVES
}
