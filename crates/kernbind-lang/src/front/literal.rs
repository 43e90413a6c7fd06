//! The values and types of numbers, characters and strings.

use kernbind_types::Scalar;

use super::Token;
use crate::diagnostic::Diagnostic;
use crate::ir::limits;

pub(super) enum Literal {
    Integer(i128, Scalar),
    /// With no type if it has no suffix.
    Float(f64, Option<Scalar>),
}

pub(super) fn number(token: &Token) -> Result<Literal, Diagnostic> {
    let text = token.text.to_ascii_lowercase();
    let is_float = match text.starts_with("0x") {
        true => text.contains('p'),
        false => text.contains(['.', 'e']),
    };
    let literal = if is_float {
        float(&text)
    } else {
        integer(&text)
    };
    literal.ok_or_else(|| {
        let problem = Diagnostic::at(token.span, format!("`{}` is not a number", token.text));
        match text
            .strip_suffix('f')
            .filter(|digits| digits.parse::<u64>().is_ok())
        {
            Some(digits) => problem.help(format!("a float has a point: write `{digits}.0f`")),
            None => problem.help("write it like `12`, `12u`, `0x1f` or `1.5f`, within 64 bits"),
        }
    })
}

fn integer(text: &str) -> Option<Literal> {
    let digits = text.trim_end_matches(['u', 'l']);
    let (is_unsigned, is_long) = match &text[digits.len()..] {
        "" => (false, false),
        "u" => (true, false),
        "l" | "ll" => (false, true),
        "ul" | "lu" | "ull" | "llu" => (true, true),
        _ => return None,
    };
    let (digits, radix) = match digits.as_bytes() {
        [b'0', b'x', ..] => (&digits[2..], 16),
        [b'0', b'b', ..] => (&digits[2..], 2),
        [b'0', ..] => (digits, 8),
        _ => (digits, 10),
    };
    let value = i128::from(u64::from_str_radix(digits, radix).ok()?);
    // The first type that holds it. A decimal is unsigned only if it says so, or nothing else will do.
    let suits = |&scalar: &Scalar| {
        let has_sign = match scalar.is_unsigned() {
            true => is_unsigned || radix != 10 || scalar == Scalar::U64,
            false => !is_unsigned,
        };
        has_sign && (scalar.size() == 8 || !is_long) && value <= limits(scalar)[1]
    };
    let mut types = [Scalar::I32, Scalar::U32, Scalar::I64, Scalar::U64].into_iter();
    Some(Literal::Integer(value, types.find(suits)?))
}

fn float(text: &str) -> Option<Literal> {
    let (digits, scalar) = match text.as_bytes().last()? {
        b'f' => (&text[..text.len() - 1], Some(Scalar::F32)),
        b'h' => (&text[..text.len() - 1], Some(Scalar::F16)),
        b'l' => (&text[..text.len() - 1], Some(Scalar::F64)),
        _ => (text, None),
    };
    let value = match digits.strip_prefix("0x") {
        Some(hexadecimal) => hexadecimal_float(hexadecimal)?,
        // Rounding twice, through a double, could give the float beside it.
        None if scalar == Some(Scalar::F32) => digits.parse::<f32>().ok()?.into(),
        None => digits.parse().ok()?,
    };
    Some(Literal::Float(value, scalar))
}

fn hexadecimal_float(text: &str) -> Option<f64> {
    let (digits, exponent) = text.split_once('p')?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let mantissa = u128::from_str_radix(&format!("{whole}{fraction}"), 16).ok()?;
    let exponent =
        i32::from(exponent.parse::<i16>().ok()?) - 4 * i32::try_from(fraction.len()).ok()?;
    // In two steps, since the power alone may be out of range.
    Some(mantissa as f64 * 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2))
}

/// The bytes between the quotes of a string or character literal.
pub(super) fn unquote(token: &Token) -> Vec<u8> {
    let mut rest = &token.text.as_bytes()[1..token.text.len() - 1];
    let mut bytes = Vec::new();
    let digits = |rest: &mut &[u8], radix: u32, most: usize, mut value: u32| {
        for _ in 0..most {
            let Some(digit) = rest
                .first()
                .and_then(|&byte| char::from(byte).to_digit(radix))
            else {
                break;
            };
            (value, *rest) = (value.wrapping_mul(radix).wrapping_add(digit), &rest[1..]);
        }
        value as u8
    };
    while let Some(&byte) = rest.split_off_first() {
        let escaped = (byte == b'\\')
            .then(|| rest.split_off_first().copied())
            .flatten();
        bytes.push(match escaped {
            None => byte,
            Some(b'a') => 7,
            Some(b'b') => 8,
            Some(b't') => 9,
            Some(b'n') => 10,
            Some(b'v') => 11,
            Some(b'f') => 12,
            Some(b'r') => 13,
            Some(b'e') => 27,
            Some(b'x') => digits(&mut rest, 16, usize::MAX, 0),
            Some(first @ b'0'..=b'7') => digits(&mut rest, 8, 2, (first - b'0').into()),
            Some(other) => other,
        });
    }
    bytes
}

/// The value of a character literal, which is an `int`.
pub(super) fn character(token: &Token) -> Result<i128, Diagnostic> {
    match unquote(token)[..] {
        [] => Err(Diagnostic::at(
            token.span,
            "there is no character between these quotes",
        )),
        [only] => Ok((only as i8).into()),
        ref several => Ok(several
            .iter()
            .fold(0, |value: i32, &byte| value << 8 | i32::from(byte))
            .into()),
    }
}
