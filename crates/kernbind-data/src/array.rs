//! Numbers of one type in host memory, with a shape.

use std::io::{Read, Write};

use kernbind_types::{HostBytes, Scalar};

use crate::number::{self, Endian, Number};
use crate::{Error, Result, limits, parallel};

/// Numbers converted at a time: few enough to stay in the first-level cache.
const BATCH: usize = 1024;
/// Numbers given to a thread at a time. Fewer are not worth one.
const SHARE: usize = 1 << 20;

/// Native-endian numbers in C order. Clones share the memory.
#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    scalar: Scalar,
    shape: Vec<usize>,
    bytes: HostBytes,
}

impl Array {
    /// Wraps `bytes`, which must hold exactly the numbers of `shape`.
    pub fn new(scalar: Scalar, shape: &[usize], mut bytes: HostBytes) -> Result<Self> {
        let needed = Self::byte_size(scalar, shape)?;
        if needed != bytes.len() {
            return Err(Error::mismatch(format!(
                "an array of {scalar} with shape {shape:?} takes {needed} bytes, not {}",
                bytes.len()
            )));
        }
        if !bytes.as_ptr().addr().is_multiple_of(scalar.size()) {
            bytes = HostBytes::copy_of(&bytes)?;
        }
        Ok(Self {
            scalar,
            shape: shape.to_vec(),
            bytes,
        })
    }

    /// An array of zeros.
    pub fn zeroed(scalar: Scalar, shape: &[usize]) -> Result<Self> {
        Self::new(
            scalar,
            shape,
            HostBytes::zeroed(Self::byte_size(scalar, shape)?)?,
        )
    }

    /// A copy of `numbers`.
    pub fn from_slice<T: Number>(shape: &[usize], numbers: &[T]) -> Result<Self> {
        Self::new(
            T::SCALAR,
            shape,
            HostBytes::copy_of(bytemuck::cast_slice(numbers))?,
        )
    }

    /// Takes over `numbers` without copying them.
    pub fn from_vec<T: Number>(shape: &[usize], numbers: Vec<T>) -> Result<Self> {
        struct Owner<T>(Vec<T>);
        impl<T: Number> AsMut<[u8]> for Owner<T> {
            fn as_mut(&mut self) -> &mut [u8] {
                bytemuck::cast_slice_mut(&mut self.0)
            }
        }
        Self::new(T::SCALAR, shape, HostBytes::given(Owner(numbers)))
    }

    /// Takes over `numbers` as one axis.
    pub(crate) fn vector<T: Number>(numbers: Vec<T>) -> Result<Self> {
        Self::from_vec(&[numbers.len()], numbers)
    }

    /// Takes over the bytes of native-endian numbers as one axis.
    pub(crate) fn from_bytes(scalar: Scalar, bytes: Vec<u8>) -> Result<Self> {
        Self::new(
            scalar,
            &[bytes.len() / scalar.size()],
            HostBytes::given(bytes),
        )
    }

    /// The same numbers as `[rows, width]`, or as `[rows]` if `width` is 1.
    pub(crate) fn tuples(self, width: usize) -> Result<Self> {
        let shape = [self.len() / width.max(1), width];
        self.reshape(&shape[..if width == 1 { 1 } else { 2 }])
    }

    /// The type of the numbers.
    pub fn scalar(&self) -> Scalar {
        self.scalar
    }

    /// The length of each axis, slowest first.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// How many numbers there are in all.
    pub fn len(&self) -> usize {
        self.bytes.len() / self.scalar.size()
    }

    /// Whether there are no numbers.
    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    /// The length of the first axis, or 1 if there is none.
    pub fn rows(&self) -> usize {
        self.shape.first().copied().unwrap_or(1)
    }

    /// How many numbers one row holds.
    pub fn row_len(&self) -> usize {
        self.shape.iter().skip(1).product()
    }

    /// The memory.
    pub fn bytes(&self) -> &HostBytes {
        &self.bytes
    }

    /// Gives up the memory.
    pub fn into_bytes(self) -> HostBytes {
        self.bytes
    }

