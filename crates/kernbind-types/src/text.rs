//! Text as people save it and mistype it.

/// Decodes a source or settings file: UTF-8 or UTF-16, with or without a byte-order mark.
///
/// Line ends become `\n`. Bytes of a legacy encoding, which in practice sit in comments,
/// become U+FFFD.
pub fn decode(bytes: &[u8]) -> String {
    let text = match bytes {
        [0xef, 0xbb, 0xbf, rest @ ..] => decode_narrow(rest),
        [0xff, 0xfe, rest @ ..] => decode_utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => decode_utf16(rest, u16::from_be_bytes),
        [1..=0x7f, 0, ..] => decode_utf16(bytes, u16::from_le_bytes),
        [0, 1..=0x7f, ..] => decode_utf16(bytes, u16::from_be_bytes),
        _ => decode_narrow(bytes),
    };
    if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n")
    } else {
        text
    }
}

fn decode_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> String {
    let units: Vec<u16> = bytes.as_chunks().0.iter().map(|&pair| unit(pair)).collect();
    String::from_utf16_lossy(&units)
}

fn decode_narrow(bytes: &[u8]) -> String {
    match std::str::from_utf8(bytes) {
        Ok(text) => text.to_owned(),
        // In Shift-JIS, GBK and Big5 a character's second byte may be a backslash. At the end of
        // a comment it would swallow the next line.
        Err(_) => String::from_utf8_lossy(bytes).replace("\u{fffd}\\", "\u{fffd}"),
    }
}

/// The candidate that `word` most likely misspells, if any is close.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let lower = word.to_lowercase();
    let allowed = (word.chars().count() / 3).max(1);
    candidates
        .into_iter()
        .map(|candidate| {
            (
                strsim::osa_distance(&lower, &candidate.to_lowercase()),
                candidate,
            )
        })
        .filter(|&(distance, _)| distance <= allowed)
        .min_by_key(|&(distance, _)| distance)
        .map(|(_, candidate)| candidate)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_encoding_gives_the_same_text() {
        let units = || "a\r\né".encode_utf16();
        let little: Vec<u8> = units().flat_map(u16::to_le_bytes).collect();
        let big: Vec<u8> = units().flat_map(u16::to_be_bytes).collect();
        for bytes in [
            "\u{feff}a\r\né".as_bytes().to_vec(),
            "a\ré".as_bytes().to_vec(),
            [&[0xff, 0xfe][..], &little].concat(),
            [&[0xfe, 0xff][..], &big].concat(),
            little,
            big,
        ] {
            assert_eq!(decode(&bytes), "a\né");
        }
    }

    #[test]
    fn a_legacy_comment_does_not_continue_on_the_next_line() {
        assert_eq!(decode(b"// \x95\x5c\nint a;"), "// \u{fffd}\nint a;");
    }

    #[test]
    fn only_close_words_are_suggested() {
        assert_eq!(nearest("hieght", ["mask", "height"]), Some("height"));
        assert_eq!(nearest("velocity", ["mask", "height"]), None);
    }
}
