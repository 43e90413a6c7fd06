//! The memory behind one of the core's buffers.
//!
//! To the core a texture is a buffer like any other, but a shader needs a real image, so the buffer grows one
//! beside its bytes. Whichever of the two was written last is
//! copied to the other only when that other is needed, so a chain of shaders copies nothing.

use std::sync::Arc;

use ash::vk;
use parking_lot::Mutex;

use super::context::Context;
use super::form::Form;
use super::image::Image;
use super::memory::{Allocated, USAGE};
use super::spirv::Transfer;
use super::submit::Batch;
use crate::{Region, Result};

pub(crate) struct Buffer {
    /// Dropped first, since they refer to the allocation.
    #[cfg(unix)]
    pub imports: crate::sharing::Imports,
    /// Changed only while recording, so it follows the order of the queue.
    state: Mutex<State>,
    allocated: Allocated,
}

#[derive(Default)]
struct State {
    image: Option<Arc<Image>>,
    newest: Newest,
    /// Whether the mip levels that the image makes are those of its first.
    has_mips: bool,
    /// Whether another driver has had the bytes. They are then ours only during a batch that uses them.
    is_shared: bool,
    /// The number of the last batch that used the bytes.
    last_use: u64,
    /// The shaders that have written the image since another driver had the bytes.
    writers: u32,
    /// How many had, when one last took the bytes after any.
    writers_before_handover: Option<u32>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Newest {
    #[default]
    Bytes,
    Image,
    Both,
}

impl State {
    /// The image beside the bytes, if it stands for just so many at the start.
    fn image_of(&self, length: usize) -> Option<Arc<Image>> {
        let is_whole =
            |image: &Arc<Image>| image.offset == 0 && image.form.layout.bytes() == Some(length);
        self.image.clone().filter(is_whole)
    }

    fn wrote(&mut self, image: Arc<Image>) {
        (self.image, self.newest, self.has_mips) = (Some(image), Newest::Image, false);
    }
}

impl Buffer {
    pub(super) fn new(context: &'static Context, length: usize) -> Result<Self> {
        let (exported, kinds) = (
            context.adapter.exports_memory,
            [vk::MemoryPropertyFlags::DEVICE_LOCAL],
        );
        Ok(Self {
            #[cfg(unix)]
            imports: Default::default(),
            allocated: Allocated::new(context, length, USAGE, &kinds, exported)?,
            state: Mutex::default(),
        })
    }

    /// Brings the bytes up to date, for commands that use them.
    pub(super) fn as_bytes(&self, batch: &mut Batch, writes: bool) -> Result<vk::Buffer> {
        let (mut state, buffer) = (self.state.lock(), *self.allocated.buffer);
        if std::mem::replace(&mut state.last_use, batch.number) != batch.number && state.is_shared {
            batch.borrow(buffer);
        }
        if let (Newest::Image, Some(image)) = (state.newest, &state.image) {
            image.transfer(batch, Transfer::Store)?;
            state.newest = Newest::Both;
        }
        if writes {
            state.newest = Newest::Bytes;
        }
        Ok(buffer)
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
        let held = held.filter(|image| image.form.serves(form) && image.offset == offset);
        let is_current = held.is_some() && newest != Newest::Bytes;
        let image = match held {
            Some(image) => image,
            None => Image::new(batch, form, *self.allocated.buffer, offset)?,
        };
        if !is_current {
            self.as_bytes(batch, false)?;
            image.transfer(batch, Transfer::Load)?;
        }
        batch.kept.push(image.clone());
        let mut state = self.state.lock();

        state.has_mips &= is_current && !writes;
        if form.makes_mips && !state.has_mips {
            image.make_mips(batch)?;
            state.has_mips = true;
        }
        state.newest = match (writes, is_current) {
            (true, _) => Newest::Image,
            (false, true) => newest,
            (false, false) => Newest::Both,
        };
        state.image = Some(image.clone());
        Ok(image)
    }

