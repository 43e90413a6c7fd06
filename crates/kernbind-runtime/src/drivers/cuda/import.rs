//! Vulkan's memory, seen through CUDA.

use std::ffi::{c_int, c_uint};
use std::os::fd::{AsRawFd, IntoRawFd, OwnedFd};
use std::sync::Arc;

use super::api::{Address, Handle, get};
use super::context::Context;
use super::{Allocation, Cuda};
use crate::Result;
use crate::driver::Memory;
use crate::sharing::Import;

/// `CUDA_EXTERNAL_MEMORY_HANDLE_DESC`, for a file descriptor.
#[repr(C)]
struct FileDescription {
    kind: c_uint,
    handle: FileHandle,
    size: u64,
    flags_and_reserved: [c_uint; 17],
}

#[repr(C)]
union FileHandle {
    file: c_int,
    widest: [usize; 2],
}

/// `CUDA_EXTERNAL_MEMORY_BUFFER_DESC`.
#[repr(C)]
struct BufferDescription {
    offset: u64,
    size: u64,
    flags_and_reserved: [c_uint; 17],
}

struct Imported {
    context: Arc<Context>,
    memory: Handle,
    address: Address,
}

impl Cuda {
    /// # Safety
    /// As for [`Driver::import`](crate::driver::Driver::import).
    pub(super) unsafe fn import_file(&self, file: OwnedFd, size: u64) -> Result<Arc<dyn Import>> {
        const OPAQUE_FD: c_uint = 1;
        let context = self.context()?;
        let _current = context.enter()?;
        let mut handle = FileHandle { widest: [0; 2] };
        handle.file = file.as_raw_fd();
        let source = FileDescription {
            kind: OPAQUE_FD,
            handle,
            size,
            flags_and_reserved: [0; 17],
        };
        let whole = BufferDescription {
            offset: 0,
            size,
            flags_and_reserved: [0; 17],
        };
        // SAFETY: the context is current, and the caller answers for the file and its size.
        unsafe {
            let memory = get!(
                self.api,
                Handle::NULL,
                cuImportExternalMemory((&raw const source).cast())
            )?;
            // From here on the descriptor is CUDA's to close.
            let _ = file.into_raw_fd();
            let mut imported = Imported {
                context: context.clone(),
                memory,
                address: 0,
            };
            imported.address = get!(
                self.api,
                0,
                cuExternalMemoryGetMappedBuffer(memory, (&raw const whole).cast())
            )?;
            Ok(Arc::new(imported))
        }
    }
}

impl Import for Imported {
    fn acquire(&self) -> Result<Box<Memory>> {
        Ok(Allocation::foreign(self.address))
    }

    fn release(&self) -> Result<()> {
        Ok(())
    }
}

impl Drop for Imported {
    fn drop(&mut self) {
        // SAFETY: an import is dropped with the memory that it stands for, after all work on that.
        self.context.clean_up(|api| unsafe {
            (api.cuMemFree_v2)(self.address);
            (api.cuDestroyExternalMemory)(self.memory)
        });
    }
}
