//! A device's own Vulkan objects, for a window that shows its buffers.

use std::ffi::CStr;
use std::sync::atomic::{AtomicBool, Ordering};

use ash::{ext, khr, vk};

use super::context::Context;
use super::{Vulkan, adapter};
use crate::claim::Claims;
use crate::driver::own;
use crate::error::{error, fail};
use crate::{Buffer, Device, Queue, Result};

static IS_EXPECTED: AtomicBool = AtomicBool::new(false);

const SURFACES: [&CStr; 6] = [
    khr::surface::NAME,
    khr::xlib_surface::NAME,
    khr::xcb_surface::NAME,
    khr::wayland_surface::NAME,
    khr::win32_surface::NAME,
    ext::metal_surface::NAME,
];

/// Whether this process is to have a window.
pub(super) fn is_expected() -> bool {
    IS_EXPECTED.load(Ordering::Relaxed)
}

/// The extensions for windows among those `offered`, if this process is to have one.
pub(super) fn extensions(
    offered: &[vk::ExtensionProperties],
) -> impl Iterator<Item = &'static CStr> {
    let is_wanted = |name: &&CStr| is_expected() && adapter::offers(offered, name);
    SURFACES
        .into_iter()
        .chain([khr::swapchain::NAME])
        .filter(is_wanted)
}

/// A `vulkan` device that can draw.
pub struct Graphics {
    context: &'static Context,
    queue: Queue,
}

impl Graphics {
    /// Has Vulkan start with what windows need. This must come before any other use of it.
    pub fn expect_window() {
        IS_EXPECTED.store(true, Ordering::Relaxed);
    }

    /// The loader and the instance.
    pub fn instance() -> Result<(&'static ash::Entry, &'static ash::Instance)> {
        adapter::instance().ok_or_else(|| {
            error!(
                NoDevice,
                "a window is drawn with Vulkan, and there is no Vulkan driver. {}",
                super::WHAT_TO_INSTALL
            )
        })
    }

    /// Starts the first device that can draw, and whose queue family `suits`.
    pub fn first(suits: impl Fn(vk::PhysicalDevice, u32) -> bool) -> Result<Self> {
        for device in super::devices() {
            let driver: &Vulkan = own(&**device.driver());
            if driver.adapter.draws && suits(driver.adapter.handle, driver.adapter.queue_family) {
                return Ok(Self {
                    context: driver.context()?,
                    queue: device.queue()?,
                });
            }
        }
        Err(Self::none_can_draw())
    }

    /// The error for when no device suits a display.
    pub fn none_can_draw() -> crate::Error {
        error!(
            NoDevice,
            "no Vulkan device can draw on this display. {}",
            super::WHAT_TO_INSTALL
        )
    }

    /// The device, as the rest of the runtime knows it.
    pub fn device(&self) -> &Device {
        self.queue.device()
    }

    /// Its handles, and the family of its one queue.
    pub fn handles(&self) -> (vk::PhysicalDevice, &'static ash::Device, u32) {
        (
            self.context.adapter.handle,
            &self.context.device,
            self.context.adapter.queue_family,
        )
    }

    /// Lends the queue to `work`.
    pub fn with_queue<T>(&self, work: impl FnOnce(vk::Queue) -> T) -> T {
        work(self.context.submitter.lock().queue)
    }

    /// Brings `sources` to the device, runs the commands that `record` makes, and waits for them.
    /// That gets the handle and the offset of each source, to read.
    pub fn draw(
        &self,
        sources: &[Buffer],
        record: impl FnOnce(vk::CommandBuffer, &[(vk::Buffer, u64)]),
    ) -> Result<()> {
        self.queue.migrate(sources)?.wait()?;
        let mut claims = Claims::default();
        sources
            .iter()
            .for_each(|source| _ = claims.add(source, false));
        let held = claims.lock();
        if held
            .iter()
            .any(|(_, state)| state.allocation_on(self.device()).is_none())
        {
            fail!(
                WrongDevice,
                "a picture was taken elsewhere before it could be drawn"
            );
        }
        self.context.wait(self.context.submit(|batch| {
            let place = |source| {
                let span = held.span(source);
                let buffer = own::<super::Buffer>(span.memory).as_bytes(batch, false)?;
                Ok((buffer, span.offset as u64))
            };
            let places = sources.iter().map(place).collect::<Result<Vec<_>>>()?;
            record(batch.commands, &places);
            Ok(())
        })?)
    }
}
