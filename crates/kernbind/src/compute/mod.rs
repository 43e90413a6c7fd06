//! Typed buffers, and programs that are dispatched over them as Direct3D 11's compute shaders are.
//!
//! A [`Program`] is an HLSL shader or a plain OpenCL C kernel. Where a [`Pipeline`](crate::Pipeline)
//! works out the bindings and the launch, here the caller says both.

mod argument;
mod code;
mod constants;
#[cfg(feature = "hlsl")]
mod hlsl;
mod job;
mod opencl;
mod program;
mod raw;
mod shared;
mod structured;
mod texture;

use std::sync::{Mutex, PoisonError};

use kernbind_runtime::{Device, Queue};

pub use self::argument::{Argument, Slot};
pub use self::constants::Value;
pub use self::job::DispatchJob;
pub use self::program::{Language, Program, ProgramOptions};
pub use self::raw::RawBuffer;
pub use self::shared::Shared;
pub use self::structured::StructuredBuffer;
pub use self::texture::TextureBuffer;
use crate::error::Result;

/// The one queue that all programs and buffers use on `device`, as they would an immediate context.
fn queue_of(device: &Device) -> Result<Queue> {
    static QUEUES: Mutex<Vec<Queue>> = Mutex::new(Vec::new());
    let mut queues = QUEUES.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(queue) = queues.iter().find(|queue| queue.device() == device) {
        return Ok(queue.clone());
    }
    let queue = device.queue()?;
    queues.push(queue.clone());
    Ok(queue)
}
