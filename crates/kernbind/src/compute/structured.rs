//! Buffers of elements of one Rust type.

use std::fmt;
use std::marker::PhantomData;

use bytemuck::Pod;

use super::{RawBuffer, Shared};
use crate::error::{Error, Result};
use crate::{Data, Device, Number};

/// Elements that a shader addresses by index: HLSL's `StructuredBuffer`, `Buffer`, their `RW` forms,
/// and append and consume buffers; or a pointer in OpenCL C.
///
/// Binding it checks the size of `T` against the shader's stride. HLSL packs a struct tightly, as
/// `#[repr(C)]` does with arrays for vectors. OpenCL C aligns each vector, and pads `float3` to 16 bytes.
#[derive(Clone)]
pub struct StructuredBuffer<T> {
    raw: RawBuffer,
    element: PhantomData<fn() -> T>,
}

impl<T: Pod> StructuredBuffer<T> {
    /// A buffer of `count` elements whose bytes are all zero.
    pub fn zeroed(count: usize) -> Result<Self> {
        Self::from_raw(RawBuffer::zeroed(bytes_in::<T>(count)?))
    }

    /// A buffer with a copy of `elements`.
    pub fn from_slice(elements: &[T]) -> Result<Self> {
        Self::from_raw(RawBuffer::from_slice(elements)?)
    }

    /// The same bytes as elements, with no copy.
    pub fn from_raw(raw: RawBuffer) -> Result<Self> {
        raw.count_of::<T>()?;
        Ok(Self {
            raw,
            element: PhantomData,
        })
    }

    /// The numbers of an array or of a pipeline's result, as the `N` that `T` is made of.
    ///
    /// Numbers of that type that are on a device are not copied, so writing to the buffer changes `data`.
    pub fn from_data<N: Number>(data: &Data) -> Result<Self> {
        Self::from_raw(RawBuffer::from_data::<N>(data)?)
    }

    /// The same bytes without a type.
    pub fn as_raw(&self) -> &RawBuffer {
        &self.raw
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.raw.len() / size_of::<T>()
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.raw.is_empty()
    }

    /// Waits for the dispatches that write to it, and reads it back.
    pub fn read(&self) -> Result<Vec<T>> {
        self.raw.read()
    }

    /// Overwrites it with `elements`, from index `first` on. Earlier dispatches see the old contents.
    pub fn write(&self, first: usize, elements: &[T]) -> Result<()> {
        self.raw.write(bytes_in::<T>(first)?, elements)
    }

    /// The same bytes as an array with a row of `N` for each element, for a pipeline or a file.
    ///
    /// Nothing is copied from a device, so a later dispatch that writes to the buffer changes the data.
    pub fn to_data<N: Number>(&self) -> Result<Data> {
        let row = RawBuffer::zeroed(size_of::<T>()).count_of::<N>()?;
        self.raw.as_array(
            N::SCALAR,
            if row == 1 {
                vec![self.len()]
            } else {
                vec![self.len(), row]
            },
        )
    }

    /// Shares it with `device` for as long as the guard lives.
    pub fn share(&self, device: &Device) -> Result<Shared<'_, Self>> {
        Shared::acquire(self, &self.raw, device)
    }
}

fn bytes_in<T>(count: usize) -> Result<usize> {
    let bytes = count.checked_mul(size_of::<T>());
    bytes.ok_or_else(|| {
        Error::binding(format!(
            "{count} elements of {} bytes are more than any memory holds",
            size_of::<T>()
        ))
    })
}

impl<T> fmt::Debug for StructuredBuffer<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "StructuredBuffer<{}>({} bytes)",
            std::any::type_name::<T>(),
            self.raw.len()
        )
    }
}
