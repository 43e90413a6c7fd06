//! Sharing a buffer with another device, for the life of a guard.

use std::ops::Deref;
use std::slice;

use super::{Argument, RawBuffer, queue_of};
use crate::Device;
use crate::error::Result;

/// A buffer or texture that another device has acquired. Dropping the guard releases it.
///
/// Between the `vulkan` device and the `cuda` or `opencl` device of one card, the memory itself is
/// handed over and nothing passes through the host. Between any others it is copied there and back,
/// and counted in [`Device::counters`].
///
/// A dispatch fetches its buffers in the same way, so results never depend on a guard. It settles
/// when the hand-overs happen, and that the buffer ends up where it began.
#[derive(Debug)]
#[must_use = "the buffer goes back as soon as the guard is dropped"]
pub struct Shared<'a, B> {
    buffer: &'a B,
    raw: &'a RawBuffer,
    argument: Argument,
    /// The device that had it, until it has it again.
    owner: Option<Device>,
}

fn bring(raw: &RawBuffer, device: &Device) -> Result<()> {
    queue_of(&device.0)?.migrate(slice::from_ref(&raw.0))?;
    Ok(())
}

impl<'a, B> Shared<'a, B> {
    pub(super) fn acquire(buffer: &'a B, raw: &'a RawBuffer, device: &Device) -> Result<Self>
    where
        &'a B: Into<Argument>,
    {
        let owner = raw.device();
        bring(raw, device)?;
        Ok(Self {
            buffer,
            raw,
            argument: buffer.into(),
            owner,
        })
    }

    /// Takes the buffer back, as dropping does, and returns any failure where that only logs it.
    pub fn release(mut self) -> Result<()> {
        self.give_back()
    }

    fn give_back(&mut self) -> Result<()> {
        self.owner
            .take()
            .map_or(Ok(()), |owner| bring(self.raw, &owner))
    }
}

impl<B> Deref for Shared<'_, B> {
    type Target = B;

    fn deref(&self) -> &B {
        self.buffer
    }
}

impl<B> From<&Shared<'_, B>> for Argument {
    fn from(guard: &Shared<'_, B>) -> Self {
        guard.argument.clone()
    }
}

impl<B> Drop for Shared<'_, B> {
    fn drop(&mut self) {
        if let Err(error) = self.give_back() {
            log::warn!("a shared buffer stays where it is: {error}");
        }
    }
}
