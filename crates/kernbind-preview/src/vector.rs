//! Three floats, as a position, a direction or a colour.

use std::ops::{Add, Mul, Sub};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Vector(pub f32, pub f32, pub f32);

impl Vector {
    pub const fn splat(value: f32) -> Self {
        Self(value, value, value)
    }

    /// The linear colour of an sRGB `0xRRGGBB`.
    pub fn color(hex: u32) -> Self {
        let [_, red, green, blue] = hex.to_be_bytes().map(|byte| f32::from(byte) / 255.0);
        Self(red, green, blue).map(to_linear)
    }

    pub fn map(self, change: impl Fn(f32) -> f32) -> Self {
        Self(change(self.0), change(self.1), change(self.2))
    }

    pub fn zip(self, other: Self, join: impl Fn(f32, f32) -> f32) -> Self {
        Self(
            join(self.0, other.0),
            join(self.1, other.1),
            join(self.2, other.2),
        )
    }

    pub fn dot(self, other: Self) -> f32 {
        self.0 * other.0 + self.1 * other.1 + self.2 * other.2
    }

    pub fn cross(self, other: Self) -> Self {
        Self(
            self.1 * other.2 - self.2 * other.1,
            self.2 * other.0 - self.0 * other.2,
            self.0 * other.1 - self.1 * other.0,
        )
    }

    pub fn unit(self) -> Self {
        self * (1.0 / self.dot(self).sqrt().max(f32::MIN_POSITIVE))
    }

    pub fn mix(self, other: Self, amount: f32) -> Self {
        self + (other - self) * amount
    }
}

impl Add for Vector {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0, self.1 + other.1, self.2 + other.2)
    }
}

impl Sub for Vector {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0 - other.0, self.1 - other.1, self.2 - other.2)
    }
}

impl Mul for Vector {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        Self(self.0 * other.0, self.1 * other.1, self.2 * other.2)
    }
}

impl Mul<f32> for Vector {
    type Output = Self;

    fn mul(self, factor: f32) -> Self {
        Self(self.0 * factor, self.1 * factor, self.2 * factor)
    }
}

pub fn to_linear(value: f32) -> f32 {
    if value <= 0.04045 {
        value / 12.92
    } else {
        ((value + 0.055) / 1.055).powf(2.4)
    }
}

pub fn to_srgb(value: f32) -> f32 {
    if value <= 0.003_130_8 {
        value * 12.92
    } else {
        1.055 * value.powf(1.0 / 2.4) - 0.055
    }
}

/// Rises smoothly from 0 at `low` to 1 at `high`.
pub fn ease(low: f32, high: f32, value: f32) -> f32 {
    let amount = ((value - low) / (high - low)).clamp(0.0, 1.0);
    amount * amount * (3.0 - 2.0 * amount)
}

/// Evenly spaced colours from 0 to 1.
pub struct Palette(Vec<Vector>);

impl Palette {
    pub fn new(colors: &[u32]) -> Self {
        Self(colors.iter().map(|&hex| Vector::color(hex)).collect())
    }

    pub fn at(&self, place: f32) -> Vector {
        let place = place.clamp(0.0, 1.0) * (self.0.len() - 1) as f32;
        let index = (place as usize).min(self.0.len() - 2);
        self.0[index].mix(self.0[index + 1], place - index as f32)
    }
}
