//! Sharing memory and work with other libraries: decoders, PyTorch, other users of OpenCL.

use std::ffi::c_void;

use opencl_sys::{CL_IMAGE_ELEMENT_SIZE, CL_IMAGE_HEIGHT, CL_IMAGE_WIDTH};

use crate::driver::Work;
use crate::drivers::opencl::{self, api::Handle, api::query};
use crate::error::fail;
use crate::{Buffer, Device, DriverKind, Queue, Result};

impl Device {
    /// A device that works inside another library's OpenCL context, which it retains.
    ///
    /// # Safety
    /// `context` must be a live `cl_context`, and `device` one of its `cl_device_id`s.
    pub unsafe fn adopt_opencl(context: *mut c_void, device: *mut c_void) -> Result<Self> {
        // SAFETY: passed on to the caller.
        unsafe { opencl::adopt(context, device) }
    }
}

impl Queue {
    /// Copies the top-left `size` pixels of an OpenCL image into `buffer`, as tightly packed rows.
    /// The copy stays on the device. This waits for it, so the image may be released afterwards.
    ///
    /// # Safety
    /// `image` must be a live 2D `cl_mem` image of the context that the device was adopted from,
    /// and whatever writes it must have finished.
    pub unsafe fn copy_opencl_image(
        &self,
        image: *mut c_void,
        size: [usize; 2],
        buffer: &Buffer,
    ) -> Result<()> {
        if self.device().info().driver != DriverKind::OpenCl {
            fail!(WrongDevice, "{} is not an OpenCL device", self.device());
        }
        let ask = |name| query!(Handle(image), clGetImageInfo(name)).value::<usize>();
        let whole = [ask(CL_IMAGE_WIDTH)?, ask(CL_IMAGE_HEIGHT)?];
        if size[0] > whole[0] || size[1] > whole[1] {
            fail!(
                OutOfBounds,
                "cannot copy {size:?} pixels from an image of {whole:?}"
            );
        }
        let target = buffer.slice(0, size[0] * size[1] * ask(CL_IMAGE_ELEMENT_SIZE)?)?;
        if target.is_empty() {
            return Ok(());
        }
        let ticket = self.in_turn(|execution| {
            execution.counters.copied_bytes += target.len() as u64;
            // SAFETY: the pixels fit the buffer, and the image lives until the wait below is over.
            unsafe { execution.write_with(&target, |to| Work::CopyImage { image, size, to }) }
        })?;
        ticket.fence.wait()
    }
}
