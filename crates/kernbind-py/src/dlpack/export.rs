//! Our arrays, in capsules for other libraries.

use std::ptr;

use kernbind::internal::Export;
use pyo3::ffi;
use pyo3::prelude::*;

use super::{CPU, CUDA, DataType, IS_COPIED, Legacy, Managed, Tensor, VERSION, Versioned};

/// A managed tensor, and behind it all that it points to.
#[repr(C)]
struct Exported<Kind> {
    managed: Kind,
    _axes: Vec<i64>,
    _export: Export,
}

/// A capsule whose tensor holds `memory` until its consumer lets go.
pub fn capsule(
    py: Python<'_>,
    memory: Export,
    is_versioned: bool,
    is_copy: bool,
) -> PyResult<Bound<'_, PyAny>> {
    let view = memory.view();
    let lengths = view.shape.iter().map(|&length| length as i64);
    let mut axes: Vec<i64> = lengths
        .chain(view.strides.iter().map(|&stride| stride as i64))
        .collect();
    let shape = axes.as_mut_ptr();
    let tensor = Tensor {
        data: ptr::with_exposed_provenance_mut(view.address),
        device_type: view.cuda.map_or(CPU, |_| CUDA),
        device_id: view.cuda.unwrap_or(0),
        ndim: view.shape.len() as i32,
        dtype: DataType::of(view.scalar),
        shape,
        strides: shape.wrapping_add(view.shape.len()),
        byte_offset: 0,
    };
    let (context, flags) = (ptr::null_mut(), if is_copy { IS_COPIED } else { 0 });
    match is_versioned {
        true => wrap(
            py,
            Versioned {
                version: VERSION,
                context,
                deleter: Some(free),
                flags,
                tensor,
            },
            axes,
            memory,
        ),
        false => wrap(
            py,
            Legacy {
                tensor,
                context,
                deleter: Some(free),
            },
            axes,
            memory,
        ),
    }
}

fn wrap<Kind: Managed>(
    py: Python<'_>,
    managed: Kind,
    axes: Vec<i64>,
    memory: Export,
) -> PyResult<Bound<'_, PyAny>> {
    let export = Box::into_raw(Box::new(Exported {
        managed,
        _axes: axes,
        _export: memory,
    }));
    // SAFETY: the name is static, and the export is the capsule's if there is one, and else still ours.
    unsafe {
        let capsule = ffi::PyCapsule_New(
            export.cast(),
            Kind::NAMES[0].as_ptr(),
            Some(free_unless_taken::<Kind>),
        );
        Bound::from_owned_ptr_or_err(py, capsule).inspect_err(|_| free::<Kind>(export.cast()))
    }
}

/// Needs no interpreter, since consumers call it from any thread at any time.
unsafe extern "C" fn free<Kind>(managed: *mut Kind) {
    // SAFETY: the tensor is the first field of a boxed export, and is deleted once.
    drop(unsafe { Box::from_raw(managed.cast::<Exported<Kind>>()) });
}

unsafe extern "C" fn free_unless_taken<Kind: Managed>(capsule: *mut ffi::PyObject) {
    let name = Kind::NAMES[0].as_ptr();
    // SAFETY: a capsule that keeps its first name still owns its tensor.
    unsafe {
        if ffi::PyCapsule_IsValid(capsule, name) != 0 {
            free::<Kind>(ffi::PyCapsule_GetPointer(capsule, name).cast());
        }
    }
}
