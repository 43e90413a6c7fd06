//! Buffers on the device, and buffers that the host can reach.
//!
//! To the core a texture is a buffer like any other. A shader needs a real image, so a buffer that
//! is bound as a texture grows one beside it. Whichever of the two was written last is copied to the
//! other only when that other is needed, so a chain of shaders copies nothing.

use std::sync::Arc;

use ash::vk::{self, BufferUsageFlags as Usage, MemoryPropertyFlags as Kind};
use parking_lot::Mutex;

use super::context::{Context, Owned};
use super::failed;
use super::image::{Form, Image};
use super::submit::{ACCESS, Batch, STAGES};
use crate::Result;

pub(super) const USAGE: Usage = Usage::from_raw(
    Usage::STORAGE_BUFFER.as_raw() | Usage::TRANSFER_SRC.as_raw() | Usage::TRANSFER_DST.as_raw(),
);
pub(super) const HANDLE_TYPE: vk::ExternalMemoryHandleTypeFlags =
    vk::ExternalMemoryHandleTypeFlags::OPAQUE_FD;

/// A buffer object with an allocation of its own, which is what can be exported. The core keeps
/// freed buffers for reuse, so allocating is rare.
struct Allocated {
    buffer: Owned<vk::Buffer>,
    memory: Owned<vk::DeviceMemory>,
    /// The size of the allocation, which may exceed the buffer's.
    size: u64,
}

impl Allocated {
    fn new(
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
            let memory = context.allocate(needs, kinds, exported)?;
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

/// The memory behind one of the core's buffers.
pub(crate) struct Buffer {
    /// Dropped first, since they refer to the allocation.
    #[cfg(unix)]
    pub imports: crate::sharing::Imports,
    allocated: Allocated,
    /// Changed only while recording, so it follows the order of the queue.
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The image, and the offset of the bytes that it stands for.
    image: Option<(Arc<Image>, usize)>,
    newest: Newest,
    /// Whether the mip levels that the image makes are those of its first.
    has_mips: bool,
    /// Whether it was given up to another driver, and not yet taken back.
    is_away: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Newest {
    #[default]
    Bytes,
    Image,
    Both,
}

impl Buffer {
    pub(super) fn new(context: &'static Context, length: usize) -> Result<Self> {
        let exported = context.adapter.exports_memory;
        Ok(Self {
            #[cfg(unix)]
            imports: Default::default(),
            allocated: Allocated::new(context, length, USAGE, &[Kind::DEVICE_LOCAL], exported)?,
            state: Mutex::default(),
        })
    }

    /// Brings the bytes up to date, for commands that use them.
    pub(super) fn as_bytes(&self, batch: &mut Batch, writes: bool) -> vk::Buffer {
        let (mut state, buffer) = (self.state.lock(), *self.allocated.buffer);
        if std::mem::take(&mut state.is_away) {
            self.change_owner(
                batch,
                vk::QUEUE_FAMILY_EXTERNAL,
                batch.context.adapter.queue_family,
            );
        }
        if let (Newest::Image, Some((image, offset))) = (state.newest, &state.image) {
            image.store(batch, buffer, *offset);
            state.newest = Newest::Both;
        }
        if writes {
            state.newest = Newest::Bytes;
        }
        buffer
    }

    /// An up-to-date image of the texture at `offset`, which must fit in the buffer.
    pub(super) fn as_image(
        &self,
        batch: &mut Batch,
        offset: usize,
        form: Form,
        writes: bool,
    ) -> Result<Arc<Image>> {
        let (held, newest) = {
            let state = self.state.lock();
            (state.image.clone(), state.newest)
        };
        let held = held.filter(|(image, start)| image.form.serves(form) && *start == offset);
        let is_current = held.is_some() && newest != Newest::Bytes;
        let image = match held {
            Some((image, _)) => image,
            None => Image::new(batch.context, form)?,
        };
        if !is_current {
            let buffer = self.as_bytes(batch, false);
            image.load(batch, buffer, offset);
        }
        batch.kept.push(image.clone());
        let mut state = self.state.lock();
        state.has_mips &= is_current && !writes;
        if form.makes_mips && !std::mem::replace(&mut state.has_mips, true) {
            image.make_mips(batch);
        }
        state.image = Some((image.clone(), offset));
        state.newest = match (writes, is_current) {
            (true, _) => Newest::Image,
            (false, true) => newest,
            (false, false) => Newest::Both,
        };
        Ok(image)
    }

    fn change_owner(&self, batch: &Batch, from: u32, to: u32) {
        let barrier = vk::BufferMemoryBarrier::default()
            .buffer(*self.allocated.buffer)
            .size(vk::WHOLE_SIZE)
            .src_access_mask(ACCESS)
            .dst_access_mask(ACCESS)
            .src_queue_family_index(from)
            .dst_queue_family_index(to);
        // SAFETY: the batch is being recorded, and the buffer outlasts it.
        unsafe {
            batch.context.device.cmd_pipeline_barrier(
                batch.commands,
                STAGES,
                STAGES,
                Default::default(),
                &[],
                &[barrier],
                &[],
            )
        }
    }
}

#[cfg(unix)]
impl Buffer {
    /// A new file descriptor for the allocation, and the allocation's size.
    pub fn export(&self) -> Result<(std::os::fd::OwnedFd, u64)> {
        let Allocated { memory, size, .. } = &self.allocated;
        let Context {
            adapter, device, ..
        } = memory.context;
        if !adapter.exports_memory {
            crate::error::fail!(Unsupported, "its Vulkan driver cannot export memory");
        }
        let info = vk::MemoryGetFdInfoKHR::default()
            .memory(**memory)
            .handle_type(HANDLE_TYPE);
        // SAFETY: the extension is on, the memory was made for export, and the descriptor is ours alone.
        unsafe {
            let file = ash::khr::external_memory_fd::Device::new(adapter.instance, device)
                .get_memory_fd(&info);
            Ok((
                std::os::fd::FromRawFd::from_raw_fd(file.map_err(failed("export memory"))?),
                *size,
            ))
        }
    }

    /// Waits for all work, and leaves the bytes for another driver. Its next use here takes them back.
    pub fn give_up(&self) -> Result<()> {
        let context = self.allocated.memory.context;
        context.wait(context.submit(|batch| {
            self.as_bytes(batch, true);
            self.change_owner(
                batch,
                context.adapter.queue_family,
                vk::QUEUE_FAMILY_EXTERNAL,
            );
            self.state.lock().is_away = true;
            Ok(())
        })?)
    }
}
