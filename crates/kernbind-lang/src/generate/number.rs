//! Expressions that read and write single numbers in any storage.

use kernbind_types::Scalar;

use super::placement::{Encoding, Linear, Residence};
pub(super) use crate::kernel::arithmetic;

/// `float3`, `int`, and so on.
pub(super) fn type_name(scalar: Scalar, size: usize) -> String {
    match size {
        1 => scalar.opencl_name().to_owned(),
        _ => format!("{}{size}", scalar.opencl_name()),
    }
}

/// `value` as a literal of type `scalar`.
pub(super) fn literal(value: f64, scalar: Scalar) -> String {
    let single = value as f32;
    match arithmetic(scalar) {
        _ if !scalar.is_float() => format!("{}", value as i64),
        _ if value.is_nan() => "NAN".to_owned(),
        Scalar::F64 if value.is_finite() => format!("{value:?}"),
        _ if single.is_finite() => format!("{single:?}f"),
        _ => format!("{}INFINITY", if value < 0.0 { "-" } else { "" }),
    }
}

/// `weights · (terms, 1)`, without the terms that vanish.
pub(super) fn affine(weights: [f64; 4], terms: [&str; 3]) -> String {
    let products = terms
        .map(|term| format!(" * {term}"))
        .into_iter()
        .chain([String::new()]);
    let parts = weights
        .iter()
        .zip(products)
        .filter(|(weight, _)| weight.abs() > 1e-12);
    let parts: Vec<String> = parts
        .map(|(&weight, product)| literal(weight, Scalar::F32) + &product)
        .collect();
    parts.join(" + ").replace("+ -", "- ")
}

/// The buffers of some data: `kb->height_read`, and for later planes `kb->height_read_1` and so on.
#[derive(Clone, Copy)]
pub(super) struct Memory<'a> {
    pub pointer: &'a str,
    pub first_plane: usize,
    pub linear: Linear,
}

pub(super) fn plane_name(pointer: &str, plane: usize) -> String {
    match plane {
        0 => pointer.to_owned(),
        _ => format!("{pointer}_{plane}"),
    }
}

impl Memory<'_> {
    /// Where the element at `position` starts. A stride of 0 marks an axis that adds nothing.
    pub fn index(&self, position: [&str; 3], size: [usize; 3], wide: bool) -> String {
        if self.linear.residence != Residence::Global {
            return "0".to_owned();
        }
        let cast = if wide { "(long)" } else { "" };
        let axes = (0..3)
            .rev()
            .filter(|&axis| self.linear.strides[axis] != 0 && (axis == 0 || size[axis] > 1));
        let mut terms: Vec<String> = axes
            .map(|axis| match self.linear.strides[axis] {
                1 => position[axis].to_owned(),
                stride => format!("{cast}{} * {stride}", position[axis]),
            })
            .collect();
        if self.linear.offset != 0 || terms.is_empty() {
            terms.push(self.linear.offset.to_string());
        }
        terms.join(" + ")
    }

    fn locate(&self, index: &str, channel: usize) -> (String, String) {
        match (self.linear.planar, channel) {
            (true, _) | (_, 0) => (
                plane_name(self.pointer, self.first_plane + channel),
                index.to_owned(),
            ),
            _ => (
                plane_name(self.pointer, self.first_plane),
                format!("{index} + {channel}"),
            ),
        }
    }

    /// One channel of the element at `index`, as a `wanted`.
    pub fn load(&self, index: &str, channel: usize, wanted: Scalar) -> String {
        let (pointer, mut index) = self.locate(index, channel);
        if self.linear.residence == Residence::Window && self.pointer.ends_with("_read") {
            index = format!("kb_neighbour({channel}, x, y, z)");
        }
        let stored = match self.linear {
            Linear {
                scalar: Scalar::F16,
                ..
            } => format!("vload_half({index}, {pointer})"),
            Linear {
                encoding:
                    Encoding::Normalized {
                        shift: shift @ 1.., ..
                    },
                ..
            } => {
                format!("({pointer}[{index}] >> {shift})")
            }
            _ => format!("{pointer}[{index}]"),
        };
        match self.linear.encoding {
            Encoding::Normalized { peak, .. } if wanted == Scalar::F64 => {
                format!("(double){stored} / {peak}")
            }
            Encoding::Normalized { peak, .. } if wanted.is_float() => {
                format!("{stored} * {:?}f", reciprocal(peak))
            }
            _ if arithmetic(self.linear.scalar) == wanted => stored,
            _ => format!("({}){stored}", wanted.opencl_name()),
        }
    }

    /// A statement that stores `value`, a `given`, in one channel of the element at `index`.
    pub fn store(&self, index: &str, channel: usize, value: &str, given: Scalar) -> String {
        let (pointer, index) = self.locate(index, channel);
        let Encoding::Normalized { peak, shift } = self.linear.encoding else {
            return match self.linear.scalar {
                Scalar::F16 => format!("vstore_half((float)({value}), {index}, {pointer});"),
                _ => format!("{pointer}[{index}] = {value};"),
            };
        };
        let number = match self.linear.scalar {
            _ if given.is_float() => format!("(int)(kb_unit_range({value}) * {peak} + 0.5f)"),
            Scalar::U8 | Scalar::U16 => format!("kb_clamp_index({value}, {peak} + 1)"),
            _ => value.to_owned(),
        };
        match shift {
            0 => format!("{pointer}[{index}] = {number};"),
            _ => format!("{pointer}[{index}] = {number} << {shift};"),
        }
    }
}

/// The float nearest to `1 / peak` that takes `peak` to exactly 1, so that white compares equal to 1.
fn reciprocal(peak: u32) -> f32 {
    let nearest = 1.0 / peak as f32;
    let candidates = [nearest, nearest.next_up(), nearest.next_down()];
    candidates
        .into_iter()
        .find(|candidate| candidate * peak as f32 == 1.0)
        .unwrap_or(nearest)
}
