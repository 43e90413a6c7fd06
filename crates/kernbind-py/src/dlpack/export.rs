//! Our arrays, in capsules for other libraries.

use std::ptr;

use dlpark::ffi::{DLManagedTensor, DLManagedTensorVersioned};
use dlpark::metadata::Dynamic;
use dlpark::{DlpackFlags, Managed, ManagedTensorBase};
use kernbind::internal::Export;
use pyo3::exceptions::PyBufferError;
use pyo3::prelude::*;

use super::{data_type, device};

/// A capsule whose tensor holds `memory` until its consumer lets go.
pub fn capsule(
    py: Python<'_>,
    memory: Export,
    is_versioned: bool,
    is_copy: bool,
) -> PyResult<Bound<'_, PyAny>> {
    match is_versioned {
        true => tensor::<DLManagedTensorVersioned>(memory, is_copy)?.into_pyobject(py),
        false => tensor::<DLManagedTensor>(memory, is_copy)?.into_pyobject(py),
    }
}

fn tensor<Kind: ManagedTensorBase>(memory: Export, is_copy: bool) -> PyResult<Managed<Kind>> {
    let view = memory.view().clone();
    let mut tensor = Dynamic::new(view.shape, view.strides)
        .initialize_as(Box::new(memory))
        .map_err(|error| PyBufferError::new_err(error.to_string()))?;
    tensor
        .set_data(ptr::with_exposed_provenance_mut(view.address))
        .set_device(device(view.cuda))
        .set_dtype(data_type(view.scalar));
    // SAFETY: the tensor owns the memory that its view describes, and no one else holds a copy's.
    unsafe {
        if is_copy {
            tensor.set_flags_unchecked(DlpackFlags::IS_COPIED);
        }
        Ok(tensor.finish())
    }
}
