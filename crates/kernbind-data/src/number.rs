//! The Rust types behind each [`Scalar`], and conversion between them.

use half::f16;
use kernbind_types::Scalar;

/// A Rust type that an [`Array`](crate::Array) can hold.
pub trait Number: bytemuck::Pod + PartialOrd + Send + Sync {
    /// The matching scalar type.
    const SCALAR: Scalar;

    /// The nearest `f64`.
    fn to_f64(self) -> f64;

    /// The nearest value of this type. Integers clamp, and take NaN as 0.
    fn from_f64(value: f64) -> Self;
}

macro_rules! number {
    ($($type:ty, $scalar:ident, $to:expr, $from:expr;)*) => {$(
        impl Number for $type {
            const SCALAR: Scalar = Scalar::$scalar;

            #[inline]
            fn to_f64(self) -> f64 {
                $to(self)
            }

            #[inline]
            fn from_f64(value: f64) -> Self {
                $from(value)
            }
        }
    )*};
}

/// Moves `value` so that truncating it rounds it. Unlike `round`, this vectorises on any x86-64.
#[inline]
fn nudge(value: f64) -> f64 {
    value + 0.5_f64.next_down().copysign(value)
}

/// The nearest whole number from `low` to `high`, or 0 for NaN. Unlike `as`, which saturates too, this vectorises.
#[inline]
fn narrow(value: f64, low: i32, high: i32) -> i32 {
    /// Adding it rounds to even, and leaves the integer in the low bits.
    const SHIFT: f64 = (3_u64 << 51) as f64;
    let value = if value.is_nan() {
        0.0
    } else {
        value.clamp(low.into(), high.into())
    };
    let is_half = (value + SHIFT - SHIFT - value).abs() == 0.5;
    (value
        + if is_half {
            0.5_f64.copysign(value)
        } else {
            0.0
        }
        + SHIFT)
        .to_bits() as i32
}

number! {
    i8, I8, f64::from, |value| narrow(value, i8::MIN.into(), i8::MAX.into()) as i8;
    u8, U8, f64::from, |value| narrow(value, u8::MIN.into(), u8::MAX.into()) as u8;
    i16, I16, f64::from, |value| narrow(value, i16::MIN.into(), i16::MAX.into()) as i16;
    u16, U16, f64::from, |value| narrow(value, u16::MIN.into(), u16::MAX.into()) as u16;
    i32, I32, f64::from, |value| narrow(value, i32::MIN, i32::MAX);
    u32, U32, f64::from, |value| nudge(value) as u32;
    i64, I64, |value| value as f64, |value| nudge(value) as i64;
    u64, U64, |value| value as f64, |value| nudge(value) as u64;
    f16, F16, f16::to_f64, f16::from_f64;
    f32, F32, f64::from, |value| value as f32;
    f64, F64, |value| value, |value| value;
}

/// Evaluates `$body` with `$name` standing for the Rust type of `$scalar`.
macro_rules! with_type {
    ($scalar:expr, $name:ident => $body:expr) => {
        with_type!($scalar, $name, $body, I8 i8, U8 u8, I16 i16, U16 u16, I32 i32, U32 u32,
            I64 i64, U64 u64, F16 half::f16, F32 f32, F64 f64)
    };
    ($scalar:expr, $name:ident, $body:expr, $($variant:ident $type:ty),*) => {
        match $scalar {
            $(kernbind_types::Scalar::$variant => {
                type $name = $type;
                $body
            })*
        }
    };
}

/// The least and the greatest value of an integer type, or the infinities.
pub(crate) fn bounds(scalar: Scalar) -> [f64; 2] {
    with_type!(scalar, T => [f64::NEG_INFINITY, f64::INFINITY].map(|end| T::from_f64(end).to_f64()))
}

/// The stored value that stands for 1 in normalised data.
pub fn full_scale(scalar: Scalar) -> f64 {
    if scalar.is_float() {
        1.0
    } else {
        bounds(scalar)[1]
    }
}

/// Widens the native-endian numbers at the start of `bytes` to fill `wide`.
pub(crate) fn load(scalar: Scalar, bytes: &[u8], wide: &mut [f64]) {
    with_type!(scalar, T => {
        for (wide, bytes) in wide.iter_mut().zip(bytes.chunks_exact(size_of::<T>())) {
            *wide = bytemuck::pod_read_unaligned::<T>(bytes).to_f64();
        }
    });
}

/// Narrows `wide` into the start of `bytes`.
pub(crate) fn store(scalar: Scalar, wide: &[f64], bytes: &mut [u8]) {
    with_type!(scalar, T => {
        for (wide, bytes) in wide.iter().zip(bytes.chunks_exact_mut(size_of::<T>())) {
            bytes.copy_from_slice(bytemuck::bytes_of(&T::from_f64(*wide)));
        }
    });
}

/// The order of a number's bytes in a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Endian {
    Little,
    Big,
}

impl Endian {
    pub const NATIVE: Self = if cfg!(target_endian = "big") {
        Self::Big
    } else {
        Self::Little
    };

    /// Turns numbers of `size` bytes from this order to the host's, or back.
    pub fn swap(self, bytes: &mut [u8], size: usize) {
        fn reverse<const N: usize>(bytes: &mut [u8]) {
            bytes
                .as_chunks_mut::<N>()
                .0
                .iter_mut()
                .for_each(|number| number.reverse());
        }
        match size {
            _ if self == Self::NATIVE => {}
            2 => reverse::<2>(bytes),
            4 => reverse::<4>(bytes),
            8 => reverse::<8>(bytes),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_round_away_from_zero_and_saturate() {
        let halves = (-300..300)
            .chain([32_767, -32_769, i32::MAX, i32::MIN])
            .map(|whole| f64::from(whole) + 0.5);
        let near = halves.flat_map(|half| [half.next_down(), half, half.next_up()]);
        for value in near.chain([f64::NAN, f64::INFINITY, -1e300, -0.0]) {
            let (found, round) = (
                (
                    u8::from_f64(value),
                    i16::from_f64(value),
                    i32::from_f64(value),
                ),
                value.round(),
            );
            assert_eq!(found, (round as u8, round as i16, round as i32), "{value}");
        }
    }
}
