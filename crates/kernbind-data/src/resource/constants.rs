//! The values of a `cbuffer`'s members, or of a kernel's plain arguments, as bytes.

use kernbind_types::{Constant, Number, Scalar};

use crate::{Error, Result};

/// A number as it was given. A float cannot hold every 64-bit integer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Exact {
    /// An integer or a `bool`.
    Integer(i128),
    /// Any other number.
    Float(f64),
}

impl Exact {
    /// Reads numbers with commas between them, such as `1,0.5,0`, `true` or `0xff`.
    pub fn parse_list(text: &str) -> Result<Vec<Self>> {
        let number = |word: &str| match (word, word.strip_prefix("0x")) {
            ("true" | "false", _) => Some(Self::Integer(i128::from(word == "true"))),
            (_, Some(digits)) => i128::from_str_radix(digits, 16).ok().map(Self::Integer),
            _ => word
                .parse()
                .map(Self::Integer)
                .ok()
                .or_else(|| word.parse().ok().map(Self::Float)),
        };
        let numbers: Option<_> = text.split(',').map(|word| number(word.trim())).collect();
        numbers.ok_or_else(|| {
            Error::usage(format!(
                "`{text}` is not a value; write it like 2 or 1,0.5,0"
            ))
        })
    }

    /// Stores `values`, which are called `name`, at the places of `numbers`. One number serves for all.
    pub fn store(values: &[Self], name: &str, numbers: &[Number], bytes: &mut [u8]) -> Result<()> {
        if ![1, numbers.len()].contains(&values.len()) {
            return Err(Error::usage(format!(
                "`{name}` has {} numbers, but was given {}",
                numbers.len(),
                values.len()
            )));
        }
        let mut staged = bytes.to_vec();
        for (&(offset, scalar), &value) in numbers.iter().zip(values.iter().cycle()) {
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
pub struct Block {
    /// What the program is given.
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
            let has_default = member.default.as_ref().is_some_and(|default| {
                let values: Vec<_> = default.iter().copied().map(Exact::Float).collect();
                Exact::store(&values, &member.name, &member.numbers, &mut block.bytes).is_ok()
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

    /// Gives `members`, which together are called `name`, the `values` in order.
    pub fn set(&mut self, name: &str, members: &[&Constant], values: &[Exact]) -> Result<()> {
        let numbers: Vec<Number> = members
            .iter()
            .flat_map(|member| member.numbers.clone())
            .collect();
        if numbers.is_empty() {
            return Err(Error::usage(format!(
                "the members of `{name}` cannot be told from the source; give its bytes with `set_struct`, or in a .bin file"
            )));
        }
        Exact::store(values, name, &numbers, &mut self.bytes)?;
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
            return Err(Error::mismatch(format!(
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
