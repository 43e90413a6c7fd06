//! Each thread's own queue on each device.

use std::cell::RefCell;
use std::sync::{Arc, Mutex, PoisonError};

use kernbind_runtime::{Device, Event, Queue};

use crate::error::Result;

/// Runs may get ahead of the device by two to three times this much memory, or by two runs.
const STRETCH_BYTES: usize = 64 << 20;

thread_local!(static STREAMS: RefCell<Vec<Stream>> = const { RefCell::new(Vec::new()) });

/// The queue on which [`Runner`](crate::Runner)s put this thread's work for one device.
#[derive(Clone, Debug)]
pub struct Stream {
    pub(crate) queue: Queue,
    backlog: Arc<Mutex<Backlog>>,
}

#[derive(Debug, Default)]
struct Backlog {
    /// The end of the last stretch of work.
    marker: Option<Event>,
    /// The memory that runs have taken since.
    bytes: usize,
}

impl Stream {
    /// The calling thread's stream on `device`.
    pub(crate) fn of(device: &Device) -> Result<Self> {
        STREAMS.with_borrow_mut(|streams| {
            if let Some(known) = streams.iter().find(|known| known.queue.device() == device) {
                return Ok(known.clone());
            }
            let stream = Self {
                queue: device.queue()?,
                backlog: Arc::default(),
            };
            streams.push(stream.clone());
            Ok(stream)
        })
    }

    /// The calling thread's stream on the device that CUDA knows as `ordinal`.
    pub fn of_cuda(ordinal: i32) -> Result<Self> {
        let is_it = |known: &&Self| known.queue.device().cuda_ordinal() == Some(ordinal);
        match STREAMS.with_borrow(|streams| streams.iter().find(is_it).cloned()) {
            Some(known) => Ok(known),
            None => Self::of(&Device::select(&format!("cuda:{ordinal}"))?),
        }
    }

    /// Its `CUstream`.
    pub fn cuda_stream(&self) -> Result<usize> {
        Ok(self.queue.cuda_stream()?)
    }

    /// Makes its later work wait for all that `other` has been given. The host does not wait.
    ///
    /// # Safety
    /// `other` must be a live `CUstream` of the primary context, or 0, 1 or 2 for a default stream.
    pub unsafe fn follow(&self, other: usize) -> Result<()> {
        // SAFETY: passed on to the caller.
        Ok(unsafe { self.queue.wait_for_cuda_stream(other) }?)
    }

    /// Makes `other`'s later work wait for all that this has been given. The host does not wait.
    ///
    /// # Safety
    /// As for [`follow`](Self::follow).
    pub unsafe fn lead(&self, other: usize) -> Result<()> {
        // SAFETY: passed on to the caller.
        Ok(unsafe { self.queue.signal_cuda_stream(other) }?)
    }

    /// Waits for all that it has been given.
    pub fn finish(&self) -> Result<()> {
        Ok(self.queue.finish()?)
    }

    /// Counts a run that took `bytes`. Memory is reused only after its work has ended, so a loop that
    /// never waited would fill the device.
    pub(crate) fn keep_pace(&self, bytes: usize) -> Result<()> {
        let mut backlog = self.backlog.lock().unwrap_or_else(PoisonError::into_inner);
        backlog.bytes += bytes;
        if backlog.bytes >= STRETCH_BYTES {
            backlog.bytes = 0;
            if let Some(earlier) = backlog.marker.replace(self.queue.marker()?) {
                earlier.wait()?;
            }
        }
        Ok(())
    }
}
