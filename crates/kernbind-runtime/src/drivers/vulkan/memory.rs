//! Allocations that can be exported, and those that the host can reach.

use ash::vk::{self, BufferUsageFlags as Usage, MemoryPropertyFlags as Kind};

use super::context::{Context, Owned};
use super::failed;
use crate::Result;

pub(super) const USAGE: Usage = Usage::from_raw(
    Usage::STORAGE_BUFFER.as_raw()
        | Usage::STORAGE_TEXEL_BUFFER.as_raw()
        | Usage::TRANSFER_SRC.as_raw()
        | Usage::TRANSFER_DST.as_raw(),
);
pub(super) const HANDLE_TYPE: vk::ExternalMemoryHandleTypeFlags =
    vk::ExternalMemoryHandleTypeFlags::OPAQUE_FD;

/// A buffer object with an allocation of its own, which is what can be exported. The core keeps
/// freed buffers for reuse, so allocating is rare.
pub(super) struct Allocated {
    pub buffer: Owned<vk::Buffer>,
    pub memory: Owned<vk::DeviceMemory>,
    /// The size of the allocation, which may exceed the buffer's.
    #[cfg_attr(not(unix), expect(dead_code, reason = "only Unix exports memory"))]
    pub size: u64,
}

impl Allocated {
    pub fn new(
        context: &'static Context,
        length: usize,
        usage: Usage,
        kinds: &[Kind],
        exported: bool,
    ) -> Result<Self> {
        let mut external = vk::ExternalMemoryBufferCreateInfo::default().handle_types(HANDLE_TYPE);
        let mut info = vk::BufferCreateInfo::default()
            .size(length as u64)
            .usage(usage);
        if exported {
            info = info.push_next(&mut external);
        }
        let device = &context.device;
        // SAFETY: the buffer is new, and the memory is made to its requirements.
        unsafe {
            let buffer = context.own(device.create_buffer(&info, None), "make a buffer")?;
            let needs = device.get_buffer_memory_requirements(*buffer);
            let kind = context.memory_type(needs, kinds)?;
            let memory = context.allocate(needs.size, kind, exported)?;
            device
                .bind_buffer_memory(*buffer, *memory, 0)
                .map_err(failed("make a buffer"))?;
            Ok(Self {
                buffer,
                memory,
                size: needs.size,
            })
        }
    }
}

/// Host memory that the device can read and write.
pub(super) struct Mapped {
    allocated: Allocated,
    pub bytes: *mut u8,
    pub length: usize,
}

// SAFETY: the pointer is to memory that this owns, and is not tied to a thread.
unsafe impl Send for Mapped {}

impl Mapped {
    pub fn new(context: &'static Context, length: usize) -> Result<Self> {
        let coherent = Kind::HOST_VISIBLE | Kind::HOST_COHERENT;
        let usage = Usage::UNIFORM_BUFFER | USAGE;
        let allocated = Allocated::new(
            context,
            length,
            usage,
            &[coherent | Kind::HOST_CACHED, coherent],
            false,
        )?;
        // SAFETY: the memory is visible to the host, and not yet mapped. Freeing it unmaps it.
        let bytes = unsafe {
            context
                .device
                .map_memory(*allocated.memory, 0, vk::WHOLE_SIZE, Default::default())
        };
        Ok(Self {
            bytes: bytes.map_err(failed("map memory"))?.cast(),
            allocated,
            length,
        })
    }

    pub fn handle(&self) -> vk::Buffer {
        *self.allocated.buffer
    }
}
