//! Buffer objects.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::ffi::c_void;
use std::sync::atomic::{AtomicU64, Ordering};

use opencl_sys::*;
use parking_lot::Mutex;

use super::api::{Owned, create};
use crate::Result;
use crate::driver::{Memory, Span, own};

/// A buffer object, and the sub-buffers that kernels have been given of it.
pub(super) struct Buffer {
    /// By offset and length, each with its place in the order of making.
    parts: Mutex<HashMap<(usize, usize), (usize, Owned)>>,
    whole: Owned,
    /// A number that no other buffer in this process has.
    pub serial: u64,
}

impl Buffer {
    pub fn new(whole: Owned) -> Self {
        static SERIAL: AtomicU64 = AtomicU64::new(0);
        Self {
            parts: Mutex::default(),
            whole,
            serial: SERIAL.fetch_add(1, Ordering::Relaxed),
        }
    }

    pub fn handle(memory: &Memory) -> *mut c_void {
        own::<Self>(memory).whole.handle.0
    }

    /// An object that starts where `span` does, as a kernel argument must.
    pub fn starting_at(span: Span<'_>) -> Result<*mut c_void> {
        let Self {
            parts,
            whole: Owned { handle: whole, .. },
            ..
        } = own(span.memory);
        if span.offset == 0 {
            return Ok(whole.0);
        }
        let mut parts = parts.lock();
        let key = (span.offset, span.length);
        if let Some((_, part)) = parts.get(&key) {
            return Ok(part.handle.0);
        }
        let region = cl_buffer_region {
            origin: span.offset,
            size: span.length,
        };
        // SAFETY: the buffer is alive, and the region has the type that the constant announces.
        let part = unsafe {
            create!(
                whole,
                clCreateSubBuffer(
                    whole.0,
                    0,
                    CL_BUFFER_CREATE_TYPE_REGION,
                    (&raw const region).cast()
                ),
                clReleaseMemObject
            )
        }?;
        let place = parts.len();
        Ok(parts.entry(key).or_insert((place, part)).1.handle.0)
    }
}

impl Drop for Buffer {
    /// NVIDIA's library crashes unless sub-buffers that overlap are released newest first.
    fn drop(&mut self) {
        let mut parts: Vec<_> = self.parts.get_mut().drain().map(|(_, part)| part).collect();
        parts.sort_unstable_by_key(|&(place, _)| Reverse(place));
    }
}
