//! The types of single numbers.

use std::fmt;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

/// The type of one number, in host or device memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[allow(missing_docs, reason = "the names are Rust's own")]
pub enum Scalar {
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F16,
    F32,
    F64,
}

impl Scalar {
    /// Every type, narrowest first within integers and within floats.
    pub const ALL: [Self; 11] = [
        Self::I8,
        Self::U8,
        Self::I16,
        Self::U16,
        Self::I32,
        Self::U32,
        Self::I64,
        Self::U64,
        Self::F16,
        Self::F32,
        Self::F64,
    ];

    /// The size in bytes.
    pub const fn size(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 | Self::F16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
        }
    }

    /// Whether this is a floating-point type.
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }

    /// Whether the type has no negative values.
    pub const fn is_unsigned(self) -> bool {
        matches!(self, Self::U8 | Self::U16 | Self::U32 | Self::U64)
    }

    /// The whole numbers that it holds without a gap.
    pub fn integers(self) -> RangeInclusive<i128> {
        let bits = 8 * self.size();
        match self {
            Self::F16 => -(1 << 11)..=1 << 11,
            Self::F32 => -(1 << f32::MANTISSA_DIGITS)..=1 << f32::MANTISSA_DIGITS,
            Self::F64 => -(1 << f64::MANTISSA_DIGITS)..=1 << f64::MANTISSA_DIGITS,
            _ if self.is_unsigned() => 0..=(1 << bits) - 1,
            _ => -(1 << (bits - 1))..=(1 << (bits - 1)) - 1,
        }
    }

    /// The part of `range` that is among its [`integers`](Self::integers).
    pub fn clip(self, range: &RangeInclusive<i128>) -> RangeInclusive<i128> {
        let own = self.integers();
        *range.start().max(own.start())..=*range.end().min(own.end())
    }

    /// Whether every number of type `inner` is also one of this type.
    pub fn holds(self, inner: Self) -> bool {
        match inner.is_float() {
            true => self.is_float() && self.size() >= inner.size(),
            false => inner.clip(&self.integers()) == inner.integers(),
        }
    }

    /// The narrowest type that kernels compute in and that holds both this and `other`, or comes nearest to it.
    /// `fp64` says whether integers may be held in doubles.
    pub fn join(self, other: Self, fp64: bool) -> Self {
        let width = |scalar: Self| scalar.size() * 8 + usize::from(scalar.is_unsigned());
        let (float, integer) = if self.is_float() {
            (self, other)
        } else {
            (other, self)
        };
        match (float.is_float(), integer.is_float()) {
            _ if self == other => self,
            (_, true) => std::cmp::max_by_key(self, other, |scalar| scalar.size()),
            (true, _) if float == Self::F64 || integer.size() > 2 && fp64 => Self::F64,
            (true, _) => Self::F32,
            _ if [self, other].contains(&Self::U64) => Self::U64,
            _ if width(self).max(width(other)) > 32 => Self::I64,
            _ => Self::I32,
        }
    }

    /// `numbers` in the bytes of this type.
    pub fn encode(self, numbers: &[f64]) -> Vec<u8> {
        let bytes = |&number: &f64| match self {
            Self::F16 => half::f16::from_f64(number).to_ne_bytes().to_vec(),
            Self::F32 => (number as f32).to_ne_bytes().to_vec(),
            Self::F64 => number.to_ne_bytes().to_vec(),
            Self::I8 | Self::U8 => (number as i64 as u8).to_ne_bytes().to_vec(),
            Self::I16 | Self::U16 => (number as i64 as u16).to_ne_bytes().to_vec(),
            Self::I32 | Self::U32 => (number as i64 as u32).to_ne_bytes().to_vec(),
            Self::I64 | Self::U64 => (number as i128 as u64).to_ne_bytes().to_vec(),
        };
        numbers.iter().flat_map(bytes).collect()
    }

    /// The type's name in OpenCL C.
    pub const fn opencl_name(self) -> &'static str {
        match self {
            Self::I8 => "char",
            Self::U8 => "uchar",
            Self::I16 => "short",
            Self::U16 => "ushort",
            Self::I32 => "int",
            Self::U32 => "uint",
            Self::I64 => "long",
            Self::U64 => "ulong",
            Self::F16 => "half",
            Self::F32 => "float",
            Self::F64 => "double",
        }
    }

    /// The type that OpenCL C calls `name`.
    pub fn from_opencl_name(name: &str) -> Option<Self> {
        Self::ALL
            .into_iter()
            .find(|scalar| scalar.opencl_name() == name)
    }
}

/// Shows the name that NumPy uses, such as `float32`.
impl fmt::Display for Scalar {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let family = match (self.is_float(), self.is_unsigned()) {
            (true, _) => "float",
            (_, true) => "uint",
            _ => "int",
        };
        write!(formatter, "{family}{}", self.size() * 8)
    }
}
