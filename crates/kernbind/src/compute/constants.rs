//! The values of a `cbuffer`'s members, or of a kernel's plain arguments, as bytes.

use std::str::FromStr;

use kernbind_types::{Constant, Number, Scalar};

use crate::error::{Error, Result};

/// The numbers for a constant. Make it from a number, a `bool`, or arrays or a slice of them.
///
/// Each is converted to the type that the program declares, and must fit in that.
#[derive(Clone, Debug, PartialEq)]
pub struct Value(Vec<Exact>);

/// A float cannot hold every 64-bit integer.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Exact {
    Integer(i128),
    Float(f64),
}

macro_rules! values {
    ($($variant:ident($wide:ty): $($narrow:ty)*;)*) => {$($(
        impl From<$narrow> for Value {
            fn from(number: $narrow) -> Self {
                Self(vec![Exact::$variant(number as $wide)])
            }
        }
    )*)*};
}

values! {
    Integer(i128): bool i8 u8 i16 u16 i32 u32 i64 u64 usize;
    Float(f64): f32 f64;
}

impl<T: Into<Self> + Copy> From<&[T]> for Value {
    fn from(parts: &[T]) -> Self {
        Self(parts.iter().flat_map(|&part| part.into().0).collect())
    }
}

impl<T: Into<Self> + Copy, const N: usize> From<[T; N]> for Value {
    fn from(parts: [T; N]) -> Self {
        parts.as_slice().into()
    }
}

/// Reads numbers with commas between them, such as `1,0.5,0`, `true` or `0xff`.
impl FromStr for Value {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let number = |word: &str| match (word, word.strip_prefix("0x")) {
            ("true" | "false", _) => Some(Exact::Integer(i128::from(word == "true"))),
            (_, Some(digits)) => i128::from_str_radix(digits, 16).ok().map(Exact::Integer),
            _ => word
                .parse()
                .map(Exact::Integer)
                .ok()
                .or_else(|| word.parse().ok().map(Exact::Float)),
        };
        let numbers: Option<_> = text.split(',').map(|word| number(word.trim())).collect();
        numbers.map(Self).ok_or_else(|| {
            Error::usage(format!(
                "`{text}` is not a value; write it like 2 or 1,0.5,0"
            ))
        })
    }
}

impl Value {
    /// Stores the value of `name` at the places of `numbers`. One number serves for all.
    pub(super) fn store(&self, name: &str, numbers: &[Number], bytes: &mut [u8]) -> Result<()> {
        if ![1, numbers.len()].contains(&self.0.len()) {
            return Err(Error::usage(format!(
                "`{name}` has {} numbers, but was given {}",
                numbers.len(),
                self.0.len()
            )));
        }
        let mut staged = bytes.to_vec();
        for (&(offset, scalar), &value) in numbers.iter().zip(self.0.iter().cycle()) {
            let bits = value.bits(scalar).ok_or_else(|| {
                Error::usage(format!(
                    "`{name}` is of type {scalar}, which cannot hold {}",
                    value.float()
                ))
            })?;
            staged[offset..][..scalar.size()].copy_from_slice(&bits.to_le_bytes()[..scalar.size()]);
        }
        bytes.copy_from_slice(&staged);
        Ok(())
    }

    /// The value as a count, for `name`.
    pub(super) fn count(&self, name: &str) -> Result<usize> {
        let mut bytes = [0; 4];
        self.store(name, &[(0, Scalar::U32)], &mut bytes)?;
        Ok(u32::from_le_bytes(bytes) as usize)
    }
}

impl Exact {
    fn float(self) -> f64 {
        match self {
            Self::Integer(integer) => integer as f64,
            Self::Float(float) => float,
        }
    }

    /// The number as `scalar`, in the low bits.
    fn bits(self, scalar: Scalar) -> Option<u64> {
        let integer = match (scalar, self) {
            (Scalar::F16, _) => return Some(half::f16::from_f64(self.float()).to_bits().into()),
            (Scalar::F32, _) => return Some((self.float() as f32).to_bits().into()),
            (Scalar::F64, _) => return Some(self.float().to_bits()),
            (_, Self::Integer(integer)) => integer,
            (_, Self::Float(float)) => (float.fract() == 0.0).then_some(float as i128)?,
        };
        let count = 1i128 << (8 * scalar.size());
        let least = if scalar.is_unsigned() { 0 } else { -count / 2 };
        (least..least + count)
            .contains(&integer)
            .then_some(integer as u64)
    }
}

/// One block of constants, as far as it has been filled.
#[derive(Clone, Debug)]
pub(super) struct Block {
    pub bytes: Vec<u8>,
    /// The members that are read and have no value yet.
    pub missing: Vec<String>,
}

impl Block {
    /// The block called `name`, with the defaults that its source gives.
    pub fn new(name: &str, size: usize, members: &[Constant]) -> Self {
        let mut block = Self {
            bytes: vec![0; size],
            missing: Vec::new(),
        };
        for member in members {
            let default = member.default.as_deref().map(Value::from);
            let has_default = default.is_some_and(|value| {
                value
                    .store(&member.name, &member.numbers, &mut block.bytes)
                    .is_ok()
            });
            if member.used && !has_default {
                block.missing.push(member.name.clone());
            }
        }
        if members.is_empty() {
            block.missing.push(name.to_owned());
        }
        block
    }

    /// Gives `members`, which together are called `name`, the numbers of `value` in order.
    pub fn set(&mut self, name: &str, members: &[&Constant], value: &Value) -> Result<()> {
        let numbers: Vec<Number> = members
            .iter()
            .flat_map(|member| member.numbers.clone())
            .collect();
        if numbers.is_empty() {
            return Err(Error::usage(format!(
                "the members of `{name}` cannot be told from the source; give its bytes with `set_struct`, or in a .bin file"
            )));
        }
        value.store(name, &numbers, &mut self.bytes)?;
        self.missing
            .retain(|missing| members.iter().all(|member| member.name != *missing));
        Ok(())
    }

    /// Fills the whole block from the bytes of something called `given`, which may lack the last padding.
    pub fn fill(
        &mut self,
        name: &str,
        members: &[Constant],
        given: &str,
        bytes: &[u8],
    ) -> Result<()> {
        let ends = members
            .iter()
            .flat_map(|member| &member.numbers)
            .map(|(offset, scalar)| offset + scalar.size());
        let size = self.bytes.len();
        if !(ends.max().unwrap_or(size)..=size).contains(&bytes.len()) {
            let places = members.iter().filter_map(|member| {
                Some(format!(
                    "`{}` at {}",
                    member.name,
                    member.numbers.first()?.0
                ))
            });
            return Err(Error::binding(format!(
                "`{name}` takes {size} bytes, but {given} has {}. Pad it to match: {}",
                bytes.len(),
                places.collect::<Vec<_>>().join(", ")
            )));
        }
        self.bytes[..bytes.len()].copy_from_slice(bytes);
        self.missing.clear();
        Ok(())
    }
}