    /// The memory for writing, copied first if it is shared.
    pub fn bytes_mut(&mut self) -> Result<&mut [u8]> {
        Ok(self.bytes.make_mut()?)
    }

    /// The numbers, which must be of type `T`.
    pub fn as_slice<T: Number>(&self) -> Result<&[T]> {
        self.expect(T::SCALAR)?;
        Ok(bytemuck::cast_slice(&self.bytes))
    }

    /// The numbers for writing, which must be of type `T`. Shared memory is copied first.
    pub fn as_mut_slice<T: Number>(&mut self) -> Result<&mut [T]> {
        self.expect(T::SCALAR)?;
        Ok(bytemuck::cast_slice_mut(self.bytes_mut()?))
    }

    /// The number at `index` in C order.
    ///
    /// # Panics
    /// If `index` is out of range.
    pub fn get(&self, index: usize) -> f64 {
        let mut value = [0.0];
        let size = self.scalar.size();
        number::load(self.scalar, &self.bytes[index * size..][..size], &mut value);
        value[0]
    }

    /// A copy of the numbers, converted to `T`.
    pub fn to_vec<T: Number>(&self) -> Result<Vec<T>> {
        Ok(self.convert(T::SCALAR)?.as_slice()?.to_vec())
    }

    /// The same numbers in another shape.
    pub fn reshape(self, shape: &[usize]) -> Result<Self> {
        Self::new(self.scalar, shape, self.bytes)
    }

    /// The same values as another type, rounded and clamped. The same type shares the memory.
    pub fn convert(&self, scalar: Scalar) -> Result<Self> {
        if scalar == self.scalar {
            return Ok(self.clone());
        }
        let mut exact = self.clone();
        // An f64 cannot carry these.
        match (self.scalar, scalar) {
            (Scalar::I64, Scalar::U64) => {
                exact
                    .as_mut_slice::<i64>()?
                    .iter_mut()
                    .for_each(|value| *value = (*value).max(0));
            }
            (Scalar::U64, Scalar::I64) => exact
                .as_mut_slice::<u64>()?
                .iter_mut()
                .for_each(|value| *value = (*value).min(i64::MAX as u64)),
            _ => return self.map(scalar, |_, _| {}),
        }
        Self::new(scalar, &self.shape, exact.bytes)
    }

    /// The least and greatest finite value, if there is one.
    pub fn range(&self) -> Option<[f64; 2]> {
        let [mut low, mut high] = [f64::INFINITY, f64::NEG_INFINITY];
        self.scan(|_, values| {
            for &value in values.iter().filter(|value| value.is_finite()) {
                (low, high) = (low.min(value), high.max(value));
            }
        });
        (low <= high).then_some([low, high])
    }

    /// Whether these are doubles so far from zero that floats would lose their detail, as the
    /// map coordinates of a survey are.
    pub fn needs_doubles(&self) -> bool {
        let Ok(numbers) = self.as_slice::<f64>() else {
            return false;
        };
        // Each coordinate of a position has an origin of its own.
        let axes = Some(self.row_len())
            .filter(|axes| (1..=4).contains(axes))
            .unwrap_or(1);
        let (mut spans, mut error) = ([[f64::INFINITY, f64::NEG_INFINITY]; 4], 0.0_f64);
        // A sample tells as much as the whole, and costs a run nothing.
        for tuple in numbers.chunks(axes).step_by((numbers.len() >> 16) | 1) {
            for ([low, high], &value) in spans.iter_mut().zip(tuple) {
                (*low, *high) = (low.min(value), high.max(value));
                error = error.max((f64::from(value as f32) - value).abs());
            }
        }
        let extent = spans
            .map(|[low, high]| high - low)
            .into_iter()
            .fold(0.0, f64::max);
        extent > 0.0 && error > extent * 1e-5
    }

    /// Shows `visit` every number, in batches, with the index of each batch's first.
    pub(crate) fn scan(&self, mut visit: impl FnMut(usize, &mut [f64])) {
        let mut batch = [0.0; BATCH];
        for (index, bytes) in self.bytes.chunks(BATCH * self.scalar.size()).enumerate() {
            let batch = &mut batch[..bytes.len() / self.scalar.size()];
            number::load(self.scalar, bytes, batch);
            visit(index * BATCH, batch);
        }
    }

