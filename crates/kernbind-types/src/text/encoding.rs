//! From the bytes that an editor saved to the text that its user saw.
//!
//! `encoding_rs` must be told the encoding of a file that has no byte-order mark, and we cannot know
//! which legacy encoding a comment is in.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use super::limits::MAX_BYTES;

/// What web pages and joined files leave in a text, and no editor shows.
const INVISIBLE: [char; 6] = [
    '\u{ad}', '\u{200b}', '\u{200e}', '\u{200f}', '\u{2060}', '\u{feff}',
];

/// Reads a source or settings file, [decoded](decode) and [tidied](tidy).
pub fn read(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    let mut start = File::open(path)?.take(MAX_BYTES as u64 + 1);
    if start.read_to_end(&mut bytes)? > MAX_BYTES {
        return Err(io::Error::other(format!(
            "too large for a source or settings file; the limit is {} MiB",
            MAX_BYTES >> 20
        )));
    }
    let text = tidy(&decode(&bytes));
    match text.split_once('\0') {
        None => Ok(text),
        Some((before, _)) => Err(io::Error::other(format!(
            "line {} holds a zero byte, so this is not text, or is a mix of UTF-8 and UTF-16; save it as UTF-8",
            before.split('\n').count()
        ))),
    }
}

/// Decodes UTF-8 or UTF-16, with or without a byte-order mark, or UTF-32 with one.
///
/// Line ends become `\n`. Bytes of a legacy encoding, which in practice sit in comments,
/// become U+FFFD.
pub fn decode(bytes: &[u8]) -> String {
    let text = match bytes {
        [0xef, 0xbb, 0xbf, rest @ ..] => decode_narrow(rest),
        [0xff, 0xfe, 0, 0, rest @ ..] => decode_utf32(rest, u32::from_le_bytes),
        [0, 0, 0xfe, 0xff, rest @ ..] => decode_utf32(rest, u32::from_be_bytes),
        [0xff, 0xfe, rest @ ..] => decode_utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => decode_utf16(rest, u16::from_be_bytes),
        [1..=0x7f, 0, ..] => decode_utf16(bytes, u16::from_le_bytes),
        [0, 1..=0x7f, ..] => decode_utf16(bytes, u16::from_be_bytes),
        _ => decode_narrow(bytes),
    };
    if !text.contains('\r') {
        return text;
    }
    // The first is what CRLF becomes when it is converted to CRLF again.
    ["\r\r\n", "\r\n", "\r"]
        .into_iter()
        .fold(text, |text, end| text.replace(end, "\n"))
}

fn decode_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> String {
    let units: Vec<u16> = bytes.as_chunks().0.iter().map(|&pair| unit(pair)).collect();
    String::from_utf16_lossy(&units)
}

fn decode_utf32(bytes: &[u8], unit: fn([u8; 4]) -> u32) -> String {
    let letter = |&four| char::from_u32(unit(four)).unwrap_or(char::REPLACEMENT_CHARACTER);
    bytes.as_chunks().0.iter().map(letter).collect()
}

fn decode_narrow(bytes: &[u8]) -> String {
    if let Ok(text) = std::str::from_utf8(bytes) {
        return text.to_owned();
    }
    // In Shift-JIS, GBK and Big5 a character's second byte may be a backslash, which would swallow
    // the next line or a closing quote. Before a letter it does no harm, and may be a real one.
    let is_second_byte = |index: usize| {
        bytes[index] == b'\\'
            && bytes[..index].last().is_some_and(|byte| !byte.is_ascii())
            && !bytes.get(index + 1).is_some_and(u8::is_ascii_alphanumeric)
    };
    let mended = (0..bytes.len()).map(|index| match is_second_byte(index) {
        true => 0xff,
        false => bytes[index],
    });
    String::from_utf8_lossy(&mended.collect::<Vec<u8>>()).into_owned()
}

/// Makes code mean what it looks like.
///
/// Line ends become `\n`, and a backslash loses any spaces between it and one. Outside quotes,
/// no-break and wide spaces become plain ones, and invisible characters go.
pub fn tidy(text: &str) -> String {
    // DOS editors end a file with Ctrl-Z, and C programs with a zero.
    let text = decode(text.trim_end_matches(['\0', '\x1a']).as_bytes());
    let mut tidied = String::with_capacity(text.len());
    let (mut quote, mut line_start) = (None, 0);
    for letter in text.chars() {
        match letter {
            '\n' | '\u{2028}' | '\u{2029}' => {
                let line = tidied[line_start..].trim_end();
                if line.ends_with('\\') {
                    tidied.truncate(line_start + line.len());
                }
                tidied.push('\n');
                (quote, line_start) = (None, tidied.len());
            }
            '"' | '\'' if quote.is_none_or(|open| open == letter) => {
                quote = quote.xor(Some(letter));
                tidied.push(letter);
            }
            _ if letter.is_ascii() || quote.is_some() => tidied.push(letter),
            _ if letter.is_whitespace() => tidied.push(' '),
            _ if INVISIBLE.contains(&letter) => {}
            _ => tidied.push(letter),
        }
    }
    tidied
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_encoding_gives_the_same_text() {
        let units = || "a\r\né".encode_utf16();
        let little: Vec<u8> = units().flat_map(u16::to_le_bytes).collect();
        let big: Vec<u8> = units().flat_map(u16::to_be_bytes).collect();
        let wide = || "\u{feff}a\r\né".chars().map(u32::from);
        for bytes in [
            "\u{feff}a\r\né".as_bytes().to_vec(),
            "a\ré".as_bytes().to_vec(),
            "a\r\r\né".as_bytes().to_vec(),
            [&[0xff, 0xfe][..], &little].concat(),
            [&[0xfe, 0xff][..], &big].concat(),
            little,
            big,
            wide().flat_map(u32::to_le_bytes).collect(),
            wide().flat_map(u32::to_be_bytes).collect(),
        ] {
            assert_eq!(decode(&bytes), "a\né");
        }
    }

    #[test]
    fn the_second_byte_of_a_legacy_character_is_no_backslash() {
        // 表 and の表 in Shift-JIS, where `cc 95` happens to be UTF-8; 功 in Big5; 誠 in GBK.
        for word in [&b"\x95\\"[..], b"\x82\xcc\x95\\", b"\xa5\\", b"\xd5\\"] {
            for after in ["\r\nint a;", "  \nint a;", "\"", ""] {
                let text = decode(&[b"// ", word, after.as_bytes()].concat());
                assert!(!text.contains('\\'), "{text}");
            }
        }
        assert_eq!(decode(b"\"caf\xe9\\n\""), "\"caf\u{fffd}\\n\"");
    }

    #[test]
    fn pasted_spaces_are_plain_except_in_quotes() {
        assert_eq!(
            tidy("\u{a0}a\u{200b}b\u{3000}\\\u{a0} \n\u{feff}\"it's\u{a0}\"\u{a0}\x1a"),
            " ab \\\n\"it's\u{a0}\" "
        );
    }
}
