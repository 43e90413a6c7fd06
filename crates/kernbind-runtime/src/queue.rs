//! Queues: work in order, on one device.
//!
//! A command normally goes straight to the driver on the caller's thread. One that waits for
//! something the driver cannot see, such as a user event or another device, is held back on the
//! queue's own thread, and so is everything behind it.

use std::fmt;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;

use crate::claim::Claims;
use crate::driver::Stream;
use crate::error::{error, fail};
use crate::event::{Lane, Ticket};
use crate::execute::Execution;
use crate::worker::Worker;
use crate::{
    Argument, Buffer, Command, Counters, Device, Error, ErrorKind, Event, Kernel, Launch,
    Recording, Result, UserEvent, on_host, placement,
};

/// How a queue behaves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct QueueOptions {
    /// Take timestamps, for [`Event::times`].
    pub timestamps: bool,
    /// Never let [`Queue::submit`] wait for a device, as it otherwise does to fetch a buffer from
    /// another one. Such a command is held back instead, so other queues must wait for its event.
    pub never_block: bool,
}

/// Runs commands on one device, in order and asynchronously.
///
/// Commands on different queues that use the same buffer run in the order in which they were
/// submitted, unless both only read it. A command that is held back by its wait list takes its place
/// in that order when it is let go.
#[derive(Clone)]
pub struct Queue(Arc<Shared>);

struct Shared {
    stream: Box<dyn Stream>,
    lane: Arc<Lane>,
    /// Locked while submitting, unless commands are held back: then only the gatekeeper submits.
    backlog: Mutex<Backlog>,
    gatekeeper: Worker,
    counters: Mutex<Counters>,
    options: QueueOptions,
    device: Device,
}

#[derive(Default)]
struct Backlog {
    held_back: usize,
    /// The first failure among commands that were held back, until `finish` reports it.
    failure: Option<Error>,
}

impl Device {
    /// Makes a queue.
    pub fn queue(&self) -> Result<Queue> {
        self.queue_with(QueueOptions::default())
    }

    /// Makes a queue with options.
    pub fn queue_with(&self, options: QueueOptions) -> Result<Queue> {
        Ok(Queue(Arc::new(Shared {
            stream: self.driver().stream(options.timestamps)?,
            lane: Arc::new(Lane {
                device: self.serial(),
                watcher: Worker::new("kernbind-watch"),
            }),
            backlog: Mutex::default(),
            gatekeeper: Worker::new("kernbind-gate"),
            counters: Mutex::default(),
            options,
            device: self.clone(),
        })))
    }
}

impl Queue {
    /// The device that it feeds.
    pub fn device(&self) -> &Device {
        &self.0.device
    }

    /// What has been submitted to it so far.
    pub fn counters(&self) -> Counters {
        *self.0.counters.lock()
    }

    /// Queues a kernel.
    ///
    /// # Safety
    /// The kernel must stay inside its buffers, write only to those that count as written, and not
    /// cast a pointer into borrowed memory to a type aligned to more than 16 bytes. On a CPU device
    /// a kernel that breaks these rules corrupts this process. On a GPU it corrupts other buffers,
    /// or ends in [`ErrorKind::Fault`].
    pub unsafe fn launch(&self, launch: &Launch) -> Result<Event> {
        // SAFETY: passed on to the caller.
        unsafe { self.submit(Command::Launch(launch.clone()), &[]) }
    }

    /// Queues recorded launches.
    ///
    /// # Safety
    /// As for [`launch`](Self::launch).
    pub unsafe fn replay(&self, recording: &Recording) -> Result<Event> {
        // SAFETY: passed on to the caller.
        unsafe { self.submit(Command::Replay(recording.clone()), &[]) }
    }

    /// An event that ends when everything queued so far has.
    pub fn marker(&self) -> Result<Event> {
        self.wait_for(&[])
    }

    /// Makes later work wait until `events`, from any queue or device, have ended.
    pub fn wait_for(&self, events: &[Event]) -> Result<Event> {
        // SAFETY: a marker has no pointer and no kernel.
        unsafe { self.submit(Command::Marker, events) }
    }

    /// Blocks until everything queued so far has ended, and reports any failure not yet reported.
    pub fn finish(&self) -> Result<()> {
        let is_all_submitted = self.0.backlog.lock().held_back == 0;
        match is_all_submitted.then(|| self.stream().drain()).flatten() {
            Some(outcome) => outcome?,
            None => self.marker()?.wait()?,
        }
        self.check()
    }

    /// Makes sure that the [unwatched](Launch::unwatched) launches queued so far will start.
    pub fn flush(&self) -> Result<()> {
        if self.0.backlog.lock().held_back > 0 {
            return self.marker().map(drop);
        }
        self.stream().flush()
    }

    /// Reports, once, a failure of earlier work whose own event the caller may not have looked at.
    pub fn check(&self) -> Result<()> {
        let held_back = self.0.backlog.lock().failure.take();
        held_back
            .or(self.stream().take_failure())
            .map_or(Ok(()), Err)
    }

