// A stencil waits on its chain of sums, so the widest vectors pay, two at a time. Compilers shy from them.
#ifdef __AVX512F__
#pragma clang loop vectorize_width(16) interleave_count(2)
#endif
