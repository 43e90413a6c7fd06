//! Command queues, and the path that every `clEnqueue…` call takes.

use std::ffi::c_void;
use std::ptr;

use kernbind_runtime::{self as runtime, Command};
use opencl_sys::*;
use parking_lot::Mutex;

use crate::answer::Answer;
use crate::boundary;
use crate::context::Context;
use crate::device::{self, Device};
use crate::error::{Error, Result, ensure, error, fail};
use crate::event::Event;
use crate::handle::{Kind, Shared};
use crate::in_order::{Dependencies, Gates, InOrderQueues};
use crate::memory::Memory;
use crate::receive::{self, Receive};

pub(crate) struct Queue {
    pub context: Shared<Context>,
    pub device: Shared<Device>,
    properties: cl_command_queue_properties,
    queues: Mutex<InOrderQueues>,
    /// A failure that `clWaitForEvents` has returned, which `clFinish` is to return once more.
    seen: Mutex<Option<runtime::Error>>,
}

impl Kind for Queue {
    const NOUN: &str = "queue";

    fn invalid(message: String) -> Error {
        error!(CL_INVALID_COMMAND_QUEUE, "{message}")
    }

    fn context(&self) -> Option<&Context> {
        Some(&self.context)
    }
}

/// The last three arguments of an enqueue call, and whether it waits for its command.
pub(crate) struct Order {
    after: Vec<Shared<Event>>,
    /// Null, or the place for the command's event.
    event: *mut cl_event,
    is_blocking: bool,
}

impl Order {
    fn after(after: Vec<Shared<Event>>) -> Self {
        Self {
            after,
            event: ptr::null_mut(),
            is_blocking: false,
        }
    }

    /// Whether the host program will get the command's event.
    pub fn is_watched(&self) -> bool {
        !self.event.is_null()
    }

    pub fn blocking(self, is_blocking: bool) -> Self {
        Self {
            is_blocking,
            ..self
        }
    }
}

impl Receive<(cl_uint, *const cl_event, *mut cl_event)> for Order {
    unsafe fn receive(
        (count, list, event): (cl_uint, *const cl_event, *mut cl_event),
    ) -> Result<Self> {
        // SAFETY: passed on to the caller.
        let after = unsafe { Receive::receive((count, list)) }
            .map_err(|cause| error!(CL_INVALID_EVENT_WAIT_LIST, "{}", cause.message))?;
        Ok(Self {
            event,
            ..Self::after(after)
        })
    }
}

/// The runtime's commands that make up one of OpenCL's.
pub(crate) struct Steps<'a> {
    queue: &'a runtime::Queue,
    after: &'a [runtime::Event],
    pub gates: &'a Gates,
    is_blocking: bool,
    events: Vec<runtime::Event>,
}

impl Steps<'_> {
    /// Submits a `command` that uses `buffers`. Each step has the whole wait list, so that a failed
    /// event cancels them all.
    ///
    /// # Safety
    /// As for [`runtime::Queue::submit`].
    pub unsafe fn submit(
        &mut self,
        command: Command,
        buffers: &[&Memory],
    ) -> Result<runtime::Event> {
        // SAFETY: passed on to the caller.
        let event = unsafe {
            match self.is_blocking {
                true => self.queue.submit_awaited(command, self.after),
                false => self.queue.submit(command, self.after),
            }
        }?;
        buffers.iter().for_each(|buffer| buffer.note_use(&event));
        self.events.push(event.clone());
        Ok(event)
    }
}

