//! Changes a source text by whole words and marks, since most changes of one byte only misspell a name.

/// A mutator for `fuzz_mutator!`: the text is `bytes[..size]`, and its new size is returned.
pub fn mutate(bytes: &mut [u8], size: usize, most: usize, seed: u32) -> usize {
    let is_letter = |byte: &u8| byte.is_ascii_alphanumeric() || b"_@".contains(byte);
    let mut words: Vec<&[u8]> = bytes[..size]
        .chunk_by(|one, next| is_letter(one) && is_letter(next))
        .collect();
    let mut random = fastrand::Rng::with_seed(seed.into());
    if words.is_empty() || random.u8(..4) == 0 {
        return libfuzzer_sys::fuzzer_mutate(bytes, size, most);
    }
    let mut stretch = || {
        let (start, longest) = (random.usize(..words.len()), 1 << random.u8(..5));
        start..words.len().min(start + random.usize(..=longest))
    };
    let (from, to) = (stretch(), stretch());
    words.splice(to, words[from].to_vec());
    let changed = words.concat();
    let size = changed.len().min(most);
    bytes[..size].copy_from_slice(&changed[..size]);
    size
}
