//! The value of a `cbuffer`'s member, or of a kernel's plain argument.

use std::str::FromStr;

use kernbind_data::resource::Exact;
use kernbind_types::Scalar;

use crate::error::{Error, Result};

/// The numbers for a constant. Make it from a number, a `bool`, or arrays or a slice of them.
///
/// Each is converted to the type that the program declares, and must fit in that.
#[derive(Clone, Debug, PartialEq)]
pub struct Value(pub(super) Vec<Exact>);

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
        Ok(Self(Exact::parse_list(text)?))
    }
}

impl Value {
    /// The value as a count, for `name`.
    pub(super) fn count(&self, name: &str) -> Result<usize> {
        let mut bytes = [0; 4];
        Exact::store(&self.0, name, &[(0, Scalar::U32)], &mut bytes)?;
        Ok(u32::from_le_bytes(bytes) as usize)
    }
}
