//! The command on videos. `ffmpeg` makes the clips and decodes the results.

#![cfg(feature = "video")]

mod clips;
mod interrupts;
mod kernels;
mod streams;
mod watermark;
