//! Video: how a [`Job`](crate::Job) reads and writes it, and its frames as [`Batches`] in memory.
//!
//! A job runs its steps on every frame of a video, of numbered pictures, or of a simulation.

pub use crate::options::video::{Decoder, FrameRange, Progress, ProgressHandler, VideoOptions};
pub use crate::run::video::{Batch, BatchOptions, Batches, VideoInfo};
