//! Kernels with `#bind` lines and `@`.

#![no_main]

use kernbind_fuzz::kernel;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Some(text) = kernel::text(bytes) {
        kernel::parse_and_generate(&text);
    }
});

libfuzzer_sys::fuzz_mutator!(|bytes: &mut [u8], size: usize, most: usize, seed: u32| {
    kernbind_fuzz::words::mutate(bytes, size, most, seed)
});
