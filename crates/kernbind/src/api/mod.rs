//! The ways in: jobs on files, and runs on data in memory.

pub(crate) mod job;
mod results;
mod runner;

pub use self::job::{Job, StepSource};
pub use self::results::Results;
pub use self::runner::Runner;
