//! The flag that stops long work, and waits that heed it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

/// A flag that ends long work. Clones share it.
#[derive(Clone, Debug, Default)]
pub struct Cancel {
    raised: Arc<AtomicBool>,
    poll: Option<fn() -> bool>,
}

/// The work was stopped by its [`Cancel`] flag.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cancelled;

impl Cancel {
    /// How long a wait goes on before it looks at the flag.
    pub const PATIENCE: Duration = Duration::from_millis(50);

    /// A flag that [`check`](Self::check) also raises by itself, when `poll` returns true.
    pub fn when(poll: fn() -> bool) -> Self {
        Self {
            poll: Some(poll),
            ..Self::default()
        }
    }

    /// The same flag for a helper thread, which polls nothing.
    pub fn for_helper(&self) -> Self {
        Self {
            poll: None,
            ..self.clone()
        }
    }

    /// Raises the flag. This is safe in a signal handler.
    pub fn raise(&self) {
        self.raised.store(true, Ordering::Relaxed);
    }

    /// Whether the flag has been raised. This polls nothing, so helper threads may ask.
    pub fn is_raised(&self) -> bool {
        self.raised.load(Ordering::Relaxed)
    }

    /// Fails if the work should stop.
    pub fn check(&self) -> Result<(), Cancelled> {
        if self.poll.is_some_and(|poll| poll()) {
            self.raise();
        }
        if self.is_raised() {
            Err(Cancelled)
        } else {
            Ok(())
        }
    }

    /// The next message, or `None` once its senders are gone.
    pub fn receive<T>(&self, receiver: &Receiver<T>) -> Result<Option<T>, Cancelled> {
        loop {
            self.check()?;
            match receiver.recv_timeout(Self::PATIENCE) {
                Ok(message) => return Ok(Some(message)),
                Err(RecvTimeoutError::Disconnected) => return Ok(None),
                Err(RecvTimeoutError::Timeout) => {}
            }
        }
    }
}
