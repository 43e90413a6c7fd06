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
    pub(crate) fn inner(&self) -> kernbind_data::WriteOptions {
        let mut options = kernbind_data::WriteOptions::default();
        options.depth = self.depth.map(Depth::inner);
        options.range = self.range.map(Range::inner);
        options
    }
}

mirror! {
    /// The type of a picture's samples. It is written `8`, `16`, `half` or `float`.
    #[derive(Eq)]
    pub enum Depth as kernbind_data::Depth {
        /// 8-bit integers.
        Eight,
        /// 16-bit integers.
        Sixteen,
        /// 16-bit floats.
        Half,
        /// 32-bit floats.
        Float,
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
        text.parse().map(Self::of).map_err(Error::usage)
    }
}

impl FromStr for Range {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        text.parse().map(Self::of).map_err(Error::usage)
    }
}
