//! Counts of launches and of bytes that changed place.

use std::ops::{Add, Sub};

use serde::Serialize;

/// What a queue or a device has done. Subtract two readings to get what happened between them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Counters {
    /// Kernels launched, counting each one in a replay.
    pub launches: u64,
    /// Bytes copied from the host to the device.
    pub uploaded_bytes: u64,
    /// Bytes copied from the device to the host.
    pub downloaded_bytes: u64,
    /// Bytes that went either way without a copy.
    pub shared_bytes: u64,
    /// Bytes copied within the device, on request or so as not to write to borrowed memory.
    pub copied_bytes: u64,
    /// Times that a buffer came from another bank or device.
    pub moves: u64,
    /// The bytes in those moves. Those between devices also count as downloaded and uploaded.
    pub moved_bytes: u64,
}

impl Counters {
    fn zip(self, other: Self, join: fn(u64, u64) -> u64) -> Self {
        Self {
            launches: join(self.launches, other.launches),
            uploaded_bytes: join(self.uploaded_bytes, other.uploaded_bytes),
            downloaded_bytes: join(self.downloaded_bytes, other.downloaded_bytes),
            shared_bytes: join(self.shared_bytes, other.shared_bytes),
            copied_bytes: join(self.copied_bytes, other.copied_bytes),
            moves: join(self.moves, other.moves),
            moved_bytes: join(self.moved_bytes, other.moved_bytes),
        }
    }
}

impl Add for Counters {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.zip(other, u64::saturating_add)
    }
}

impl Sub for Counters {
    type Output = Self;

    fn sub(self, earlier: Self) -> Self {
        self.zip(earlier, u64::saturating_sub)
    }
}
