//! A thread that runs jobs in order, started only if there is ever a job for it.

use std::panic::{self, AssertUnwindSafe};
use std::sync::{OnceLock, mpsc};
use std::thread;

type Job = Box<dyn FnOnce() + Send>;

/// Dropping it lets the thread end after the jobs that it already has.
pub(crate) struct Worker {
    name: &'static str,
    jobs: OnceLock<mpsc::Sender<Job>>,
}

impl Worker {
    pub fn new(name: &'static str) -> Self {
        let jobs = OnceLock::new();
        Self { name, jobs }
    }

    pub fn run(&self, job: impl FnOnce() + Send + 'static) {
        let jobs = self.jobs.get_or_init(|| {
            let (sender, receiver) = mpsc::channel::<Job>();
            let serve = move || {
                for job in receiver {
                    // Jobs include callers' callbacks. One that panics must not strand the rest.
                    let _ = panic::catch_unwind(AssertUnwindSafe(job));
                }
            };
            if let Err(error) = thread::Builder::new().name(self.name.into()).spawn(serve) {
                log::warn!("cannot start a thread ({error}), so queued work will block its caller");
            }
            sender
        });
        if let Err(mpsc::SendError(job)) = jobs.send(Box::new(job)) {
            job();
        }
    }
}
