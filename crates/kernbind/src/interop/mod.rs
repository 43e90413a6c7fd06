//! Zero-copy sharing of arrays with other libraries. DLPack is a thin layer over this.
//!
//! [`borrow`] makes [`Data`](crate::Data) of their memory, and an [`Export`] shows them ours. On CUDA, a
//! [`Stream`] orders their work with a [`Runner`](crate::Runner)'s.

mod borrow;
mod export;
mod returns;

use kernbind_types::Scalar;

pub use self::borrow::borrow;
pub use self::export::Export;
pub use crate::data::Stream;

/// Where an array's numbers lie.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct View {
    /// The address of the number whose indices are all 0.
    pub address: usize,
    /// The CUDA device whose primary context has that address, or `None` for the host.
    pub cuda: Option<i32>,
    /// The type of the numbers.
    pub scalar: Scalar,
    /// The length of each axis.
    pub shape: Vec<usize>,
    /// For each axis, the distance between neighbours, counted in numbers.
    pub strides: Vec<isize>,
}

impl View {
    /// The strides of `shape` in C order.
    pub fn dense_strides(shape: &[usize]) -> Vec<isize> {
        let mut strides = vec![1isize; shape.len()];
        for axis in (1..shape.len()).rev() {
            strides[axis - 1] = strides[axis].saturating_mul(shape[axis].max(1) as isize);
        }
        strides
    }

    /// Whether the numbers follow one another in C order.
    pub fn is_dense(&self) -> bool {
        let mut expected = 1isize;
        let mut axes = self.shape.iter().zip(&self.strides).rev();
        self.shape.contains(&0)
            || axes.all(|(&length, &stride)| {
                let fits = length == 1 || stride == expected;
                expected = expected.saturating_mul(length as isize);
                fits
            })
    }
}
