//! Devices, memory banks, buffers, kernels and queues.
//!
//! ```
//! use kernbind_runtime::{Argument, Device, Launch, Range};
//! use kernbind_types::HostBytes;
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let device = Device::select("auto")?;
//! let queue = device.queue()?;
//! let source = "kernel void add(global uchar *x, uchar n) { x[get_global_id(0)] += n; }";
//! let kernel = device.build(source, "")?.kernel("add")?;
//!
//! let numbers = queue.upload(HostBytes::copy_of(&[1, 2, 3])?)?;
//! let arguments = vec![Argument::Global(numbers.clone()), Argument::scalar(10u8)];
//! let launch = Launch::new(&kernel, arguments, Range::new(&[3]))?;
//! // SAFETY: three work-items touch one byte each, of three.
//! unsafe { queue.launch(&launch)? };
//! assert_eq!(*queue.download(&numbers)?, [11, 12, 13]);
//! # Ok(()) }
//! ```
//!
//! The core checks every argument once, places buffers, orders work and counts. The drivers beneath
//! it, behind one trait, only carry out what they are given.
//!
//! Every handle is cheap to clone, can be shared between threads, and keeps what it was made from
//! alive. Any handle may be dropped while work that uses it is still queued.
//!
//! # Memory safety
//! Transfers are checked and safe. Launching is `unsafe`: nothing checks a kernel's indices, and on
//! a CPU device it runs in this process. So are the calls that take a raw pointer or outside handle.

mod bank;
mod binary;
mod buffer;
mod cache;
mod claim;
mod command;
mod connectivity;
mod counters;
mod device;
mod driver;
mod drivers;
mod error;
mod event;
mod execute;
mod info;
mod interop;
mod launch;
mod object;
mod on_host;
mod placement;
mod program;
mod queue;
mod range;
mod recording;
mod region;
mod select;
#[cfg(unix)]
mod sharing;
mod transfer;
mod worker;

pub use bank::BankUse;
pub use binary::Unlinked;
pub use buffer::{Buffer, Location};
pub use cache::Cache;
pub use command::{Command, HostPointer};
pub use counters::Counters;
pub use device::Device;
pub use drivers::blame_for_crash;
pub use drivers::board::Board;
pub use drivers::board::check::Finding;
pub use drivers::vulkan::Graphics;
pub use error::{Error, ErrorKind, Result};
pub use event::{Event, Status, Times, UserEvent};
pub use info::{BankInfo, DeviceInfo, DeviceKind, DriverKind};
pub use launch::{Argument, Launch};
pub use object::Object;
pub use program::{Kernel, Program, Qualifiers};
pub use queue::{Queue, QueueOptions};
pub use range::Range;
pub use recording::Recording;
pub use region::{Pitched, Region};
