//! Arrays that stay in their files, and are read a window at a time.

mod chunks;

use std::fmt;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use kernbind_types::Scalar;

pub use self::chunks::ChunkCache;
use crate::medium::Medium;
use crate::number::Endian;
use crate::window::{axis_of, crop, everything, lengths};
use crate::{Array, Error, Grid, Result, Window};

type Read = dyn Fn(&[Range<usize>], &ChunkCache) -> Result<Array> + Send + Sync;

/// An array that has not been read yet. Clones share the file.
#[derive(Clone)]
pub struct Lazy {
    scalar: Scalar,
    shape: Vec<usize>,
    /// The lengths of the axes that it is read by. They hold the same numbers as `shape`.
    axes: Vec<usize>,
    /// How much is decoded at once along each of those.
    chunk: Vec<usize>,
    read: Arc<Read>,
}

impl Lazy {
    /// One whose numbers within some ranges of `axes` are what `read` gives, in any shape.
    pub(crate) fn new(
        scalar: Scalar,
        axes: &[usize],
        chunk: &[usize],
        read: impl Fn(&[Range<usize>], &ChunkCache) -> Result<Array> + Send + Sync + 'static,
    ) -> Result<Self> {
        Array::byte_size(scalar, axes)?;
        Ok(Self {
            scalar,
            shape: axes.to_vec(),
            axes: axes.to_vec(),
            chunk: chunk.to_vec(),
            read: Arc::new(read),
        })
    }

    /// One that only stands for numbers that are yet to be made.
    pub fn awaited(scalar: Scalar, shape: &[usize]) -> Result<Self> {
        let absent = |_: &[_], _: &_| Err(Error::usage("the data has a shape, but no numbers"));
        // It may be larger than any one file, as a cluster's array is.
        let bytes = shape.iter().try_fold(16, |bytes: i64, &length| {
            bytes.checked_mul(length.try_into().ok()?)
        });
        bytes.ok_or_else(|| Error::too_large(format!("the shape {shape:?} is too large")))?;
        Ok(Self {
            scalar,
            shape: shape.to_vec(),
            axes: shape.to_vec(),
            chunk: vec![1; shape.len()],
            read: Arc::new(absent),
        })
    }

    /// One that is in memory after all.
    pub fn of(array: Array) -> Result<Self> {
        let shape = array.shape().to_vec();
        Self::new(
            array.scalar(),
            &shape,
            &vec![1; shape.len()],
            move |ranges, _| crop(&array, array.shape(), ranges),
        )
    }

    /// Numbers in C order, from `start` on.
    pub(crate) fn flat(
        medium: &Medium,
        start: u64,
        scalar: Scalar,
        axes: &[usize],
        endian: Endian,
    ) -> Result<Self> {
        let (medium, shape) = (medium.clone(), axes.to_vec());
        Self::new(scalar, axes, &vec![1; axes.len()], move |ranges, _| {
            let mut array = Array::zeroed(scalar, &lengths(ranges))?;
            medium.read_box(start, (&shape, scalar.size()), ranges, array.bytes_mut()?)?;
            array.reorder(endian)?;
            Ok(array)
        })
    }

    /// The type of the numbers.
    pub fn scalar(&self) -> Scalar {
        self.scalar
    }

    /// The length of each axis, slowest first.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The memory that all of it would take.
    pub fn bytes(&self) -> usize {
        self.shape.iter().product::<usize>() * self.scalar.size()
    }

    /// Reads all of it.
    pub fn load(&self) -> Result<Array> {
        self.read(&everything(&self.axes), &ChunkCache::new(0))?
            .reshape(&self.shape)
    }

    /// Reads `window`, taking the array to hold `grid`.
    pub fn window(&self, grid: Grid, window: Window, cache: &ChunkCache) -> Result<Array> {
        let mut ranges = everything(&self.axes);
        for (axis, range) in [2, 1, 0].into_iter().zip(window.ranges()) {
            match axis_of(&self.axes, grid, axis) {
                _ if range.len() == grid.size[axis] => {}
                Some(own) => ranges[own] = range,
                None => {
                    return Err(Error::mismatch(format!(
                        "an array of shape {:?} cannot be read in parts along these axes",
                        self.shape
                    )));
                }
            }
        }
        self.read(&ranges, cache)?
            .reshape(&window.grid(grid).shape())
    }

    /// The cells of `grid` that are decoded at once.
    pub fn chunk(&self, grid: Grid) -> [usize; 3] {
        [0, 1, 2].map(|axis| {
            axis_of(&self.axes, grid, axis).map_or(grid.size[axis], |own| self.chunk[own])
        })
    }

    pub(crate) fn read(&self, ranges: &[Range<usize>], cache: &ChunkCache) -> Result<Array> {
        (self.read)(ranges, cache)?.reshape(&lengths(ranges))
    }

    pub(crate) fn axes(&self) -> (&[usize], &[usize]) {
        (&self.axes, &self.chunk)
    }

    /// The same numbers, to be loaded in another shape.
    pub(crate) fn reshape(self, shape: &[usize]) -> Self {
        Self {
            shape: shape.to_vec(),
            ..self
        }
    }

    /// The array whose axes are those of this one in `order`.
    pub(crate) fn permuted(self, order: &[usize]) -> Result<Self> {
        let pick = |lengths: &[usize]| Vec::from_iter(order.iter().map(|&axis| lengths[axis]));
        let (axes, chunk, order) = (pick(&self.axes), pick(&self.chunk), order.to_vec());
        Self::new(self.scalar, &axes, &chunk, move |ranges, cache| {
            let mut own = ranges.to_vec();
            order
                .iter()
                .zip(ranges)
                .for_each(|(&axis, range)| own[axis] = range.clone());
            crate::strided::permute(&self.read(&own, cache)?, &order)
        })
    }

    /// What `change` makes of each cell's numbers, which are the last axis. It gives so many `channels` of `scalar`.
    pub(crate) fn map_cells(
        self,
        scalar: Scalar,
        channels: usize,
        change: impl Fn(Array, &[Range<usize>]) -> Result<Array> + Send + Sync + 'static,
    ) -> Result<Self> {
        let last = self.axes.len() - 1;
        let with_last = |lengths: &[usize]| [&lengths[..last], &[channels]].concat();
        let (axes, chunk) = (with_last(&self.axes), with_last(&self.chunk));
        Self::new(scalar, &axes, &chunk, move |ranges, cache| {
            let own = [&ranges[..last], &everything(&self.axes[last..])].concat();
            change(self.read(&own, cache)?, &ranges[..last])
        })
    }

    /// The same, with errors that name the file.
    pub(crate) fn in_file(&mut self, path: &Path) {
        let (read, path) = (self.read.clone(), path.to_owned());
        self.read = Arc::new(move |ranges, cache| {
            read(ranges, cache).map_err(|error| error.in_file(&path))
        });
    }
}

impl PartialEq for Lazy {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.read, &other.read) && self.shape == other.shape
    }
}

impl fmt::Debug for Lazy {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Lazy({}, {:?})", self.scalar, self.shape)
    }
}
