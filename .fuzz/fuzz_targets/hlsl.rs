//! The pass that turns what FXC takes into what Slang does.

#![no_main]

use kernbind_hlsl::{Options, Source};
use kernbind_types::TextureFormat;

const FORMATS: [(&str, TextureFormat); 2] = [
    ("a", TextureFormat::R8Unorm),
    ("b", TextureFormat::Rg16Sint),
];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Some(text) = kernbind_fuzz::kernel::text(bytes)
        && let Ok(source) = Source::new("k.fx", &text, &Options::default())
    {
        let _ = source.translated(&FORMATS);
    }
});

libfuzzer_sys::fuzz_mutator!(|bytes: &mut [u8], size: usize, most: usize, seed: u32| {
    kernbind_fuzz::words::mutate(bytes, size, most, seed)
});
