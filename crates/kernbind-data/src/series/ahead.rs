//! Reading or writing several frames' files at once.

use std::collections::VecDeque;
use std::thread::{self, JoinHandle};

use crate::{Error, ErrorKind, Result};

/// Jobs on threads of their own, whose results are taken in order.
pub(super) struct Ahead<T>(VecDeque<JoinHandle<Result<T>>>);

impl<T: Send + 'static> Ahead<T> {
    pub fn new() -> Self {
        Self(VecDeque::new())
    }

    /// Whether there are enough to keep the cores busy. Each holds a picture, so there are never many.
    pub fn is_full(&self) -> bool {
        self.0.len()
            >= thread::available_parallelism()
                .map_or(1, usize::from)
                .min(8)
    }

    pub fn start(&mut self, job: impl FnOnce() -> Result<T> + Send + 'static) -> Result<()> {
        let refused = |error| Error::new(ErrorKind::Io, format!("cannot start a thread: {error}"));
        self.0
            .push_back(thread::Builder::new().spawn(job).map_err(refused)?);
        Ok(())
    }

    /// Waits for the oldest.
    pub fn take(&mut self) -> Result<Option<T>> {
        let join = |job: JoinHandle<_>| {
            job.join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        };
        self.0.pop_front().map(join).transpose()
    }
}

impl<T> Drop for Ahead<T> {
    /// An unfinished file is removed only when its job's result is dropped.
    fn drop(&mut self) {
        self.0.drain(..).for_each(|job| drop(job.join()));
    }
}
