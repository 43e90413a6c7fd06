//! Lines, words and numbers of text formats.
//!
//! Text stays in bytes, so that names in a legacy encoding are written back as they came.

use kernbind_types::Scalar;

use crate::number::{self, bounds};
use crate::read::Input;
use crate::{Array, Error, Result};

/// The byte-order mark in UTF-8.
pub(crate) const MARK: &[u8] = "\u{feff}".as_bytes();

/// Reads a whole file, without any byte-order mark and with UTF-16 turned into UTF-8.
pub(crate) fn read(input: &mut dyn Input) -> Result<Vec<u8>> {
    let mut bytes = input.rest()?;
    if is_utf16(&bytes) {
        bytes = kernbind_types::text::decode(&bytes).into_bytes();
    } else if bytes.starts_with(MARK) {
        bytes.drain(..MARK.len());
    }
    Ok(bytes)
}

/// Whether a text that begins like this is in UTF-16.
pub(crate) fn is_utf16(start: &[u8]) -> bool {
    matches!(
        start,
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [1..=0x7f, 0, ..] | [0, 1..=0x7f, ..]
    )
}

/// The lines of a text, trimmed. They may end in LF, CRLF or CR.
pub(crate) struct Lines<'a> {
    /// What follows the last line given.
    pub rest: &'a [u8],
    /// The number of the last line given.
    pub number: usize,
}

impl<'a> Lines<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self {
            rest: text,
            number: 0,
        }
    }

    /// Says that `error` arose in the last line given.
    pub fn blame(&self, error: Error) -> Error {
        error.at(format_args!("line {}", self.number))
    }
}

impl<'a> Iterator for Lines<'a> {
    type Item = &'a [u8];

    fn next(&mut self) -> Option<&'a [u8]> {
        if self.rest.is_empty() {
            return None;
        }
        let end = self
            .rest
            .iter()
            .position(|&byte| byte == b'\n' || byte == b'\r');
        let (line, rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        self.rest = match rest {
            [b'\r', b'\n', rest @ ..] | [_, rest @ ..] => rest,
            [] => rest,
        };
        self.number += 1;
        // DOS editors end a file with Ctrl-Z.
        Some(line.strip_suffix(b"\x1a").unwrap_or(line).trim_ascii())
    }
}

/// The words of a line.
pub(crate) fn words(line: &[u8]) -> impl Iterator<Item = &[u8]> + Clone {
    line.split(u8::is_ascii_whitespace)
        .filter(|word| !word.is_empty())
}

/// The words of a line, up to any that starts a `#` comment.
pub(crate) fn data_words(line: &[u8]) -> impl Iterator<Item = &[u8]> + Clone {
    words(line).take_while(|word| word[0] != b'#')
}

/// A name from a file. Bytes that are not UTF-8 are taken as Latin-1, so that names stay distinct.
pub(crate) fn name(bytes: &[u8]) -> String {
    match std::str::from_utf8(bytes) {
        Ok(name) => name.to_owned(),
        Err(_) => bytes.iter().copied().map(char::from).collect(),
    }
}

/// A name made fit to be one word of a line.
pub(crate) fn one_word(name: &str) -> String {
    name.replace(
        |letter: char| letter.is_whitespace() || letter.is_control() || "#\\".contains(letter),
        "_",
    )
}

/// The start of a word, safe to show in a message.
pub(crate) fn quote(word: &[u8]) -> String {
    format!(
        "`{}`",
        String::from_utf8_lossy(&word[..word.len().min(40)]).escape_debug()
    )
}

pub(crate) fn real(word: &[u8]) -> Result<f64> {
    fast_float2::parse(word).map_err(|_| {
        let hint = if word.contains(&b',') {
            "; write decimals with a point, and put spaces between numbers"
        } else {
            ""
        };
        Error::damaged(format!("{} is not a number{hint}", quote(word)))
    })
}

pub(crate) fn integer(word: &[u8]) -> Result<i64> {
    let (sign, digits) = match word {
        [b'-', digits @ ..] => (-1, digits),
        digits => (1, digits),
    };
    let step = |sum: i64, digit: &u8| {
        let digit = digit.is_ascii_digit().then(|| i64::from(digit - b'0'))?;
        sum.checked_mul(10)?.checked_add(sign * digit)
    };
    if let Some(value) = digits
        .iter()
        .try_fold(0, step)
        .filter(|_| !digits.is_empty())
    {
        return Ok(value);
    }
    match real(word)? {
        value if value.fract() == 0.0 && value.abs() < 1e15 => Ok(value as i64),
        _ => Err(Error::damaged(format!(
            "{} is not a whole number",
            quote(word)
        ))),
    }
}

/// A count or size.
pub(crate) fn count(word: &[u8]) -> Result<usize> {
    usize::try_from(integer(word)?)
        .map_err(|_| Error::damaged(format!("{} cannot be a count", quote(word))))
}

/// Appends the number that `word` spells to `bytes`, as a native-endian `scalar`.
pub(crate) fn parse_into(word: &[u8], scalar: Scalar, bytes: &mut Vec<u8>) -> Result<()> {
    match scalar {
        Scalar::F32 => bytes.extend((real(word)? as f32).to_ne_bytes()),
        Scalar::I64 => bytes.extend(integer(word)?.to_ne_bytes()),
        Scalar::U64 if let Ok(value) = name(word).parse::<u64>() => {
            bytes.extend(value.to_ne_bytes())
        }
        _ => {
            let value = if scalar.is_float() {
                real(word)?
            } else {
                integer(word)? as f64
            };
            let [least, greatest] = bounds(scalar);
            if value < least || value > greatest {
                return Err(Error::damaged(format!(
                    "{} does not fit the header's type, {scalar}",
                    quote(word)
                )));
            }
            let mut stored = [0; 8];
            number::store(scalar, &[value], &mut stored);
            bytes.extend(&stored[..scalar.size()]);
        }
    }
    Ok(())
}

pub(crate) fn push_integer(line: &mut Vec<u8>, value: impl itoa::Integer) {
    line.extend(itoa::Buffer::new().format(value).as_bytes());
}

/// Appends the shortest digits that read back as `value`.
pub(crate) fn push_real(line: &mut Vec<u8>, value: impl zmij::Float) {
    line.extend(zmij::Buffer::new().format(value).as_bytes());
}

/// Appends the number at `index` of `array`.
pub(crate) fn push_number(line: &mut Vec<u8>, array: &Array, index: usize) {
    let bytes = || &array.bytes()[index * 8..][..8];
    match array.scalar() {
        Scalar::F16 | Scalar::F32 => push_real(line, array.get(index) as f32),
        Scalar::F64 => push_real(line, array.get(index)),
        Scalar::I64 => push_integer(line, bytemuck::pod_read_unaligned::<i64>(bytes())),
        Scalar::U64 => push_integer(line, bytemuck::pod_read_unaligned::<u64>(bytes())),
        _ => push_integer(line, array.get(index) as i64),
    }
}
