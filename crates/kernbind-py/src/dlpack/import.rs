//! Other libraries' arrays, as inputs for the length of one call.

use std::ffi::{c_int, c_void};
use std::ptr;
use std::sync::{Mutex, MutexGuard, PoisonError};

use kernbind::Cancel;
use kernbind::internal::{self, Stream, View};
use pyo3::exceptions::{PyException, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use pyo3::{ffi, intern};

use super::{
    CPU, CUDA, CUDA_HOST, CUDA_MANAGED, Exchange, Legacy, Managed, Tensor, VERSION, Versioned,
};
use crate::call::{exception, on_device, on_host};
use crate::data::Data;

/// A tensor that we have taken.
#[derive(Clone, Copy)]
enum Taken {
    Legacy(*mut Legacy),
    Versioned(*mut Versioned),
}

// SAFETY: DLPack lets any thread hold and delete a tensor, and nothing writes to its description.
unsafe impl Send for Taken {}
// SAFETY: as above.
unsafe impl Sync for Taken {}

/// Gives its tensor back when dropped.
///
/// That may happen on a driver's thread or under a lock, and a deleter needs the interpreter. So
/// the tensor waits in a list, for the end of a call or for the main thread.
struct Owner(Taken);

struct Returned {
    tensors: Vec<Taken>,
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
        returned.tensors.push(self.0);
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
    for tensor in tensors {
        // SAFETY: each was taken once, and its owner is gone.
        unsafe {
            match tensor {
                Taken::Legacy(managed) => Legacy::delete(managed),
                Taken::Versioned(managed) => Versioned::delete(managed),
            }
        }
    }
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
    let py = object.py();
    let Some(table) = object
        .get_type()
        .getattr_opt(intern!(py, "__dlpack_c_exchange_api__"))?
    else {
        return Ok(None);
    };
    // PyTorch's table would cut a gradient without a word, where its `__dlpack__` refuses.
    if let Some(wants) = object.getattr_opt(intern!(py, "requires_grad"))?
        && wants.is_truthy()?
    {
        return Ok(None);
    }
    let name = c"dlpack_exchange_api".as_ptr();
    // SAFETY: a capsule of this name holds a table that lasts as long as the process, and begins with its version.
    let table = unsafe {
        if ffi::PyCapsule_IsValid(table.as_ptr(), name) == 0 {
            return Ok(None);
        }
        let table = ffi::PyCapsule_GetPointer(table.as_ptr(), name).cast::<Exchange>();
        if (*table).version[0] != VERSION[0] {
            return Ok(None);
        }
        &*table
    };
    let (Some(take), Some(current_stream)) = (table.managed_from_object, table.current_stream)
    else {
        return Ok(None);
    };
    let (mut managed, mut stream) = (ptr::null_mut(), ptr::null_mut());
    // SAFETY: the object is of the table's type, and this thread has the interpreter.
    unsafe {
        if take(object.as_ptr(), &mut managed) != 0 {
            return Err(PyErr::fetch(py));
        }
        let mut foreign = Foreign::new(Taken::Versioned(managed))?;
        if let Some(ordinal) = foreign.view.cuda {
            if current_stream(CUDA, ordinal, &mut stream) != 0 {
                return Err(PyErr::fetch(py));
            }
            foreign.stream = Some(stream.expose_provenance());
        }
        Ok(Some(foreign))
    }
}

fn by_capsule(object: &Bound<'_, PyAny>) -> PyResult<Foreign> {
    let py = object.py();
    let (device_type, ordinal): (i32, i32) = object
        .call_method0(intern!(py, "__dlpack_device__"))?
        .extract()?;
    let keywords = PyDict::new(py);
    if matches!(device_type, CUDA | CUDA_MANAGED) {
        let stream = on_device(py, |_| Stream::of_cuda(ordinal)?.cuda_stream())?;
        keywords.set_item(intern!(py, "stream"), stream)?;
    }
    keywords.set_item(intern!(py, "max_version"), (VERSION[0], VERSION[1]))?;
    let ask = || object.call_method(intern!(py, "__dlpack__"), (), Some(&keywords));
    let capsule = match ask() {
        Err(error) if error.is_instance_of::<PyTypeError>(py) => {
            keywords.del_item("max_version")?;
            ask()?
        }
        capsule => capsule?,
    };
    let taken = take(&capsule)
        .map(Taken::Versioned)
        .or_else(|| take(&capsule).map(Taken::Legacy));
    let taken = taken
        .ok_or_else(|| PyTypeError::new_err("its `__dlpack__` gave no unused DLPack capsule"))?;
    // SAFETY: the tensor was just taken from its capsule.
    unsafe { Foreign::new(taken) }
}

fn take<Kind: Managed>(capsule: &Bound<'_, PyAny>) -> Option<*mut Kind> {
    let ([fresh, used], capsule) = (Kind::NAMES.map(|name| name.as_ptr()), capsule.as_ptr());
    // SAFETY: the object is checked to be such a capsule, and its new name is static.
    unsafe {
        (ffi::PyCapsule_IsValid(capsule, fresh) != 0).then(|| {
            let managed = ffi::PyCapsule_GetPointer(capsule, fresh);
            ffi::PyCapsule_SetName(capsule, used);
            managed.cast()
        })
    }
}

impl Foreign {
    /// # Safety
    /// `taken` must be live, and the caller's to give.
    unsafe fn new(taken: Taken) -> PyResult<Self> {
        let owner = Owner(taken);
        // SAFETY: passed on to the caller. A later major version keeps only its first fields in place.
        let view = unsafe {
            match taken {
                Taken::Versioned(managed) if (*managed).version[0] != VERSION[0] => {
                    Err(format!("it uses DLPack {}, not 1", (*managed).version[0]))
                }
                Taken::Versioned(managed) => view(&(*managed).tensor),
                Taken::Legacy(managed) => view(&(*managed).tensor),
            }
        };
        Ok(Self {
            view: view.map_err(PyTypeError::new_err)?,
            owner,
            stream: None,
        })
    }
}

/// # Safety
/// `tensor` must be as DLPack describes it.
unsafe fn view(tensor: &Tensor) -> Result<View, String> {
    let cuda = match tensor.device_type {
        CPU | CUDA_HOST => None,
        CUDA | CUDA_MANAGED => Some(tensor.device_id),
        other => {
            return Err(format!(
                "it is on a device of DLPack's type {other}; move it to the CPU or to CUDA"
            ));
        }
    };
    let scalar = tensor.dtype.scalar().ok_or_else(|| {
        let kind = match tensor.dtype.code {
            4 => "bfloat",
            5 => "complex",
            _ => "of an unusual type of size ",
        };
        format!(
            "its numbers are {kind}{}, which kernels cannot read; convert it to float32",
            tensor.dtype.bits
        )
    })?;
    let axes = |list: *mut i64| {
        // SAFETY: each list has an entry for each axis.
        (0..tensor.ndim.max(0) as usize).map(move |axis| unsafe { *list.add(axis) })
    };
    let shape = axes(tensor.shape)
        .map(usize::try_from)
        .collect::<Result<Vec<_>, _>>();
    let shape = shape.map_err(|_| "it has a negative length")?;
    let strides = match tensor.strides.is_null() {
        true => View::dense_strides(&shape),
        false => axes(tensor.strides).map(|stride| stride as isize).collect(),
    };
    if tensor.data.is_null() && !shape.contains(&0) {
        return Err("it has no memory".to_owned());
    }
    let address = tensor.data.expose_provenance() + tensor.byte_offset as usize;
    Ok(View {
        address,
        cuda,
        scalar,
        shape,
        strides,
    })
}
