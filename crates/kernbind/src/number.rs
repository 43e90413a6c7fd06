//! The types of the numbers in an array.

use std::fmt;

use crate::mirror::mirror;

mirror! {
    /// The type of the numbers in an array. It shows as NumPy spells it, such as `float32`.
    #[derive(Eq, Hash)]
    #[allow(missing_docs, reason = "the names are Rust's own")]
    pub enum Scalar as kernbind_types::Scalar {
        I8, U8, I16, U16, I32, U32, I64, U64, F16, F32, F64,
    }
}

impl Scalar {
    /// The size in bytes.
    pub fn size(self) -> usize {
        self.inner().size()
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.inner().fmt(formatter)
    }
}

/// A Rust type that is one of the [`Scalar`]s. No other type can implement it.
pub trait Number: Copy + sealed::Sealed {}

mod sealed {
    pub trait Sealed: kernbind_data::Number {}
}

macro_rules! numbers {
    ($($type:ty)*) => {$(
        impl sealed::Sealed for $type {}
        impl Number for $type {}
    )*};
}

numbers!(i8 u8 i16 u16 i32 u32 i64 u64 half::f16 f32 f64);
