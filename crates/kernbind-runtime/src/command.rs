//! The work that a queue takes, as data, and the checks on it.

use crate::claim::Claims;
use crate::error::fail;
use crate::{Buffer, Device, Launch, Recording, Region, Result};

/// The longest pattern that a buffer can be filled with: a `double16`.
const LONGEST_PATTERN: usize = 128;

/// The address of host memory that a queued transfer will read or write.
#[derive(Clone, Copy, Debug)]
pub struct HostPointer(pub *mut u8);

impl HostPointer {
    pub(crate) fn at(self, offset: usize) -> *mut u8 {
        self.0.wrapping_add(offset)
    }
}

// SAFETY: it is only an address; whoever submits it promises that the memory may be used.
unsafe impl Send for HostPointer {}
// SAFETY: as above.
unsafe impl Sync for HostPointer {}

/// One piece of work for [`Queue::submit`](crate::Queue::submit).
#[derive(Clone, Debug)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the variants describe their fields")]
pub enum Command {
    /// Does nothing; its event ends when all before it has.
    Marker,
    /// Copies a region from host memory to a buffer.
    Write {
        from: HostPointer,
        to: Buffer,
        region: Region,
    },
    /// Copies a region from a buffer to host memory. The buffer stays where it is.
    Read {
        from: Buffer,
        to: HostPointer,
        region: Region,
    },
    /// Copies a region between buffers, or between parts of one that do not overlap.
    Copy {
        from: Buffer,
        to: Buffer,
        region: Region,
    },
    /// Repeats a pattern of 1, 2, 4, … or 128 bytes over a buffer, which may be a slice.
    Fill { to: Buffer, pattern: Vec<u8> },
    /// Brings buffers to the queue's device. Where that leaves a choice of bank, a buffer that is
    /// not yet placed waits for a launch to make it.
    Migrate(Vec<Buffer>),
    /// Runs a kernel.
    Launch(Launch),
    /// Runs recorded launches.
    Replay(Recording),
}

impl Command {
    /// Refuses what can never work on `device`, and turns work on no bytes into a marker.
    pub(crate) fn checked(self, device: &Device) -> Result<Self> {
        let check_region = |region: &Region, from: usize, to: usize| {
            region.from.check(region.size, from, "source")?;
            region.to.check(region.size, to, "destination")?;
            Result::Ok(region.bytes() == 0)
        };
        let check_device = |owner: &Device| {
            if owner != device {
                fail!(
                    WrongDevice,
                    "the kernel was built for {owner}, but the queue is on {device}"
                );
            }
            Ok(())
        };
        let host = isize::MAX.unsigned_abs();
        let is_empty = match &self {
            Self::Marker | Self::Migrate(_) => false,
            Self::Write { to, region, .. } => check_region(region, host, to.len())?,
            Self::Read { from, region, .. } => check_region(region, from.len(), host)?,
            Self::Copy { from, to, region } => {
                let is_empty = check_region(region, from.len(), to.len())?;
                if !is_empty
                    && from.shares_memory_with(to)
                    && region.shifted(from.offset, to.offset).overlaps()
                {
                    fail!(Overlap, "the source and the destination of a copy overlap");
                }
                is_empty
            }
            Self::Fill { to, pattern } => {
                let (size, offset, length) = (pattern.len(), to.offset, to.len());
                if !size.is_power_of_two() || size > LONGEST_PATTERN {
                    fail!(
                        OutOfBounds,
                        "a pattern is 1, 2, 4, … or {LONGEST_PATTERN} bytes long, not {size}"
                    );
                }
                if !offset.is_multiple_of(size) || !length.is_multiple_of(size) {
                    fail!(
                        OutOfBounds,
                        "a pattern of {size} bytes does not tile {length} bytes at offset {offset}"
                    );
                }
                to.is_empty()
            }
            Self::Launch(launch) => {
                check_device(launch.kernel().device())?;
                launch.range().is_empty()
            }
            Self::Replay(recording) => {
                recording.device().map(check_device).transpose()?;
                recording.launches().is_empty()
            }
        };
        Ok(if is_empty { Self::Marker } else { self })
    }

    /// Calls `act` with the buffers that the command uses.
    pub(crate) fn with_claims<T>(&self, act: impl FnOnce(&Claims) -> T) -> T {
        let mut claims = Claims::default();
        let mut claim = |buffer: &Buffer, written: usize| {
            if !buffer.is_empty() {
                claims.add(buffer, written > 0).overwrites = written == buffer.root.length;
            }
        };
        match self {
            Self::Launch(launch) => return act(launch.claims()),
            Self::Replay(recording) => return act(recording.claims()),
            Self::Marker => {}
            Self::Write { to, region, .. } => claim(to, region.bytes()),
            Self::Fill { to, .. } => claim(to, to.len()),
            Self::Read { from, .. } => claim(from, 0),
            Self::Copy { from, to, region } => {
                claim(from, 0);
                claim(to, region.bytes());
            }
            Self::Migrate(buffers) => buffers.iter().for_each(|buffer| claim(buffer, 0)),
        }
        act(&claims)
    }
}
