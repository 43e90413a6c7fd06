//! Stopping a long run from outside.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use kernbind_runtime::Event;

use crate::error::{Error, ErrorKind, Result};

/// How long a wait goes on before it looks whether it has been cancelled.
const PATIENCE: Duration = Duration::from_millis(50);

/// A flag that ends a run with [`ErrorKind::Cancelled`]. Clones share it.
///
/// A launch that the device already has cannot be stopped, and runs to its end.
#[derive(Clone, Debug, Default)]
pub struct Cancel {
    pub(crate) flag: Arc<AtomicBool>,
    poll: Option<fn() -> bool>,
}

impl Cancel {
    /// A flag that a waiting run also raises by itself, when `poll` returns true on the run's thread.
    pub fn when(poll: fn() -> bool) -> Self {
        Self {
            poll: Some(poll),
            ..Self::default()
        }
    }

    /// Raises the flag. This is safe in a signal handler.
    pub fn raise(&self) {
        self.flag.store(true, Ordering::Relaxed);
    }

    /// Fails if the run should stop.
    pub(crate) fn check(&self) -> Result<()> {
        if self.poll.is_some_and(|poll| poll()) {
            self.raise();
        }
        match self.flag.load(Ordering::Relaxed) {
            true => Err(Error::new(ErrorKind::Cancelled, "interrupted")),
            false => Ok(()),
        }
    }

    /// The next message, or `None` once its senders are gone.
    pub(crate) fn receive<T>(&self, receiver: &mpsc::Receiver<T>) -> Result<Option<T>> {
        loop {
            self.check()?;
            match receiver.recv_timeout(PATIENCE) {
                Ok(message) => return Ok(Some(message)),
                Err(RecvTimeoutError::Disconnected) => return Ok(None),
                Err(RecvTimeoutError::Timeout) => {}
            }
        }
    }

    /// Waits for work that may be long. This costs a thread's wake-up more than [`Event::wait`].
    pub(crate) fn wait(&self, event: &Event) -> Result<()> {
        let (sender, receiver) = mpsc::channel();
        event.on_done(move |outcome| drop(sender.send(outcome)));
        Ok(self.receive(&receiver)?.unwrap_or_else(|| event.wait())?)
    }
}
