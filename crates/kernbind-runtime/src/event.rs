//! Events: the end of a piece of work, to wait for, poll, time or be called back on.

use std::fmt;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use parking_lot::{Condvar, Mutex};

use crate::driver::Fence;
use crate::error::error;
use crate::worker::Worker;
use crate::{Error, Result};

/// Work that a driver has accepted.
#[derive(Clone)]
pub(crate) struct Ticket {
    pub fence: Arc<dyn Fence>,
    pub lane: Arc<Lane>,
}

/// What outlives a queue for the sake of its unfinished work. Its address identifies the queue.
pub(crate) struct Lane {
    /// The [`Device::serial`](crate::Device::serial) of the queue's device.
    pub device: u64,
    /// Waits for fences, which pass in order, on behalf of callbacks.
    pub watcher: Worker,
}

impl Ticket {
    pub fn on_done(&self, callback: impl FnOnce(Result<()>) + Send + 'static) {
        let fence = self.fence.clone();
        self.lane.watcher.run(move || callback(fence.wait()));
    }
}

/// The end of a piece of work. Dropping it does not affect the work.
#[derive(Clone)]
pub struct Event(Arc<Shared>);

struct Shared {
    queued: Option<Instant>,
    stage: Mutex<Stage>,
    /// The address of its ticket's lane, once it has one, to compare without the lock.
    lane: OnceLock<usize>,
    left_waiting: Condvar,
}

type Callback = Box<dyn FnOnce(Result<()>) + Send>;

enum Stage {
    Waiting(Vec<Callback>),
    Submitted(Ticket, Option<Instant>),
    Ended(Result<()>),
}

impl Stage {
    fn lane(&self) -> Option<usize> {
        match self {
            Self::Submitted(ticket, _) => Some(Arc::as_ptr(&ticket.lane).addr()),
            _ => None,
        }
    }
}

/// How far an event's work has come.
#[derive(Clone, Debug)]
pub enum Status {
    /// It is held back, behind a user event or another device's work.
    Queued,
    /// The device has it.
    Submitted,
    /// It has finished.
    Done,
    /// It failed, or never ran.
    Failed(Error),
}

/// The history of finished work, on the host's clock. The times never decrease.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Times {
    /// When it was put on its queue.
    pub queued: Instant,
    /// When it was handed to the device.
    pub submitted: Instant,
    /// When the device started it.
    pub started: Instant,
    /// When the device finished it.
    pub ended: Instant,
}

impl Event {
    fn new(queued: Option<Instant>, stage: Stage) -> Self {
        Self(Arc::new(Shared {
            queued,
            lane: stage.lane().map_or_else(OnceLock::new, OnceLock::from),
            stage: Mutex::new(stage),
            left_waiting: Condvar::new(),
        }))
    }

    pub(crate) fn submitted(ticket: Ticket, queued: Option<Instant>) -> Self {
        Self::new(queued, Stage::Submitted(ticket, queued))
    }

    /// Blocks until the work has ended.
    pub fn wait(&self) -> Result<()> {
        self.ticket()?.map_or(Ok(()), |ticket| ticket.fence.wait())
    }

    /// Blocks until the work is no longer held back. Gives nothing if it needed no device.
    pub(crate) fn ticket(&self) -> Result<Option<Ticket>> {
        let mut stage = self.0.stage.lock();
        loop {
            match &*stage {
                Stage::Waiting(_) => self.0.left_waiting.wait(&mut stage),
                Stage::Submitted(ticket, _) => return Ok(Some(ticket.clone())),
                Stage::Ended(result) => return result.clone().map(|()| None),
            }
        }
    }

    /// Whether work on `device` can be ordered after this without the host waiting for it.
    pub(crate) fn is_known_to(&self, device: u64) -> bool {
        match &*self.0.stage.lock() {
            Stage::Waiting(_) => false,
            Stage::Submitted(ticket, _) => {
                ticket.lane.device == device || ticket.fence.poll().is_some()
            }
            Stage::Ended(_) => true,
        }
    }