    /// Queues any command, to run after `events`. If one of those fails, the command is cancelled.
    ///
    /// When this returns an error, the command has had no effect on any buffer's contents.
    ///
    /// # Safety
    /// A host pointer must be valid for its side of the region, and left alone, until the event has
    /// ended. For kernels, see [`launch`](Self::launch).
    pub unsafe fn submit(&self, command: Command, events: &[Event]) -> Result<Event> {
        // SAFETY: passed on to the caller.
        unsafe { self.take(command, events, false) }
    }

    /// As [`submit`](Self::submit), for a caller that will at once wait for the event. A transfer
    /// that can start now may then be done within this call, where that is faster.
    ///
    /// # Safety
    /// The same.
    pub unsafe fn submit_awaited(&self, command: Command, events: &[Event]) -> Result<Event> {
        // SAFETY: passed on to the caller.
        unsafe { self.take(command, events, true) }
    }

    unsafe fn take(&self, command: Command, events: &[Event], is_awaited: bool) -> Result<Event> {
        let device = self.device();
        let command = command.checked(device)?;
        let queued = self.timestamp();
        let mut backlog = self.0.backlog.lock();
        let can_start = backlog.held_back == 0
            && events
                .iter()
                .all(|event| event.is_known_to(device.serial()))
            && !(self.0.options.never_block && on_host::may_block(&command, device));
        if can_start && let Ok(mut execution) = self.execution_after(events) {
            execution.is_awaited = is_awaited;
            // SAFETY: passed on to the caller.
            return Ok(Event::submitted(
                unsafe { execution.run(&command) }?,
                queued,
            ));
        }

        if let Command::Launch(launch) = &command {
            placement::check_reach(launch.kernel(), &launch.claims().lock())?;
        }
        backlog.held_back += 1;
        drop(backlog);
        let (queue, events, promise) =
            (self.clone(), events.to_vec(), UserEvent::queued_at(queued));
        let event = promise.event();
        self.0.gatekeeper.run(move || {
            let outcome = queue.execution_after(&events).and_then(|mut execution| {
                let submitted = queue.timestamp();
                // SAFETY: whoever submitted the command promised this, until its event ends.
                Ok((unsafe { execution.run(&command) }?, submitted))
            });
            drop(command);
            queue.let_go(&promise, outcome);
        });
        Ok(event)
    }

    fn let_go(&self, promise: &UserEvent, outcome: Result<(Ticket, Option<Instant>)>) {
        let mut backlog = self.0.backlog.lock();
        backlog.held_back -= 1;
        if let Err(error) = &outcome
            && error.kind() != ErrorKind::Cancelled
        {
            backlog.failure.get_or_insert_with(|| error.clone());
        }
        drop(backlog);
        match outcome {
            Ok((ticket, submitted)) => promise.hand_over(ticket, submitted),
            Err(error) => promise.complete(Err(error)),
        }
    }

    /// Waits for those of `events` that the driver cannot wait for.
    fn execution_after(&self, events: &[Event]) -> Result<Execution<'_>> {
        let mut execution = Execution::new(self);
        for event in events {
            let outcome = event.ticket().and_then(|ticket| match ticket {
                Some(ticket) if ticket.lane.device != self.device().serial() => ticket.fence.wait(),
                Some(ticket) => ticket.fence.poll().unwrap_or_else(|| {
                    execution.follow(&ticket);
                    Ok(())
                }),
                None => Ok(()),
            });
            outcome
                .map_err(|cause| error!(Cancelled, "an event in the wait list failed: {cause}"))?;
        }
        Ok(execution)
    }

    /// Takes a turn at the stream on this thread, once nothing is held back.
    pub(crate) fn in_turn<T>(
        &self,
        act: impl FnOnce(&mut Execution<'_>) -> Result<T>,
    ) -> Result<T> {
        loop {
            let backlog = self.0.backlog.lock();
            if backlog.held_back == 0 {
                return act(&mut Execution::new(self));
            }
            drop(backlog);
            self.marker()?.ticket()?;
        }
    }

    fn timestamp(&self) -> Option<Instant> {
        self.0.options.timestamps.then(Instant::now)
    }

    pub(crate) fn stream(&self) -> &dyn Stream {
        &*self.0.stream
    }

    pub(crate) fn lane(&self) -> &Arc<Lane> {
        &self.0.lane
    }

    pub(crate) fn count(&self, more: Counters) {
        let mut counters = self.0.counters.lock();
        *counters = *counters + more;
        self.device().count(more);
    }
}

impl fmt::Debug for Queue {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Queue(on {})", self.device().id())
    }
}

impl Kernel {
    /// Places `buffer` now, in a bank that the parameter at `index` reaches. It may still move later.
    pub fn place(&self, index: usize, buffer: &Buffer) -> Result<()> {
        self.check_argument(index, &Argument::Global(buffer.clone()))?;
        if buffer.is_empty() {
            fail!(OutOfBounds, "an empty buffer has no place");
        }
        let mut claims = Claims::default();
        claims.add(buffer, false).parameters.push(index);
        self.device()
            .queue()?
            .in_turn(|execution| execution.settle(Some(self), &mut claims.lock()).map(drop))
    }
}
