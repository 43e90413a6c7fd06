//! What a kernel has run on so far, which is the best guide to what it will run on next.

use std::sync::{Mutex, PoisonError};

/// The most sizes that are told apart.
const KEPT: usize = 64;

/// The sizes of a job's data, each with how often it has been planned. The latest is last.
#[derive(Debug, Default)]
pub(crate) struct Record(Mutex<Vec<(Vec<usize>, u64)>>);

impl Record {
    /// Notes a job on data of `sizes`. Gives how many there were before it, and whether there were any on others.
    pub fn note(&self, sizes: Vec<usize>) -> (u64, bool) {
        let mut jobs = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let known = jobs.iter().position(|(other, _)| *other == sizes);
        let before = known.map_or(0, |position| jobs.remove(position).1);
        let oldest = jobs.len().saturating_sub(KEPT - 1);
        jobs.splice(..oldest, []);
        jobs.push((sizes, before + 1));
        (before, jobs.len() > 1)
    }
}
