//! Boxes within arrays, and moving their numbers.

use std::ops::Range;

use crate::{Array, Grid, Result};

/// A box of a grid's cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window {
    /// Its first cell.
    pub origin: [usize; 3],
    /// Cells along x, y and z.
    pub size: [usize; 3],
}

impl Window {
    /// All of a grid of `size`.
    pub fn whole(size: [usize; 3]) -> Self {
        Self {
            origin: [0; 3],
            size,
        }
    }

    /// Its own grid, as a part of `whole`.
    pub fn grid(self, whole: Grid) -> Grid {
        Grid {
            size: self.size,
            ..whole
        }
    }

    /// Its indices along z, y and x.
    pub(crate) fn ranges(self) -> [Range<usize>; 3] {
        [2, 1, 0].map(|axis| self.origin[axis]..self.origin[axis] + self.size[axis])
    }

    /// Its cells of `array`, which holds `grid`.
    pub fn crop(self, array: &Array, grid: Grid) -> Result<Array> {
        let [x, y, z] = grid.size;
        let shape = self.grid(grid).shape();
        crop(array, &[z, y, x], &self.ranges())?.reshape(&shape)
    }

    /// Puts `part` at its place in `array`, which holds `grid`.
    pub fn paste(self, part: &Array, array: &mut Array, grid: Grid) -> Result<()> {
        let ([x, y, z], cell) = (grid.size, grid.channels * array.scalar().size());
        let (bytes, mut rest) = (array.bytes_mut()?, &part.bytes()[..]);
        for run in runs(&[z, y, x], &self.ranges(), cell) {
            let (own, later) = rest.split_at(run.len());
            bytes[run].copy_from_slice(own);
            rest = later;
        }
        Ok(())
    }
}

/// Which axis of an array of `shape` is `axis` of `grid`, which it holds. Those of one cell are none.
pub(crate) fn axis_of(shape: &[usize], grid: Grid, axis: usize) -> Option<usize> {
    let own = (0..shape.len()).filter(|&own| shape[own] != 1);
    let theirs = (0..3).rev().filter(|&theirs| grid.size[theirs] != 1);
    let mut pairs = own
        .zip(theirs)
        .take_while(|&(own, theirs)| shape[own] == grid.size[theirs]);
    pairs.find(|pair| pair.1 == axis).map(|pair| pair.0)
}

pub(crate) fn lengths(ranges: &[Range<usize>]) -> Vec<usize> {
    ranges.iter().map(Range::len).collect()
}

/// All the indices of an array of `shape`.
pub(crate) fn everything(shape: &[usize]) -> Vec<Range<usize>> {
    shape.iter().map(|&length| 0..length).collect()
}

/// Each index within `ranges`, with the last axis changing fastest.
pub(crate) fn indices(
    ranges: &[Range<usize>],
) -> impl ExactSizeIterator<Item = Vec<usize>> + use<> {
    let ranges = ranges.to_vec();
    (0..lengths(&ranges).iter().product()).map(move |mut number: usize| {
        let mut index = vec![0; ranges.len()];
        for (own, range) in index.iter_mut().zip(&ranges).rev() {
            (*own, number) = (range.start + number % range.len(), number / range.len());
        }
        index
    })
}

/// The longest runs of bytes that make up `ranges` of an array of `shape`, whose items have `size` bytes.
pub(crate) fn runs(
    shape: &[usize],
    ranges: &[Range<usize>],
    size: usize,
) -> impl Iterator<Item = Range<usize>> + use<> {
    let cut = (0..shape.len()).rfind(|&axis| ranges[axis].len() < shape[axis]);
    let outer = cut.unwrap_or(0);
    let stride = |axis: usize| size * shape.iter().skip(axis + 1).product::<usize>();
    let (start, length) = match ranges.get(outer) {
        Some(range) => (range.start * stride(outer), range.len() * stride(outer)),
        None => (0, size),
    };
    let strides = Vec::from_iter((0..outer).map(stride));
    indices(&ranges[..outer]).map(move |index| {
        let steps = index.iter().zip(&strides).map(|(at, stride)| at * stride);
        let start = start + steps.sum::<usize>();
        start..start + length
    })
}

/// The part of `array` within `ranges` of its leading axes, which have `shape`. It has one axis.
pub(crate) fn crop(array: &Array, shape: &[usize], ranges: &[Range<usize>]) -> Result<Array> {
    let (count, whole) = (
        lengths(ranges).iter().product::<usize>(),
        shape.iter().product::<usize>(),
    );
    if count == whole {
        return array.clone().reshape(&[array.len()]);
    }
    let item = array.len() / whole;
    let mut part = Array::zeroed(array.scalar(), &[count * item])?;
    let (mut rest, bytes) = (part.bytes_mut()?, &array.bytes()[..]);
    for run in runs(shape, ranges, item * array.scalar().size()) {
        let (own, later) = rest.split_at_mut(run.len());
        own.copy_from_slice(&bytes[run]);
        rest = later;
    }
    Ok(part)
}

/// Copies what two boxes of one array share. Each has its ranges, and its items of `size` bytes.
pub(crate) fn copy_shared(
    (from, source): (&[Range<usize>], &[u8]),
    (to, target): (&[Range<usize>], &mut [u8]),
    size: usize,
) {
    let runs_in = |own: &[Range<usize>]| {
        let shared = (from.iter().zip(to).zip(own)).map(|((one, other), own)| {
            one.start.max(other.start) - own.start..one.end.min(other.end) - own.start
        });
        runs(&lengths(own), &Vec::from_iter(shared), size)
    };
    let (mut writes, mut write) = (runs_in(to), 0..0);
    for mut read in runs_in(from) {
        while !read.is_empty() {
            if write.is_empty() {
                let Some(next) = writes.next() else { return };
                write = next;
            }
            let length = read.len().min(write.len());
            target[write.start..][..length].copy_from_slice(&source[read.start..][..length]);
            (read.start, write.start) = (read.start + length, write.start + length);
        }
    }
}
