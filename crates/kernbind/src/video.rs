//! Video: how a [`Job`](crate::Job) reads and writes it, and its frames as [`Batches`] in memory.
//!
//! A job runs its steps on every frame of a video, of numbered pictures, or of a simulation.

pub use crate::api::batches::{Batch, BatchOptions, Batches};
pub use crate::api::video_info::VideoInfo;
pub use crate::options::video::{
    Decoder, FrameRange, Heights, Preset, Progress, ProgressHandler, TimeRange, VideoOptions,
};
