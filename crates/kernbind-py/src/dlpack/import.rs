//! Other libraries' arrays, as inputs for the length of one call.

use std::ffi::{c_int, c_void};
use std::ptr;
use std::sync::{Mutex, MutexGuard, PoisonError};

use dlpark::ffi::{
    DLDataType, DLDataTypeCode, DLDeviceType, DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION,
};
use dlpark::python::consumer::exchange::ExchangeApi;
use dlpark::python::{ImportedDlpack, from_dlpack};
use kernbind::Cancel;
use kernbind::internal::{self, Scalar, Stream, View};
use pyo3::exceptions::{PyException, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use pyo3::{ffi, intern};

use super::data_type;
use crate::call::{exception, on_device, on_host};
use crate::data::Data;

/// Gives its tensor back when dropped.
///
/// That may happen on a driver's thread or under a lock, and a deleter needs the interpreter. So
/// the tensor waits in a list, for the end of a call or for the main thread.
struct Owner(Option<ImportedDlpack>);

struct Returned {
    tensors: Vec<ImportedDlpack>,
    /// Whether the main thread has been asked to release them, or can no longer be.
    is_scheduled: bool,
}

fn returned() -> MutexGuard<'static, Returned> {
    static RETURNED: Mutex<Returned> = Mutex::new(Returned {
        tensors: Vec::new(),
        is_scheduled: false,
    });
    RETURNED.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Drop for Owner {
    fn drop(&mut self) {
        extern "C" fn on_main_thread(_: *mut c_void) -> c_int {
            returned().is_scheduled = EXITING.get().is_some();
            Python::try_attach(release_returned);
            0
        }
        let mut returned = returned();
        returned.tensors.extend(self.0.take());
        if !returned.is_scheduled {
            // SAFETY: any thread may call this while the interpreter lives, and `note_exit` ends that.
            returned.is_scheduled =
                unsafe { ffi::Py_AddPendingCall(Some(on_main_thread), ptr::null_mut()) } == 0;
        }
    }
}

static EXITING: std::sync::OnceLock<()> = std::sync::OnceLock::new();

/// Called before the interpreter shuts down.
#[pyfunction]
pub fn note_exit() {
    EXITING.get_or_init(|| ());
    returned().is_scheduled = true;
}

/// Gives back the tensors that no work needs any more.
pub fn release_returned(_: Python<'_>) {
    let tensors = std::mem::take(&mut returned().tensors);
    // The list is unlocked by now, since a deleter may run any Python code.
    drop(tensors);
}

struct Foreign {
    view: View,
    owner: Owner,
    /// The CUDA stream that its library works on, if that says. If not, our stream already follows it.
    stream: Option<usize>,
}

enum Input {
    Ours(kernbind::Data),
    Foreign(Foreign),
}

/// Does `work` on `objects`, each our own data or a DLPack array, in order with their libraries' work.
///
/// What `work` returns must not hold on to them.
pub fn with_inputs<T: Send>(
    py: Python<'_>,
    objects: &[Bound<'_, PyAny>],
    needs_device: bool,
    work: impl Send + FnOnce(Vec<kernbind::Data>, &Cancel) -> kernbind::Result<T>,
) -> PyResult<T> {
    let input = |object: &Bound<'_, PyAny>| match object.cast::<Data>() {
        Ok(data) => Ok(Input::Ours(data.get().0.clone())),
        Err(_) => import(object)
            .map(Input::Foreign)
            .map_err(|cause| refusal(object, cause)),
    };
    let inputs = objects.iter().map(input).collect::<PyResult<Vec<_>>>()?;
    let ordered = |cancel: &Cancel| {
        let mut lenders: Vec<(i32, Option<usize>, Stream)> = Vec::new();
        let mut borrow = |input| {
            let Foreign {
                view,
                owner,
                stream,
            } = match input {
                Input::Ours(data) => return Ok(data),
                Input::Foreign(foreign) => foreign,
            };
            if let Some(ordinal) = view.cuda
                && !lenders
                    .iter()
                    .any(|known| (known.0, known.1) == (ordinal, stream))
            {
                let ours = Stream::of_cuda(ordinal)?;
                // SAFETY: it is its library's current stream on this thread, which is inside this call.
                stream.map_or(Ok(()), |stream| unsafe { ours.follow(stream) })?;
                lenders.push((ordinal, stream, ours));
            }
            // SAFETY: the owner keeps the numbers, and our stream follows their writer.
            unsafe { internal::borrow(&view, owner) }
        };
        let data: kernbind::Result<Vec<_>> = inputs.into_iter().map(&mut borrow).collect();
        let outcome = data.and_then(|data| work(data, cancel));
        // The caller may overwrite an input as soon as this returns.
        let ended = lenders
            .iter()
            .try_for_each(|(_, stream, ours)| match stream {
                // SAFETY: as above.
                Some(stream) => unsafe { ours.lead(*stream) },
                None => ours.finish(),
            });
        outcome.and_then(|value| ended.map(|()| value))
    };
    if needs_device {
        on_device(py, ordered)
    } else {
        on_host(py, ordered)
    }
}

fn refusal(object: &Bound<'_, PyAny>, cause: PyErr) -> PyErr {
    let py = object.py();
    if !cause.is_instance_of::<PyException>(py) {
        return cause;
    }
    let kind = object
        .get_type()
        .name()
        .map_or(String::new(), |name| name.to_string());
    let error = exception(
        py,
        "BindingError",
        format!("this {kind} cannot be an input: {}", cause.value(py)),
    );
    error.set_cause(py, Some(cause));
    error
}

fn import(object: &Bound<'_, PyAny>) -> PyResult<Foreign> {
    let foreign = match by_exchange(object)? {
        Some(foreign) => foreign,
        None => by_capsule(object)?,
    };
    if foreign.view.cuda.is_some() || foreign.view.is_dense() {
        return Ok(foreign);
    }
    let array = object
        .py()
        .import("numpy")?
        .call_method1("from_dlpack", (object,))?;
    by_capsule(&array.call_method1("copy", ("C",))?)
}

/// Takes the tensor through its type's table of C functions, if it has one that we know.
fn by_exchange(object: &Bound<'_, PyAny>) -> PyResult<Option<Foreign>> {
    let Some(table) = ExchangeApi::from_object(object.as_borrowed())? else {
        return Ok(None);
    };
    // PyTorch's table would cut a gradient without a word, where its `__dlpack__` refuses.
    if let Some(wants) = object.getattr_opt(intern!(object.py(), "requires_grad"))?
        && wants.is_truthy()?
    {
        return Ok(None);
    }
    let (tensor, stream) = table
        .import_managed_no_sync(object.as_borrowed())?
        .into_parts();
    let stream = Some(stream.expose_provenance());
    Foreign::new(ImportedDlpack::Versioned(tensor), stream).map(Some)
}

/// Calls `__dlpack__` itself, since `dlpark` would not ask a library from before DLPack 1 again
/// without `max_version`.
fn by_capsule(object: &Bound<'_, PyAny>) -> PyResult<Foreign> {
    let py = object.py();
    let (device_type, ordinal): (u32, i32) = object
        .call_method0(intern!(py, "__dlpack_device__"))?
        .extract()?;
    let keywords = PyDict::new(py);
    if matches!(
        DLDeviceType(device_type),
        DLDeviceType::CUDA | DLDeviceType::CUDAMANAGED
    ) {
        let stream = on_device(py, |_| Stream::of_cuda(ordinal)?.cuda_stream())?;
        keywords.set_item(intern!(py, "stream"), stream)?;
    }
    keywords.set_item(
        intern!(py, "max_version"),
        (DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION),
    )?;
    let ask = || object.call_method(intern!(py, "__dlpack__"), (), Some(&keywords));
    let capsule = match ask() {
        Err(error) if error.is_instance_of::<PyTypeError>(py) => {
            keywords.del_item("max_version")?;
            ask()?
        }
        capsule => capsule?,
    };
    Foreign::new(from_dlpack(capsule.as_borrowed(), None, None)?, None)
}

impl Foreign {
    fn new(tensor: ImportedDlpack, stream: Option<usize>) -> PyResult<Self> {
        Ok(Self {
            view: view(&tensor).map_err(PyTypeError::new_err)?,
            owner: Owner(Some(tensor)),
            stream,
        })
    }
}

fn view(tensor: &ImportedDlpack) -> Result<View, String> {
    let tensor = tensor.validate().map_err(|error| error.to_string())?;
    let cuda = match tensor.device().device_type {
        DLDeviceType::CPU | DLDeviceType::CUDAHOST => None,
        DLDeviceType::CUDA | DLDeviceType::CUDAMANAGED => Some(tensor.device().device_id),
        DLDeviceType(other) => {
            return Err(format!(
                "it is on a device of DLPack's type {other}; move it to the CPU or to CUDA"
            ));
        }
    };
    let scalar = scalar(tensor.dtype())?;
    let shape: Vec<_> = tensor
        .shape()
        .iter()
        .map(|&length| length as usize)
        .collect();
    let strides = match tensor.strides() {
        Some(strides) => strides.iter().map(|&stride| stride as isize).collect(),
        None => View::dense_strides(&shape),
    };
    if tensor.data_ptr().is_null() && tensor.num_elements() > 0 {
        return Err("it has no memory".to_owned());
    }
    Ok(View {
        address: tensor.data_ptr().expose_provenance() + tensor.byte_offset() as usize,
        cuda,
        scalar,
        shape,
        strides,
    })
}

fn scalar(given: DLDataType) -> Result<Scalar, String> {
    let same = Scalar::ALL
        .into_iter()
        .find(|&scalar| data_type(scalar) == given);
    same.or((given == DLDataType::BOOL).then_some(Scalar::U8))
        .ok_or_else(|| {
            let kind = match given.code {
                DLDataTypeCode::BFLOAT => "bfloat",
                DLDataTypeCode::COMPLEX => "complex",
                _ => "of an unusual type of size ",
            };
            format!(
                "its numbers are {kind}{}, which kernels cannot read; convert it to float32",
                given.bits
            )
        })
}
