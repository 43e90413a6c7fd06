//! How numbers become a picture's samples.

use std::str::FromStr;

use crate::error::{Error, Result};
use crate::mirror::mirror;

/// How [`Data::write_with`](crate::Data::write_with) writes a picture.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct WriteOptions {
    /// The type of its samples. By default that of its source.
    pub depth: Option<Depth>,
    /// The values that become 0 and full scale.
    pub range: Option<Range>,
}

impl WriteOptions {
    pub(crate) fn inner(&self) -> Result<kernbind_data::WriteOptions> {
        let mut options = kernbind_data::WriteOptions::default();
        options.depth = self.depth.map(Depth::of_pictures).transpose()?;
        options.range = self.range.map(Range::inner);
        Ok(options)
    }
}

/// The type of a picture's or video's samples. It is written `8`, `10`, `12`, `16`, `half` or `float`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Depth {
    /// 8-bit integers.
    Eight,
    /// 16-bit integers.
    Sixteen,
    /// 16-bit floats, for pictures.
    Half,
    /// 32-bit floats, for pictures.
    Float,
    /// 10-bit integers, for video.
    Ten,
    /// 12-bit integers, for video.
    Twelve,
}

impl Depth {
    const ALL: [Self; 6] = [
        Self::Eight,
        Self::Ten,
        Self::Twelve,
        Self::Sixteen,
        Self::Half,
        Self::Float,
    ];

    pub(crate) fn word(self) -> &'static str {
        match self {
            Self::Eight => "8",
            Self::Ten => "10",
            Self::Twelve => "12",
            Self::Sixteen => "16",
            Self::Half => "half",
            Self::Float => "float",
        }
    }

    /// The bits in an integer sample.
    pub(crate) fn bits(self) -> Option<u32> {
        self.word().parse().ok()
    }

    pub(crate) fn of_pictures(self) -> Result<kernbind_data::Depth> {
        let only_video = |_| {
            Error::usage(format!(
                "only video has {} bits; give pictures a depth of 8, 16, half or float",
                self.word()
            ))
        };
        self.word().parse().map_err(only_video)
    }
}

mirror! {
    /// The values that become 0 and full scale. It is written `auto` or `LOW,HIGH`.
    pub enum Range as kernbind_data::Range {
        /// The least and greatest value, apart from alpha and cells without data.
        Auto,
        /// These two.
        Between(low: f64, high: f64),
    }
}

impl FromStr for Depth {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let found = Self::ALL
            .into_iter()
            .find(|depth| depth.word().eq_ignore_ascii_case(text));
        found.ok_or_else(|| {
            Error::usage(format!(
                "`{text}` is not a depth; use 8, 16, half or float, or for video 10 or 12"
            ))
        })
    }
}

impl FromStr for Range {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        text.parse().map(Self::of).map_err(Error::usage)
    }
}