    /// A new array of what `change` makes of each batch of [`scan`](Self::scan). A large one takes every core.
    pub(crate) fn map(
        &self,
        scalar: Scalar,
        change: impl Fn(usize, &mut [f64]) + Sync,
    ) -> Result<Self> {
        let mut result = Self::zeroed(scalar, &self.shape)?;
        let convert = |first: usize, part: &mut [u8]| {
            let mut wide = [0.0; BATCH];
            for (start, bytes) in (first..)
                .step_by(BATCH)
                .zip(part.chunks_mut(BATCH * scalar.size()))
            {
                let batch = &mut wide[..bytes.len() / scalar.size()];
                number::load(
                    self.scalar,
                    &self.bytes[start * self.scalar.size()..],
                    batch,
                );
                change(start, batch);
                number::store(scalar, batch, bytes);
            }
        };
        let parts = result.bytes_mut()?.chunks_mut(SHARE * scalar.size());
        parallel::map(parts.enumerate(), |(index, part)| {
            convert(index * SHARE, part)
        });
        Ok(result)
    }

    /// Reads numbers straight into a new array.
    pub(crate) fn read_from(
        reader: &mut dyn Read,
        scalar: Scalar,
        shape: &[usize],
        endian: Endian,
    ) -> Result<Self> {
        let mut array = Self::zeroed(scalar, shape)?;
        reader.read_exact(array.bytes_mut()?)?;
        array.reorder(endian)?;
        Ok(array)
    }

    /// Turns the bytes of each number from the host's order to `endian`, or back.
    pub(crate) fn reorder(&mut self, endian: Endian) -> Result<()> {
        let size = self.scalar.size();
        if endian != Endian::NATIVE && size > 1 {
            endian.swap(self.bytes_mut()?, size);
        }
        Ok(())
    }

    /// Writes the bare numbers, little-endian.
    pub(crate) fn write_to(&self, writer: &mut dyn Write) -> Result<()> {
        let mut array = self.clone();
        array.reorder(Endian::Little)?;
        Ok(writer.write_all(&array.bytes)?)
    }

    /// A new array of `shape`, made of the runs of `run` numbers whose indices `picks` gives.
    /// A pick out of range gives zeros.
    pub(crate) fn gather(
        &self,
        shape: &[usize],
        run: usize,
        picks: impl IntoIterator<Item = usize>,
    ) -> Result<Self> {
        let mut result = Self::zeroed(self.scalar, shape)?;
        let size = run * self.scalar.size();
        if size > 0 {
            let source: &[u8] = &self.bytes;
            for (target, pick) in result.bytes_mut()?.chunks_exact_mut(size).zip(picks) {
                if let Some(run) = source
                    .get(pick.saturating_mul(size)..)
                    .and_then(|rest| rest.get(..size))
                {
                    target.copy_from_slice(run);
                }
            }
        }
        Ok(result)
    }

    /// The bytes that such an array takes, if it is within the limits.
    pub(crate) fn byte_size(scalar: Scalar, shape: &[usize]) -> Result<usize> {
        limits::check_count(shape.len(), limits::AXES, "axes")?;
        // Empty axes count as 1 here, so that no product of some of the axes can overflow later.
        let bound = shape
            .iter()
            .try_fold(scalar.size(), |size, &axis| size.checked_mul(axis.max(1)));
        match bound {
            Some(size) if size as u64 <= limits::ARRAY_BYTES => {
                Ok(if shape.contains(&0) { 0 } else { size })
            }
            _ => Err(Error::too_large(format!(
                "an array of {scalar} with shape {shape:?} is beyond the limit of 1 TiB"
            ))),
        }
    }

    fn expect(&self, scalar: Scalar) -> Result<()> {
        if scalar != self.scalar {
            return Err(Error::mismatch(format!(
                "the array holds {}, not {scalar}",
                self.scalar
            )));
        }
        Ok(())
    }
}
