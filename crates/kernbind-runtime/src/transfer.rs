//! The safe ways of getting bytes into, out of and between buffers.

use kernbind_types::HostBytes;

use crate::error::fail;
use crate::{Buffer, Command, Event, HostPointer, Queue, Region, Result};

impl Queue {
    /// Makes a buffer that holds `bytes`.
    ///
    /// A device that shares host memory uses them in place, if they are aligned to 16 bytes. Bytes
    /// that are borrowed, or that someone else still holds, are never changed: the first command that
    /// writes to the buffer copies them.
    pub fn upload(&self, bytes: HostBytes) -> Result<Buffer> {
        self.brought_here(Buffer::from_bytes(bytes))
    }

    /// Makes a buffer of zeros.
    pub fn zeroed(&self, length: usize) -> Result<Buffer> {
        self.brought_here(Buffer::zeroed(length))
    }

    fn brought_here(&self, buffer: Buffer) -> Result<Buffer> {
        self.migrate(std::slice::from_ref(&buffer))?;
        Ok(buffer)
    }

    /// Waits for the work that writes `buffer`, and returns what it then holds.
    ///
    /// From a device that shares host memory nothing is copied. Drop the buffer, and the bytes are
    /// yours to change; drop the bytes, and the buffer can be written again in place.
    pub fn download(&self, buffer: &Buffer) -> Result<HostBytes> {
        if let Some(whole) = self.in_turn(|execution| execution.share(buffer))? {
            self.check()?;
            if whole.len() == buffer.len() {
                return Ok(whole);
            }
            return Ok(whole.part(buffer.offset..buffer.offset + buffer.len()));
        }
        let mut bytes = HostBytes::zeroed(buffer.len())?;
        self.read(buffer, 0, bytes.make_mut()?)?;
        Ok(bytes)
    }

    /// Copies `bytes` into `buffer` at `offset`, and waits for that.
    pub fn write(&self, buffer: &Buffer, offset: usize, bytes: &[u8]) -> Result<()> {
        self.write_region(buffer, bytes, Region::linear(0, offset, bytes.len()))
    }

    /// Copies a region of `bytes` into `buffer`, and waits for that.
    pub fn write_region(&self, buffer: &Buffer, bytes: &[u8], region: Region) -> Result<()> {
        // SAFETY: the bytes stay borrowed until the event has ended.
        unsafe { self.start_write(buffer, bytes, region) }?.wait()
    }

    /// Queues a copy of a region of `bytes` into `buffer`, and keeps the bytes until it is done.
    pub fn send(&self, buffer: &Buffer, bytes: HostBytes, region: Region) -> Result<Event> {
        // SAFETY: the callback keeps the bytes, and no one changes bytes that another holds.
        let event = unsafe { self.start_write(buffer, &bytes, region) }?;
        event.on_done(move |_| drop(bytes));
        Ok(event)
    }

    /// # Safety
    /// `bytes` must stay as they are until the event has ended.
    unsafe fn start_write(&self, buffer: &Buffer, bytes: &[u8], region: Region) -> Result<Event> {
        region.from.check(region.size, bytes.len(), "source")?;
        let from = HostPointer(bytes.as_ptr().cast_mut());
        // SAFETY: the region lies inside the bytes.
        unsafe {
            self.submit(
                Command::Write {
                    from,
                    to: buffer.clone(),
                    region,
                },
                &[],
            )
        }
    }

    /// Fills `bytes` from `buffer` at `offset`, and waits for that.
    pub fn read(&self, buffer: &Buffer, offset: usize, bytes: &mut [u8]) -> Result<()> {
        self.read_region(buffer, bytes, Region::linear(offset, 0, bytes.len()))
    }

    /// Copies a region of `buffer` into `bytes`, and waits for that.
    pub fn read_region(&self, buffer: &Buffer, bytes: &mut [u8], region: Region) -> Result<()> {
        region.to.check(region.size, bytes.len(), "destination")?;
        let to = HostPointer(bytes.as_mut_ptr());
        // SAFETY: the region lies inside the bytes, which stay borrowed until the event has ended.
        unsafe {
            self.submit_awaited(
                Command::Read {
                    from: buffer.clone(),
                    to,
                    region,
                },
                &[],
            )
        }?
        .wait()?;
        self.check()
    }

    /// Queues a copy between two buffers of the same length.
    pub fn copy(&self, from: &Buffer, to: &Buffer) -> Result<Event> {
        if from.len() != to.len() {
            fail!(
                OutOfBounds,
                "cannot copy a buffer of {} bytes to one of {}",
                from.len(),
                to.len()
            );
        }
        self.copy_region(from, to, Region::linear(0, 0, from.len()))
    }

    /// Queues a copy of a region between buffers.
    pub fn copy_region(&self, from: &Buffer, to: &Buffer, region: Region) -> Result<Event> {
        // SAFETY: the command has no pointer and no kernel.
        unsafe {
            self.submit(
                Command::Copy {
                    from: from.clone(),
                    to: to.clone(),
                    region,
                },
                &[],
            )
        }
    }

    /// Queues the filling of `buffer` with a pattern of 1, 2, 4, … or 128 bytes.
    pub fn fill(&self, buffer: &Buffer, pattern: &[u8]) -> Result<Event> {
        // SAFETY: the command has no pointer and no kernel.
        unsafe {
            self.submit(
                Command::Fill {
                    to: buffer.clone(),
                    pattern: pattern.to_vec(),
                },
                &[],
            )
        }
    }

    /// Brings buffers to this queue's device ahead of their use; see [`Command::Migrate`].
    pub fn migrate(&self, buffers: &[Buffer]) -> Result<Event> {
        // SAFETY: the command has no pointer and no kernel.
        unsafe { self.submit(Command::Migrate(buffers.to_vec()), &[]) }
    }
}
