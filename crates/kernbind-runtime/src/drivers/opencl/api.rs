//! Calling a vendor's library through the dispatch table that each of its objects starts with.

use std::ffi::c_void;
use std::ptr;

use opencl_sys::cl_icd::_cl_icd_dispatch;
use opencl_sys::*;

use crate::error::error;
use crate::{Error, Result};

/// Any OpenCL object, without ownership.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Handle(pub *mut c_void);

// SAFETY: OpenCL objects may be used from any thread. The exception, setting a kernel's arguments,
// is done under a lock.
unsafe impl Send for Handle {}
// SAFETY: as above.
unsafe impl Sync for Handle {}

impl Handle {
    /// The table stays a raw pointer, since an older vendor's is shorter than the struct.
    ///
    /// # Safety
    /// The object must be alive.
    pub unsafe fn table(self) -> *const _cl_icd_dispatch {
        match super::framework::table() {
            Some(table) => table,
            // SAFETY: `cl_khr_icd` puts this pointer first in every object.
            None => unsafe { *self.0.cast() },
        }
    }
}

/// Calls a function from the table of a [`Handle`]. Gives its result, or an error if it is missing.
macro_rules! raw {
    ($handle:expr, $function:ident($($argument:expr),* $(,)?)) => {
        match (*$handle.table()).$function {
            Some(function) => Ok(function($($argument),*)),
            None => Err($crate::drivers::opencl::api::failure(stringify!($function), opencl_sys::CL_INVALID_OPERATION)),
        }
    };
}

/// Calls a function whose first argument is the [`Handle`] and whose result is a status.
macro_rules! call {
    ($handle:expr, $function:ident($($argument:expr),* $(,)?)) => {
        $crate::drivers::opencl::api::raw!($handle, $function($handle.0, $($argument),*))
            .and_then(|status| $crate::drivers::opencl::api::check(stringify!($function), status))
    };
}

/// Calls a function that returns a new object, and takes a place for its status last.
macro_rules! create {
    ($handle:expr, $function:ident($($argument:expr),* $(,)?), $release:ident) => {{
        let mut status = 0;
        $crate::drivers::opencl::api::raw!($handle, $function($($argument,)* &mut status)).and_then(|object| {
            $crate::drivers::opencl::api::check(stringify!($function), status)?;
            Ok($crate::drivers::opencl::api::Owned::new(object, (*$handle.table()).$release))
        })
    }};
}

/// Makes a [`Query`] from one of the `clGet…Info` functions and the arguments that say what to get.
macro_rules! query {
    ($handle:expr, $function:ident($($argument:expr),*)) => {
        $crate::drivers::opencl::api::Query(move |size, value, needed| {
            // SAFETY: the object is alive, and `Query` passes room for `size` bytes.
            unsafe { $crate::drivers::opencl::api::call!($handle, $function($($argument,)* size, value, needed)) }
        })
    };
}

pub(crate) use {call, create, query, raw};

type Release = Option<unsafe extern "C" fn(*mut c_void) -> cl_int>;

/// One reference to an OpenCL object.
pub(crate) struct Owned {
    pub handle: Handle,
    release: Release,
}

impl Owned {
    /// # Safety
    /// `release` must be the function that gives up the caller's reference to `object`.
    pub unsafe fn new(object: *mut c_void, release: Release) -> Self {
        Self {
            handle: Handle(object),
            release,
        }
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        if let Some(release) = self.release {
            // SAFETY: this is the reference that `new` was given.
            unsafe { release(self.handle.0) };
        }
    }
}

/// A question to the library, which can be read as a number, a list or text.
pub(crate) struct Query<F: Fn(usize, *mut c_void, *mut usize) -> Result<()>>(pub F);

impl<F: Fn(usize, *mut c_void, *mut usize) -> Result<()>> Query<F> {
    pub fn value<T: bytemuck::Pod>(&self) -> Result<T> {
        let mut value = T::zeroed();
        self.0(size_of::<T>(), (&raw mut value).cast(), ptr::null_mut())?;
        Ok(value)
    }

    pub fn list<T: bytemuck::Pod>(&self) -> Result<Vec<T>> {
        let mut size = 0;
        self.0(0, ptr::null_mut(), &mut size)?;
        let mut list = vec![T::zeroed(); size.div_ceil(size_of::<T>())];
        if size > 0 {
            self.0(size, list.as_mut_ptr().cast(), ptr::null_mut())?;
        }
        Ok(list)
    }

    pub fn text(&self) -> Result<String> {
        let bytes = self.list::<u8>()?;
        Ok(String::from_utf8_lossy(&bytes)
            .trim_end_matches('\0')
            .trim()
            .to_owned())
    }
}

pub(crate) fn check(function: &str, status: cl_int) -> Result<()> {
    if status == CL_SUCCESS {
        Ok(())
    } else {
        Err(failure(function, status))
    }
}

pub(crate) fn failure(function: &str, status: cl_int) -> Error {
    /// What NVIDIA's library returns after an illegal access.
    const NVIDIA_FAULT: cl_int = -9999;
    let cause = format!("{function} returned {status}");
    match status {
        CL_MEM_OBJECT_ALLOCATION_FAILURE | CL_OUT_OF_HOST_MEMORY | CL_INVALID_BUFFER_SIZE => {
            error!(
                OutOfMemory,
                "the device is out of memory ({cause}); free some, or use smaller data"
            )
        }
        CL_OUT_OF_RESOURCES if function == "clEnqueueNDRangeKernel" => {
            error!(
                Resources,
                "the device lacks the resources for this launch, or an earlier kernel crashed ({cause})"
            )
        }
        CL_OUT_OF_RESOURCES
        | CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
        | CL_INVALID_COMMAND_QUEUE
        | NVIDIA_FAULT => fault(&cause),
        CL_BUILD_PROGRAM_FAILURE | CL_COMPILE_PROGRAM_FAILURE | CL_LINK_PROGRAM_FAILURE => {
            error!(Build, "{cause}")
        }
        CL_INVALID_BUILD_OPTIONS | CL_INVALID_COMPILER_OPTIONS | CL_INVALID_LINKER_OPTIONS => {
            error!(BuildOptions, "{cause}")
        }
        CL_INVALID_ARG_SIZE => error!(
            ArgumentSize,
            "an argument has the wrong size for its parameter ({cause})"
        ),
        CL_INVALID_WORK_GROUP_SIZE => error!(
            GroupSize,
            "the device refused the work-group size ({cause})"
        ),
        CL_INVALID_GLOBAL_WORK_SIZE => error!(Range, "the device refused the range ({cause})"),
        _ => error!(Driver, "the OpenCL library failed: {cause}"),
    }
}

pub(super) fn fault(cause: &str) -> Error {
    error!(
        Fault,
        "the device failed while running a kernel ({cause}); the usual cause is an access outside a buffer"
    )
}
