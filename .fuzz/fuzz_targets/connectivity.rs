//! A board's `nk=` and `sp=` lines, and the TOML around them.

#![no_main]

use kernbind_runtime::Board;
use kernbind_types::text;

/// Having both `runs_on` and `plugin` is refused after the lines are read, so no device is opened.
const DEVICE: &str = "[[device]]
name = 'card'
runs_on = 'cpu'
plugin = 'none'
banks = [{ tag = 'DDR[0]', size = 4096 }, { tag = 'DDR[1]', size = 4096 }, { tag = 'HOST', size = 4096 }]";

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let lines = text::decode(bytes);
    let _ =
        text::parse_settings::<std::collections::BTreeMap<String, Vec<u8>>>("a.toml", &lines, 1);
    if !lines.contains("'''") {
        let board = format!("{DEVICE}\nconnectivity = ['''\n{lines}\n''']");
        assert!(Board::parse(&board, "").is_err());
    }
});

libfuzzer_sys::fuzz_mutator!(|bytes: &mut [u8], size: usize, most: usize, seed: u32| {
    kernbind_fuzz::words::mutate(bytes, size, most, seed)
});
