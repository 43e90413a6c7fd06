//! The whole numbers in an array, exactly.

use std::ops::RangeInclusive;

use kernbind_types::Scalar;

use crate::{Array, Result};

impl Array {
    /// The first number whose whole part is not in `range`, as text.
    pub fn first_outside(&self, range: &RangeInclusive<i128>) -> Result<Option<String>> {
        fn find<T: Copy + std::fmt::Debug>(
            numbers: &[T],
            fits: impl Fn(T) -> bool,
        ) -> Option<String> {
            // With no early exit inside a chunk, the loop is vectorised.
            let has_one =
                |chunk: &&[T]| !chunk.iter().fold(true, |all, &number| all & fits(number));
            let chunk = numbers.chunks(1024).find(has_one)?;
            let number = chunk.iter().find(|&&number| !fits(number))?;
            Some(format!("{number:?}"))
        }
        macro_rules! integer {
            ($type:ty) => {{
                let range = self.scalar().clip(range);
                let (low, high) = (*range.start() as $type, *range.end() as $type);
                find(self.as_slice::<$type>()?, |n| (low <= n) & (n <= high))
            }};
        }
        macro_rules! float {
            ($numbers:expr, $type:ty) => {{
                let (low, end) = (*range.start() as $type, (range.end() + 1) as $type);
                find($numbers.as_slice::<$type>()?, |n| {
                    (low - n < 1.0) & (n < end)
                })
            }};
        }
        Ok(match self.scalar() {
            Scalar::I8 => integer!(i8),
            Scalar::U8 => integer!(u8),
            Scalar::I16 => integer!(i16),
            Scalar::U16 => integer!(u16),
            Scalar::I32 => integer!(i32),
            Scalar::U32 => integer!(u32),
            Scalar::I64 => integer!(i64),
            Scalar::U64 => integer!(u64),
            Scalar::F16 | Scalar::F32 => float!(self.convert(Scalar::F32)?, f32),
            Scalar::F64 => float!(self, f64),
        })
    }

    /// Each number, if it is whole.
    pub fn to_integers(&self) -> Result<Vec<Option<i128>>> {
        fn widened<T: Into<i128>>(numbers: Vec<T>) -> Vec<Option<i128>> {
            numbers
                .into_iter()
                .map(|number| Some(number.into()))
                .collect()
        }
        let whole = |number: f64| (number.fract() == 0.0).then_some(number as i128);
        Ok(match self.scalar() {
            Scalar::I64 => widened(self.to_vec::<i64>()?),
            Scalar::U64 => widened(self.to_vec::<u64>()?),
            _ => self.to_vec()?.into_iter().map(whole).collect(),
        })
    }
}
