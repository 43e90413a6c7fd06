//! The ways in: jobs on files, runs on data in memory, and batches of a video's frames.

#[cfg(feature = "video")]
pub(crate) mod batches;
pub(crate) mod job;
pub mod layout;
mod results;
mod runner;
pub mod survey;
#[cfg(feature = "video")]
pub(crate) mod video_info;
#[cfg(feature = "video")]
pub(crate) mod video_writer;

pub use self::job::{Job, StepSource};
pub use self::results::Results;
pub use self::runner::Runner;
