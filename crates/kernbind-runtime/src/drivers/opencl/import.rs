//! Vulkan's memory, seen through OpenCL's `cl_khr_external_memory_opaque_fd`.

use std::ffi::{CStr, c_void};
use std::os::fd::{AsRawFd, IntoRawFd, OwnedFd};
use std::sync::Arc;
use std::{mem, ptr};

use opencl_sys::*;

use super::api::{Handle, Owned, call, check, create, query, raw};
use super::{Buffer, OpenCl};
use crate::Result;
use crate::driver::Memory;
use crate::error::fail;
use crate::sharing::Import;

const EXTENSION: &str = "cl_khr_external_memory_opaque_fd";
const OPAQUE_FD: u64 = 0x2060;
const ACQUIRE: &CStr = c"clEnqueueAcquireExternalMemObjectsKHR";
const RELEASE: &CStr = c"clEnqueueReleaseExternalMemObjectsKHR";

/// Acquires or releases memory objects.
type HandOver = unsafe extern "C" fn(
    cl_command_queue,
    cl_uint,
    *const cl_mem,
    cl_uint,
    *const cl_event,
    *mut cl_event,
) -> cl_int;

/// The queue on which one device acquires and releases.
pub(super) struct Gate {
    queue: Owned,
    acquire: HandOver,
    release: HandOver,
}

struct Imported {
    buffer: Owned,
    gate: Arc<Gate>,
}

impl OpenCl {
    fn open_gate(&self) -> Result<Arc<Gate>> {
        if !query!(self.device, clGetDeviceInfo(CL_DEVICE_EXTENSIONS))
            .text()?
            .contains(EXTENSION)
        {
            fail!(Unsupported, "its OpenCL driver lacks {EXTENSION}");
        }
        let context = self.context()?;
        let platform = Handle(ptr::with_exposed_provenance_mut(
            query!(self.device, clGetDeviceInfo(CL_DEVICE_PLATFORM)).value()?,
        ));
        // SAFETY: the objects are alive, and the extension gives its functions this type.
        unsafe {
            let find = |name: &CStr| {
                let address = raw!(
                    platform,
                    clGetExtensionFunctionAddressForPlatform(platform.0, name.as_ptr())
                )?;
                match mem::transmute::<*mut c_void, Option<HandOver>>(address) {
                    Some(function) => Ok(function),
                    None => fail!(Unsupported, "its OpenCL driver lacks {name:?}"),
                }
            };
            let queue = create!(
                context,
                clCreateCommandQueue(context.0, self.device.0, 0),
                clReleaseCommandQueue
            )?;
            Ok(Arc::new(Gate {
                queue,
                acquire: find(ACQUIRE)?,
                release: find(RELEASE)?,
            }))
        }
    }

    /// # Safety
    /// As for [`Driver::import`](crate::driver::Driver::import).
    pub(super) unsafe fn import_file(&self, file: OwnedFd, size: u64) -> Result<Arc<dyn Import>> {
        let gate = self.gate.get_or_init(|| self.open_gate()).clone()?;
        let (context, properties) = (self.context()?, [OPAQUE_FD, file.as_raw_fd() as u64, 0]);
        // SAFETY: the extension implies OpenCL 3.0, and the caller answers for the file and its size.
        let buffer = unsafe {
            create!(
                context,
                clCreateBufferWithProperties(
                    context.0,
                    properties.as_ptr(),
                    CL_MEM_READ_WRITE,
                    size as usize,
                    ptr::null_mut()
                ),
                clReleaseMemObject
            )
        }?;
        // From here on the descriptor is OpenCL's to close.
        let _ = file.into_raw_fd();
        Ok(Arc::new(Imported { buffer, gate }))
    }
}

impl Imported {
    fn hand_over(&self, function: HandOver, name: &CStr) -> Result<()> {
        let queue = self.gate.queue.handle;
        // SAFETY: the queue and the buffer are alive, and of one context.
        unsafe {
            check(
                &name.to_string_lossy(),
                function(
                    queue.0,
                    1,
                    &self.buffer.handle.0,
                    0,
                    ptr::null(),
                    ptr::null_mut(),
                ),
            )?;
            call!(queue, clFinish())
        }
    }
}

impl Import for Imported {
    fn acquire(&self) -> Result<Box<Memory>> {
        self.hand_over(self.gate.acquire, ACQUIRE)?;
        let buffer = self.buffer.handle;
        // SAFETY: the buffer is alive, and the new reference is the one that will be released.
        let whole = unsafe {
            call!(buffer, clRetainMemObject())?;
            Owned::new(buffer.0, (*buffer.table()).clReleaseMemObject)
        };
        Ok(Box::new(Buffer::new(whole)))
    }

    fn release(&self) -> Result<()> {
        self.hand_over(self.gate.release, RELEASE)
    }
}
