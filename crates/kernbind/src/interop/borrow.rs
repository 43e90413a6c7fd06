//! Another library's array as [`Data`].

use kernbind_data::{Array, Class, Field};
use kernbind_runtime::{Argument, Buffer, Queue};
use kernbind_types::HostBytes;

use super::{Stream, View, returns};
use crate::data::{Data, Mover, Resident};
use crate::error::{Error, Result};

/// Generated code may load this many bytes at once.
const ALIGNMENT: usize = 16;
/// As in `gather.cl`.
const AXES: usize = 8;

struct HostArray<Owner> {
    address: usize,
    length: usize,
    _owner: Owner,
}

impl<Owner> AsRef<[u8]> for HostArray<Owner> {
    fn as_ref(&self) -> &[u8] {
        let start = std::ptr::with_exposed_provenance(self.address);
        // SAFETY: the caller of `borrow` promised these bytes for as long as the owner lives.
        unsafe { std::slice::from_raw_parts(start, self.length) }
    }
}

/// Data over the numbers that `view` shows. They are never written. `owner` is dropped, on any
/// thread, once no data and no queued work needs them.
///
/// A host array must be [dense](View::is_dense). A CUDA array that is not is copied on its device.
///
/// # Safety
/// The numbers must stay valid while `owner` lives, and unchanged while work reads them. On CUDA,
/// this thread's [`Stream`] must already follow the work that writes them, and only this thread may
/// use the data.
pub unsafe fn borrow(view: &View, owner: impl Send + Sync + 'static) -> Result<Data> {
    let View {
        address, scalar, ..
    } = *view;
    let length = (view.shape.iter())
        .try_fold(scalar.size(), |bytes, &axis| bytes.checked_mul(axis))
        .ok_or_else(|| Error::binding(format!("the shape {:?} is too large", view.shape)))?;
    let Some(ordinal) = view.cuda.filter(|_| length > 0) else {
        let bytes = match length {
            0 => HostBytes::zeroed(0)?,
            _ if view.is_dense() => HostBytes::borrowed(HostArray {
                address,
                length,
                _owner: owner,
            }),
            _ => return Err(Error::binding("a host array must be in C order")),
        };
        let array = Array::new(scalar, &view.shape, bytes)?;
        return Ok(Data::from_field(Field::new("", Class::Grid, array)));
    };
    if !address.is_multiple_of(scalar.size()) {
        return Err(Error::binding(format!(
            "the array's address is no multiple of the size of its {scalar} numbers; pass a copy"
        )));
    }
    let queue = Stream::of_cuda(ordinal)?.queue;
    let (before, after) = extent(view);
    let (start, span) = (
        address - before * scalar.size(),
        (before + 1 + after) * scalar.size(),
    );
    // SAFETY: the span runs from the lowest number to the highest; the caller answers for the rest.
    let mut buffer = unsafe { queue.device().adopt_cuda(start as u64, span, false, owner) }?;
    returns::linger(&buffer);
    if !view.is_dense() || !address.is_multiple_of(ALIGNMENT) {
        buffer = gather(&queue, buffer, view)?;
    }
    let shape = view.shape.clone();
    Data::from_resident(Resident {
        buffer,
        queue,
        scalar,
        shape,
    })
}

/// How many numbers before and after its address a view that is not empty reaches.
fn extent(view: &View) -> (usize, usize) {
    let mut extent = (0, 0);
    for (&length, &stride) in view.shape.iter().zip(&view.strides) {
        *if stride < 0 {
            &mut extent.0
        } else {
            &mut extent.1
        } += (length - 1) * stride.unsigned_abs();
    }
    extent
}

/// The numbers of `view` in C order. `span` holds all that it reaches.
fn gather(queue: &Queue, span: Buffer, view: &View) -> Result<Buffer> {
    let axes = view.shape.len();
    if axes > AXES {
        return Err(Error::binding(format!(
            "a strided array has at most {AXES} axes, not {axes}; pass a contiguous copy"
        )));
    }
    let count: usize = view.shape.iter().product();
    let mut layout = vec![extent(view).0 as i64, count as i64];
    layout.extend((0..AXES).map(|axis| view.shape.get(axis).map_or(1, |&length| length as i64)));
    layout.extend((0..AXES).map(|axis| view.strides.get(axis).map_or(0, |&stride| stride as i64)));
    let dense = queue.device().allocate(count * view.scalar.size())?;
    let arguments = vec![
        Argument::ReadOnly(span),
        Argument::Global(dense.clone()),
        Argument::Scalar(bytemuck::cast_slice(&layout).to_vec()),
    ];
    // SAFETY: the kernel reads within the view's extent, and writes `count` numbers.
    unsafe { Mover::Gather.launch(queue, view.scalar, count, arguments) }?;
    Ok(dense)
}

#[cfg(test)]
mod tests {
    use kernbind_runtime::Device;
    use kernbind_types::Scalar;

    use super::*;

    #[test]
    fn gathering_follows_negative_zero_and_swapped_strides() -> Result<()> {
        let numbers: Vec<u16> = (0..100).collect();
        let view = View {
            address: 0,
            cuda: None,
            scalar: Scalar::U16,
            shape: vec![3, 2, 5],
            strides: vec![2, 0, -20],
        };
        assert_eq!(extent(&view), (80, 4));
        let row = |y: u16| (0..10).map(move |x| 80 + 2 * y - 20 * (x % 5));
        let expected: Vec<u16> = (0..3).flat_map(row).collect();
        for device in Device::all() {
            let queue = device.queue()?;
            let span = queue.upload(HostBytes::copy_of(bytemuck::cast_slice(&numbers))?)?;
            let dense = queue.download(&gather(&queue, span, &view)?)?;
            assert_eq!(
                bytemuck::cast_slice::<u8, u16>(&dense),
                expected,
                "{device}"
            );
        }
        Ok(())
    }
}
