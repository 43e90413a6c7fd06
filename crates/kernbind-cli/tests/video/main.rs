//! The command on videos. `ffmpeg` makes the clips and decodes the results.

#![cfg(feature = "video")]

mod branding;
mod clips;
mod delivery;
#[cfg(all(target_os = "linux", feature = "view"))]
mod desktop;
mod excerpts;
mod grading;
mod interrupts;
mod kernels;
#[cfg(feature = "hlsl")]
mod shaders;
mod streams;
#[cfg(all(target_os = "linux", feature = "view"))]
mod view;
mod watermark;
