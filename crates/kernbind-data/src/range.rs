//! The span of a field's values, in which alpha and cells without data do not count.

use std::str::FromStr;

use crate::formats::FormatTags;
use crate::number::full_scale;
use crate::{Array, Error, Field, Result, Source, Values};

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

/// All that the choice of a file's type rests on.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Spread {
    /// The least and greatest finite number.
    pub numbers: Option<[f64; 2]>,
    /// The same apart from alpha and cells without data.
    pub values: Option<[f64; 2]>,
    /// Whether any of those is not -1, 0 or 1.
    pub has_fractions: bool,
}

impl Spread {
    pub fn of(field: &Field, valid: Option<&Array>) -> Result<Self> {
        let (channels, alpha) = (field.tuple_size().max(1), alpha_channel(field));
        let valid = valid
            .or_else(|| source_mask(field))
            .map(|valid| &**valid.bytes());
        let nothing = [f64::INFINITY, f64::NEG_INFINITY];
        let (mut numbers, mut values, mut has_fractions) = (nothing, nothing, false);
        let (mut cell, mut channel) = (0, 0);
        field.numbers()?.scan(|_, batch| {
            for &value in &*batch {
                if value.is_finite() {
                    numbers = [numbers[0].min(value), numbers[1].max(value)];
                    if alpha != Some(channel) && valid.is_none_or(|valid| valid[cell] != 0) {
                        values = [values[0].min(value), values[1].max(value)];
                        has_fractions |= value != 0.0 && value.abs() != 1.0;
                    }
                }
                (cell, channel) = if channel + 1 < channels {
                    (cell, channel + 1)
                } else {
                    (cell + 1, 0)
                };
            }
        });
        let [numbers, values] = [numbers, values].map(|own| (own[0] <= own[1]).then_some(own));
        Ok(Self {
            numbers,
            values,
            has_fractions,
        })
    }

    /// That of these numbers and the `other`'s together.
    pub fn and(self, other: Self) -> Self {
        let hull = |one: Option<[f64; 2]>, other: Option<[f64; 2]>| {
            one.into_iter()
                .chain(other)
                .reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])
        };
        Self {
            numbers: hull(self.numbers, other.numbers),
            values: hull(self.values, other.values),
            has_fractions: self.has_fractions || other.has_fractions,
        }
    }

    /// What it may become with more numbers, as far as any choice can tell.
    pub fn futures(self) -> [Self; 2] {
        [[0.5; 2], [f64::MIN, f64::MAX]].map(|range| {
            self.and(Self {
                numbers: Some(range),
                values: Some(range),
                has_fractions: true,
            })
        })
    }

    /// The least and greatest of its values as a kernel sees them, if it is that of `field`.
    pub fn seen(self, field: &Field) -> Result<Option<[f64; 2]>> {
        let peak = if field.normalized {
            full_scale(field.layout()?.0)
        } else {
            1.0
        };
        Ok(self.values.map(|ends| ends.map(|end| end / peak)))
    }

    /// The range that `--range auto` stands for then.
    pub fn automatic(self, field: &Field) -> Result<[f64; 2]> {
        Ok(match self.seen(field)? {
            Some([low, high]) if low == high => [low, low + low.abs().max(1.0)],
            range => range.unwrap_or([0.0, 1.0]),
        })
    }
}

/// The range that `--range auto` stands for.
pub fn automatic_range(field: &Field, valid: Option<&Array>) -> Result<[f64; 2]> {
    Spread::of(field, valid)?.automatic(field)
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
    match mask_of(field)? {
        Values::Array(mask) => Some(mask),
        _ => None,
    }
}

/// The same, whether or not it has been read.
pub(crate) fn mask_of(field: &Field) -> Option<&Values> {
    let source = field.source.as_ref()?;
    let is_same_size = source.grid.map(|grid| grid.size) == field.grid.map(|grid| grid.size);
    source.valid.as_ref().filter(|_| is_same_size)
}
