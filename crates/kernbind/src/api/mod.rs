//! The ways in: jobs on files, runs on data in memory, and batches of a video's frames.

#[cfg(feature = "video")]
pub(crate) mod batches;
pub(crate) mod job;
mod results;
mod runner;
#[cfg(feature = "video")]
pub(crate) mod video_info;
#[cfg(feature = "video")]
pub(crate) mod video_writer;

pub use self::job::{Job, StepSource};
pub use self::results::Results;
pub use self::runner::Runner;