impl Shared<Queue> {
    /// Enqueues a command of this `kind`, which is whatever `describe` submits.
    pub fn enqueue(
        &self,
        kind: cl_command_type,
        order: Order,
        describe: impl FnOnce(&mut Steps<'_>) -> Result<()>,
    ) -> Result<()> {
        let mut needs = Dependencies::default();
        for event in &order.after {
            self.context.check_owns(event)?;
            needs.add(event.end(), &event.gates);
        }
        let mut queues = self.queues.lock();
        if matches!(kind, CL_COMMAND_MARKER | CL_COMMAND_BARRIER) && order.after.is_empty() {
            queues.follow_all(&mut needs)?;
        }
        let mut steps = Steps {
            queue: queues.choose(&mut needs)?,
            after: &needs.events,
            gates: &needs.gates,
            is_blocking: order.is_blocking,
            events: Vec::new(),
        };
        describe(&mut steps)?;
        if steps.events.is_empty() {
            steps.events.push(steps.queue.wait_for(steps.after)?);
        }
        let events = steps.events;
        if kind == CL_COMMAND_BARRIER {
            queues.raise_barrier(&events[0], &needs.gates);
        }
        drop(queues);

        if order.is_blocking {
            let own = events.iter().try_for_each(runtime::Event::wait);
            self.take_failure().and(own)?;
        } else {
            events.iter().for_each(|event| self.watch(event));
        }
        // SAFETY: it is null or a place for the event, as `receive` was promised.
        if let Some(place) = unsafe { order.event.as_mut() } {
            *place = Event::of_command(self, kind, events, needs.gates).hand_out();
        }
        Ok(())
    }

    /// Fails, once, if a command has failed after its own call had returned.
    fn take_failure(&self) -> runtime::Result<()> {
        self.queues
            .lock()
            .iter()
            .map(runtime::Queue::check)
            .fold(Ok(()), runtime::Result::and)
    }

    /// The same for a wait on one of its events.
    pub fn show_failure(&self) -> runtime::Result<()> {
        self.take_failure()
            .inspect_err(|cause| *self.seen.lock() = Some(cause.clone()))
    }

    /// Makes sure that the host program hears if a command that was held back fails to start.
    fn watch(&self, event: &runtime::Event) {
        if event.is_submitted() {
            return;
        }
        let context = self.context.downgrade();
        event.on_done(move |outcome| {
            if let Err(cause) = outcome {
                boundary::report(
                    context.upgrade().as_deref(),
                    "a queued command",
                    &cause.into(),
                );
            }
        });
    }
}

pub(crate) fn create(
    context: Shared<Context>,
    device: Shared<Device>,
    properties: cl_command_queue_properties,
) -> Result<Shared<Queue>> {
    device::position(&device, &context.devices, "context")?;
    ensure!(
        properties & !device::QUEUE_PROPERTIES == 0,
        CL_INVALID_VALUE,
        "{properties:#x} is not a set of queue properties"
    );
    let queues = InOrderQueues::new(
        &device.runtime,
        properties & CL_QUEUE_PROFILING_ENABLE != 0,
        properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0,
    )?;
    Ok(Shared::new(Queue {
        context,
        device,
        properties,
        queues: Mutex::new(queues),
        seen: Mutex::default(),
    }))
}

pub(crate) unsafe fn create_with_list(
    context: Shared<Context>,
    device: Shared<Device>,
    list: *const cl_queue_properties,
) -> Result<Shared<Queue>> {
    let mut properties = 0;
    // SAFETY: passed on to the caller.
    for [key, value] in unsafe { receive::properties(list) } {
        match cl_uint::try_from(key) {
            Ok(CL_QUEUE_PROPERTIES) if value & CL_QUEUE_ON_DEVICE != 0 => {
                fail!(
                    CL_INVALID_QUEUE_PROPERTIES,
                    "a board has no queues on the device"
                )
            }
            Ok(CL_QUEUE_PROPERTIES) => properties = value,
            _ => fail!(CL_INVALID_VALUE, "a queue has no property {key:#x}"),
        }
    }
    create(context, device, properties)
}

pub(crate) fn info(queue: Shared<Queue>, question: cl_uint, answer: Answer) -> Result<()> {
    match question {
        CL_QUEUE_CONTEXT => answer.handle(&queue.context),
        CL_QUEUE_DEVICE => answer.handle(&queue.device),
        CL_QUEUE_REFERENCE_COUNT => answer.value::<cl_uint>(queue.reference_count()),
        CL_QUEUE_PROPERTIES => answer.value::<cl_bitfield>(queue.properties),
        _ => answer.unknown(question),
    }
}

pub(crate) fn flush(queue: Shared<Queue>) -> Result<()> {
    Ok(queue
        .queues
        .lock()
        .iter()
        .try_for_each(runtime::Queue::flush)?)
}

/// Also returns, once, the error of a command that failed after its own call had returned.
pub(crate) fn finish(queue: Shared<Queue>) -> Result<()> {
    let queues: Vec<_> = queue.queues.lock().iter().cloned().collect();
    let outcome = queues
        .iter()
        .map(runtime::Queue::finish)
        .fold(Ok(()), runtime::Result::and);
    let seen = queue.seen.lock().take();
    Ok(outcome.and(seen.map_or(Ok(()), Err))?)
}

pub(crate) fn marker(queue: Shared<Queue>, order: Order) -> Result<()> {
    queue.enqueue(CL_COMMAND_MARKER, order, |_| Ok(()))
}

pub(crate) fn barrier(queue: Shared<Queue>, order: Order) -> Result<()> {
    queue.enqueue(CL_COMMAND_BARRIER, order, |_| Ok(()))
}

pub(crate) unsafe fn old_marker(queue: Shared<Queue>, event: *mut *mut c_void) -> Result<()> {
    ensure!(
        !event.is_null(),
        CL_INVALID_VALUE,
        "there is no place for the event"
    );
    let order = Order::after(Vec::new());
    marker(queue, Order { event, ..order })
}

pub(crate) fn old_barrier(queue: Shared<Queue>) -> Result<()> {
    barrier(queue, Order::after(Vec::new()))
}

pub(crate) fn old_wait(queue: Shared<Queue>, events: Vec<Shared<Event>>) -> Result<()> {
    ensure!(
        !events.is_empty(),
        CL_INVALID_VALUE,
        "there is no event to wait for"
    );
    barrier(queue, Order::after(events))
}
