//! Sharing memory and work with other libraries: decoders, PyTorch, other users of OpenCL.

use std::any::Any;
use std::ffi::c_void;
use std::ptr;

use opencl_sys::{CL_IMAGE_ELEMENT_SIZE, CL_IMAGE_HEIGHT, CL_IMAGE_WIDTH};

use crate::bank::{Allocation, Backing, Block};
use crate::buffer::Home;
use crate::driver::Work;
use crate::drivers::cuda::{self, Cuda, CudaStream};
use crate::drivers::opencl::{self, api::Handle, api::query};
use crate::error::{error, fail};
use crate::{Buffer, Device, DriverKind, Queue, Result};

impl Device {
    fn cuda(&self) -> Result<&Cuda> {
        let driver: &dyn Any = &**self.driver();
        driver
            .downcast_ref()
            .ok_or_else(|| error!(WrongDevice, "{self} is not a CUDA device"))
    }

    /// The number by which CUDA knows this device, if it is on the `cuda` driver.
    pub fn cuda_ordinal(&self) -> Option<i32> {
        self.cuda().ok().map(|cuda| cuda.ordinal)
    }

    /// The `CUcontext` that all work on this device uses: its primary one, which is never released.
    pub fn cuda_context(&self) -> Result<*mut c_void> {
        self.cuda()?.raw_context()
    }

    /// Waits for the work on every stream of the primary context, other libraries' too.
    pub fn finish_cuda_context(&self) -> Result<()> {
        self.cuda()?.finish()
    }

    /// A buffer over another library's CUDA memory, such as a decoder's frame or a tensor.
    ///
    /// `owner` is dropped, on any thread, once the buffer is gone and the work queued on it has ended.
    /// Unless the memory is `writable`, the first command that writes to the buffer copies it.
    ///
    /// # Safety
    /// `pointer` must be valid for `length` bytes in this device's primary context while `owner`
    /// lives. Order other libraries' work on it with [`Queue::wait_for_cuda_stream`].
    pub unsafe fn adopt_cuda(
        &self,
        pointer: u64,
        length: usize,
        writable: bool,
        owner: impl Send + 'static,
    ) -> Result<Buffer> {
        self.cuda()?;
        if length == 0 {
            return Ok(Buffer::unplaced(0));
        }
        let backing = Backing::Foreign {
            address: pointer,
            writable,
            _owner: Box::new(owner),
        };
        let block = Block::new(cuda::Allocation::foreign(pointer), backing, length);
        Ok(Buffer::at(
            Home::Device(Allocation::new(self, block).commit()),
            length,
        ))
    }

    /// A device that works inside another library's OpenCL context, which it retains.
    ///
    /// # Safety
    /// `context` must be a live `cl_context`, and `device` one of its `cl_device_id`s.
    pub unsafe fn adopt_opencl(context: *mut c_void, device: *mut c_void) -> Result<Self> {
        // SAFETY: passed on to the caller.
        unsafe { opencl::adopt(context, device) }
    }
}

impl Buffer {
    /// The address of its first byte, while it lives on a CUDA device.
    ///
    /// The address holds until the buffer is dropped or moves. The runtime does not know of other
    /// libraries' work on it: keep the buffer until that has ended.
    pub fn cuda_pointer(&self) -> Option<u64> {
        let state = self.root.state.lock();
        let memory = state
            .allocation()?
            .memory
            .downcast_ref::<cuda::Allocation>()?;
        Some(memory.address + self.offset as u64)
    }
}

impl Queue {
    fn cuda(&self) -> Result<&CudaStream> {
        let stream: &dyn Any = self.stream();
        stream
            .downcast_ref()
            .ok_or_else(|| error!(WrongDevice, "{} is not a CUDA device", self.device()))
    }

    /// The `CUstream` behind this queue, as a number. It lives as long as the queue.
    pub fn cuda_stream(&self) -> Result<usize> {
        Ok(self.cuda()?.raw().expose_provenance())
    }

    /// Makes this queue's later work wait for all that `stream` has been given. The host does not wait.
    ///
    /// # Safety
    /// `stream` must be a live `CUstream` of the primary context, or 0, 1 or 2 for a default stream.
    pub unsafe fn wait_for_cuda_stream(&self, stream: usize) -> Result<()> {
        let ours = self.cuda()?;
        // SAFETY: passed on to the caller.
        self.in_turn(|_| unsafe {
            ours.order(ptr::with_exposed_provenance_mut(stream), ours.raw())
        })
    }

    /// Makes `stream`'s later work wait for all that this queue has been given. The host does not wait.
    ///
    /// # Safety
    /// As for [`wait_for_cuda_stream`](Self::wait_for_cuda_stream).
    pub unsafe fn signal_cuda_stream(&self, stream: usize) -> Result<()> {
        let ours = self.cuda()?;
        // SAFETY: passed on to the caller.
        self.in_turn(|_| unsafe {
            ours.order(ours.raw(), ptr::with_exposed_provenance_mut(stream))
        })
    }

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
