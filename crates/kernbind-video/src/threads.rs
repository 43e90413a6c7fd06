//! Starting and ending the threads of a reader or writer, with failures as errors.

use std::thread::{self, JoinHandle};

use crate::{Error, Result};

pub fn spawn<T: Send + 'static>(
    name: &str,
    job: impl FnOnce() -> T + Send + 'static,
) -> Result<JoinHandle<T>> {
    let started = thread::Builder::new().name(name.into()).spawn(job);
    started.map_err(|error| Error::failed(format!("cannot start a thread: {error}")))
}

pub fn join<T>(thread: JoinHandle<Result<T>>) -> Result<T> {
    thread.join().unwrap_or_else(|_| Err(vanished()))
}

/// The error for a thread that ended without a last word.
pub fn vanished() -> Error {
    Error::failed("a video thread stopped unexpectedly; this is a bug in kernbind")
}