    /// Whether a device has been given the work. Unlike [`status`](Self::status), this does not ask
    /// the vendor's library.
    pub fn is_submitted(&self) -> bool {
        self.0.lane.get().is_some()
    }

    /// Whether one queue has given both to its device, so that the later cannot end first.
    pub fn is_in_line_with(&self, other: &Self) -> bool {
        self.is_submitted() && self.0.lane.get() == other.0.lane.get()
    }

    /// How far the work has come.
    pub fn status(&self) -> Status {
        let result = match &*self.0.stage.lock() {
            Stage::Waiting(_) => return Status::Queued,
            Stage::Submitted(ticket, _) => ticket.fence.poll(),
            Stage::Ended(result) => Some(result.clone()),
        };
        match result {
            None => Status::Submitted,
            Some(Ok(())) => Status::Done,
            Some(Err(error)) => Status::Failed(error),
        }
    }

    /// Whether the work has ended, well or badly.
    pub fn is_done(&self) -> bool {
        matches!(self.status(), Status::Done | Status::Failed(_))
    }

    /// When the work ran, if it has finished on a queue that takes timestamps.
    pub fn times(&self) -> Option<Times> {
        let Stage::Submitted(ticket, Some(submitted)) = &*self.0.stage.lock() else {
            return None;
        };
        ticket.fence.poll()?.ok()?;
        let [started, ended] = ticket.fence.times()?;
        // The device's clock is only roughly set by the host's, but its durations are exact.
        let early = submitted.saturating_duration_since(started);
        Some(Times {
            queued: self.0.queued?,
            submitted: *submitted,
            started: started + early,
            ended: ended.max(started) + early,
        })
    }

    /// Calls `callback` once the work has ended, on this thread or another.
    ///
    /// A queue's callbacks share one thread, so they should be brief.
    pub fn on_done(&self, callback: impl FnOnce(Result<()>) + Send + 'static) {
        let mut stage = self.0.stage.lock();
        if let Stage::Waiting(callbacks) = &mut *stage {
            return callbacks.push(Box::new(callback));
        }
        drop(stage);
        match self.ticket() {
            Ok(Some(ticket)) => ticket.on_done(callback),
            ended => callback(ended.map(drop)),
        }
    }

    /// Moves on from waiting. Later calls do nothing.
    fn resolve(&self, next: Stage) {
        let mut stage = self.0.stage.lock();
        let Stage::Waiting(callbacks) = &mut *stage else {
            return;
        };
        let callbacks = std::mem::take(callbacks);
        if let Some(lane) = next.lane() {
            self.0.lane.get_or_init(|| lane);
        }
        *stage = next;
        drop(stage);
        self.0.left_waiting.notify_all();
        for callback in callbacks {
            self.on_done(callback);
        }
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Event({:?})", self.status())
    }
}

/// An event that the host ends. If it is dropped first, it fails, so that no one waits for ever.
#[derive(Debug)]
pub struct UserEvent(Event);

impl UserEvent {
    /// Makes an event that has not ended.
    pub fn new() -> Self {
        Self::queued_at(None)
    }

    pub(crate) fn queued_at(time: Option<Instant>) -> Self {
        Self(Event::new(time, Stage::Waiting(Vec::new())))
    }

    /// The event, for wait lists.
    pub fn event(&self) -> Event {
        self.0.clone()
    }

    /// Ends the event. After an error, work that waits for it is cancelled. Only the first call counts.
    pub fn complete(&self, result: Result<()>) {
        self.0.resolve(Stage::Ended(result));
    }

    /// Lets the event end when the device's work does.
    pub(crate) fn hand_over(&self, ticket: Ticket, submitted: Option<Instant>) {
        self.0.resolve(Stage::Submitted(ticket, submitted));
    }
}

impl Default for UserEvent {
    fn default() -> Self {
        Self::new()
    }
}

impl Drop for UserEvent {
    fn drop(&mut self) {
        self.complete(Err(error!(
            Cancelled,
            "an event was dropped before it was completed"
        )));
    }
}