    /// Follows a shader that wrote the image. If the bytes were handed over at this point last time, they are brought up to
    /// date now: to do that later is one more wait for the card, which serves the other driver in between.
    pub(super) fn after_writer(&self, batch: &mut Batch) -> Result<()> {
        let mut state = self.state.lock();
        state.writers = state.writers.saturating_add(1);
        if state.writers_before_handover == Some(state.writers) {
            drop(state);
            batch.barrier();
            self.as_bytes(batch, false)?;
        }
        Ok(())
    }

    /// Zeroes the first `length` bytes by way of their image, and says whether they have one.
    pub(super) fn clear_image(&self, batch: &mut Batch, length: usize) -> Result<bool> {
        let mut state = self.state.lock();
        let Some(image) = state.image_of(length) else {
            return Ok(false);
        };
        image.transfer(batch, Transfer::Clear)?;
        state.wrote(image);
        Ok(true)
    }

    /// Copies a `region` from one image to the other, if that is where both buffers last had it. Says whether it did.
    pub(super) fn copy_image(&self, batch: &mut Batch, to: &Self, region: Region) -> Result<bool> {
        let length = region.bytes();
        let source = Some(self.state.lock())
            .filter(|state| state.newest == Newest::Image)
            .and_then(|state| state.image_of(length))
            .filter(|image| image.has_copier());
        let Some(source) = source.filter(|_| region.stretches().eq([(0, 0, length)])) else {
            return Ok(false);
        };
        let held = to
            .state
            .lock()
            .image_of(length)
            .filter(|image| image.form == source.form);
        let image = match held {
            Some(image) => image,
            None => {
                let buffer = to.as_bytes(batch, false)?;
                Image::new(batch, source.form, buffer, 0)?
            }
        };
        let is_copied = image.copy_from(batch, &source)?;
        if is_copied {
            to.state.lock().wrote(image);
        }
        Ok(is_copied)
    }
}

#[cfg(unix)]
impl Buffer {
    /// A new file descriptor for the allocation.
    pub fn export(&self) -> Result<crate::sharing::Exported> {
        let Allocated { memory, size, .. } = &self.allocated;
        let Context {
            adapter, device, ..
        } = memory.context;
        if !adapter.exports_memory {
            crate::error::fail!(Unsupported, "its Vulkan driver cannot export memory");
        }
        let info = vk::MemoryGetFdInfoKHR::default()
            .memory(**memory)
            .handle_type(super::memory::HANDLE_TYPE);
        // SAFETY: the extension is on, the memory was made for export, and the descriptor is ours alone.
        unsafe {
            let file = ash::khr::external_memory_fd::Device::new(adapter.instance, device)
                .get_memory_fd(&info);
            let (identity, driver) = adapter.identity();
            Ok(crate::sharing::Exported {
                file: std::os::fd::FromRawFd::from_raw_fd(
                    file.map_err(super::failed("export memory"))?,
                ),
                size: *size,
                driver_uuid: identity.driver_uuid,
                is_nvidias: driver.driver_id == vk::DriverId::NVIDIA_PROPRIETARY,
            })
        }
    }

    /// Waits for the work on the bytes, and leaves them for another driver. Its next use here takes them back.
    pub fn give_up(&self) -> Result<()> {
        let context = self.allocated.memory.context;
        let mut state = self.state.lock();
        if state.writers > 0 {
            state.writers_before_handover = Some(std::mem::take(&mut state.writers));
        }
        if state.is_shared && state.newest != Newest::Image {
            state.newest = Newest::Bytes;
            return context.wait(state.last_use);
        }
        drop(state);
        context.wait(context.submit(|batch| {
            let buffer = self.as_bytes(batch, true)?;
            if !std::mem::replace(&mut self.state.lock().is_shared, true) {
                batch.borrowed.push(buffer);
            }
            Ok(())
        })?)
    }
}
