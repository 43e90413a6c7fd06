//! The span of a field's values, in which alpha and cells without data do not count.

use std::str::FromStr;

use crate::formats::FormatTags;
use crate::number::full_scale;
use crate::{Array, Error, Field, Result, Source};

/// The values that become 0 and full scale, as `--range` names them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Range {
    /// The least and greatest value, apart from alpha and cells without data.
    Auto,
    /// These two.
    Between(f64, f64),
}

impl FromStr for Range {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let number = |text: &str| {
            text.trim()
                .parse()
                .ok()
                .filter(|value: &f64| value.is_finite())
        };
        match text
            .split_once(',')
            .map(|(low, high)| (number(low), number(high)))
        {
            Some((Some(low), Some(high))) if low != high => Ok(Self::Between(low, high)),
            _ if text.eq_ignore_ascii_case("auto") => Ok(Self::Auto),
            _ => Err(Error::mismatch(format!(
                "`{text}` is not a range; use `auto`, or two different numbers such as 0,2500"
            ))),
        }
    }
}

/// The range that `--range auto` stands for.
pub fn automatic_range(field: &Field, valid: Option<&Array>) -> Result<[f64; 2]> {
    Ok(match value_range(field, valid)? {
        Some([low, high]) if low == high => [low, low + low.abs().max(1.0)],
        range => range.unwrap_or([0.0, 1.0]),
    })
}

/// The least and greatest value as a kernel sees them, apart from alpha and cells without data.
pub(crate) fn value_range(field: &Field, valid: Option<&Array>) -> Result<Option<[f64; 2]>> {
    let [mut low, mut high] = [f64::INFINITY, f64::NEG_INFINITY];
    for_each_value(field, valid.or_else(|| source_mask(field)), |value| {
        (low, high) = (low.min(value), high.max(value))
    })?;
    let peak = if field.normalized {
        full_scale(field.numbers()?.scalar())
    } else {
        1.0
    };
    Ok((low <= high).then_some([low / peak, high / peak]))
}

/// Visits the finite values, apart from alpha and cells without data.
pub(crate) fn for_each_value(
    field: &Field,
    valid: Option<&Array>,
    mut visit: impl FnMut(f64),
) -> Result<()> {
    let (channels, alpha) = (field.tuple_size().max(1), alpha_channel(field));
    let valid = valid.map(|valid| &**valid.bytes());
    field.numbers()?.scan(|start, values| {
        for (index, &value) in (start..).zip(&*values) {
            if value.is_finite()
                && alpha.is_none_or(|alpha| index % channels != alpha)
                && valid.is_none_or(|valid| valid[index / channels] != 0)
            {
                visit(value);
            }
        }
    });
    Ok(())
}

/// Which channel is alpha, which ranges leave alone.
pub fn alpha_channel(field: &Field) -> Option<usize> {
    let is_band = |source: &Source| {
        source.grid.is_some_and(|grid| grid.channels == 4)
            && matches!(&source.tags.own, FormatTags::Tiff(tags) if tags.ends_in_plain_band())
    };
    match field.grid?.channels {
        2 if field.gray_alpha => Some(1),
        4 if !field.source.as_ref().is_some_and(is_band) => Some(3),
        _ => None,
    }
}

/// Which cells had data in the source, unless the size has changed since.
pub fn source_mask(field: &Field) -> Option<&Array> {
    let source = field.source.as_ref()?;
    source
        .valid
        .as_ref()
        .filter(|_| source.grid.map(|grid| grid.size) == field.grid.map(|grid| grid.size))
}
