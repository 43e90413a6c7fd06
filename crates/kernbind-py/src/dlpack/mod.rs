//! DLPack 1.x, by which Python's array libraries share memory: its C types, and both directions.

mod export;
mod import;

use std::ffi::{CStr, c_int, c_void};

use kernbind::internal::Scalar;
use pyo3::ffi::PyObject;

pub use self::export::capsule;
pub use self::import::{note_exit, release_returned, with_inputs};

pub const CPU: i32 = 1;
pub const CUDA: i32 = 2;
const CUDA_HOST: i32 = 3;
const CUDA_MANAGED: i32 = 13;

const VERSION: [u32; 2] = [1, 0];
const IS_COPIED: u64 = 2;

#[repr(C)]
#[derive(Clone, Copy, PartialEq)]
struct DataType {
    code: u8,
    bits: u8,
    lanes: u16,
}

impl DataType {
    const BOOL: Self = Self {
        code: 6,
        bits: 8,
        lanes: 1,
    };

    fn of(scalar: Scalar) -> Self {
        Self {
            code: if scalar.is_float() {
                2
            } else {
                u8::from(scalar.is_unsigned())
            },
            bits: 8 * scalar.size() as u8,
            lanes: 1,
        }
    }

    fn scalar(self) -> Option<Scalar> {
        let same = Scalar::ALL
            .into_iter()
            .find(|&scalar| Self::of(scalar) == self);
        same.or((self == Self::BOOL).then_some(Scalar::U8))
    }
}

#[repr(C)]
struct Tensor {
    data: *mut c_void,
    device_type: i32,
    device_id: i32,
    ndim: i32,
    dtype: DataType,
    shape: *mut i64,
    strides: *mut i64,
    byte_offset: u64,
}

/// `DLManagedTensor`, from before version 1.
#[repr(C)]
struct Legacy {
    tensor: Tensor,
    context: *mut c_void,
    deleter: Option<unsafe extern "C" fn(*mut Self)>,
}

/// `DLManagedTensorVersioned`.
#[repr(C)]
struct Versioned {
    version: [u32; 2],
    context: *mut c_void,
    deleter: Option<unsafe extern "C" fn(*mut Self)>,
    flags: u64,
    tensor: Tensor,
}

/// What the two kinds of managed tensor have in common.
trait Managed: Sized {
    /// The name of a capsule that holds one, and its name once a consumer has taken it.
    const NAMES: [&'static CStr; 2];

    fn deleter(&self) -> Option<unsafe extern "C" fn(*mut Self)>;

    /// # Safety
    /// `managed` must be live and the caller's, and is not used again.
    unsafe fn delete(managed: *mut Self) {
        // SAFETY: passed on to the caller.
        unsafe {
            if let Some(deleter) = (*managed).deleter() {
                deleter(managed);
            }
        }
    }
}

impl Managed for Legacy {
    const NAMES: [&'static CStr; 2] = [c"dltensor", c"used_dltensor"];

    fn deleter(&self) -> Option<unsafe extern "C" fn(*mut Self)> {
        self.deleter
    }
}

impl Managed for Versioned {
    const NAMES: [&'static CStr; 2] = [c"dltensor_versioned", c"used_dltensor_versioned"];

    fn deleter(&self) -> Option<unsafe extern "C" fn(*mut Self)> {
        self.deleter
    }
}

/// `DLPackExchangeAPI`, with which a library gives tensors and names its stream with no Python calls.
#[repr(C)]
struct Exchange {
    version: [u32; 2],
    previous: *const c_void,
    allocate: *const c_void,
    managed_from_object: Option<unsafe extern "C" fn(*mut PyObject, *mut *mut Versioned) -> c_int>,
    managed_to_object: *const c_void,
    tensor_from_object: *const c_void,
    current_stream: Option<unsafe extern "C" fn(i32, i32, *mut *mut c_void) -> c_int>,
}
