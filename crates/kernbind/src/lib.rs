//! Runs compute kernels on video, images, meshes, volumes and arrays, with no host code.
//!
//! ```
//! use kernbind::{Data, Device, Kernel, Pipeline};
//!
//! # fn main() -> kernbind::Result<()> {
//! let scale = Kernel::new(
//!     "#bind layer &height float
//!      #bind parm gain float val=1
//!      @KERNEL { @height *= @gain; }",
//! )?;
//! let mut pipeline = Pipeline::from(scale);
//! pipeline.set("gain", 2)?.set_iterations(3);
//!
//! let heights = Data::from_slice(&[2, 2], &[1.0f32, 2.0, 3.0, 4.0])?;
//! let results = pipeline.run(&Device::select("auto")?, [heights.named("height")])?;
//! assert_eq!(results.get("height")?.to_vec::<f32>()?, [8.0, 16.0, 24.0, 32.0]);
//! # Ok(()) }
//! ```
//!
//! A [`Pipeline`] works on [`Data`] in memory, and leaves its results on the device. A [`Runner`] makes
//! many such runs cheap. A [`Job`] works on files, and is all that the `kernbind run` command does.
//!
//! A [`Program`] is an HLSL compute shader or a plain OpenCL C kernel, dispatched by hand over a
//! [`RawBuffer`], [`StructuredBuffer`] or [`TextureBuffer`]. A [`DispatchJob`] does that on files.
//!
//! Warnings and notes go to the [`log`] crate.
//!
//! # Features
//! Both are on by default. `video` links FFmpeg, and adds the `video` module and video files in
//! jobs. `hlsl` adds HLSL programs.
//!
//! # Stability
//! What these pages show keeps working in later versions. The other `kernbind-*` crates are this
//! one's inner parts, and are no API. Nor is the wording of messages and descriptions. Structs of
//! options gain fields, so start from the default and set what you need.
//!
//! # Memory safety
//! A kernel's every access, through a method, a pointer or an array, is proved in range or guarded,
//! and its inputs are never changed. The exception is a pointer that it hands to inline assembly or
//! to a vendor's own function: [`Job::show`] names each such call. A kernel is still a program that
//! runs with your rights, and need not end.

// Binding knows of frames whether or not anything can supply them.
#![cfg_attr(not(feature = "video"), allow(dead_code))]

mod api;
mod bind;
mod cancel;
mod compute;
mod data;
mod device;
mod error;
mod hlsl;
#[doc(hidden)]
pub mod internal;
mod interop;
mod mirror;
mod named_path;
mod number;
mod options;
mod pipeline;
mod run;
mod stats;
mod text_file;
#[cfg(feature = "video")]
pub mod video;
mod watch;

pub use api::{Job, Results, Runner, StepSource};
pub use cancel::Cancel;
pub use compute::{
    Argument, DispatchJob, Language, Program, ProgramOptions, RawBuffer, Shared, Slot,
    StructuredBuffer, TextureBuffer, Value,
};
pub use data::{Class, Data};
pub use device::Device;
pub use error::{Error, ErrorKind, Result};
pub use kernbind_runtime::{Counters, DeviceKind, DriverKind};
pub use kernbind_types::{Address, Filter, Sampler, TextureFormat};
pub use named_path::NamedPath;
pub use number::{Number, Scalar};
pub use options::{Border, Depth, KernelOptions, Precision, Range, Settings, Size, WriteOptions};
pub use pipeline::{Builtin, Kernel, Pipeline};
pub use stats::{Seconds, Stats};
