//! Events: those of commands, and those that the host program sets.

use std::ffi::c_void;
use std::sync::OnceLock;

use kernbind_runtime::{self as runtime, ErrorKind, Status, UserEvent};
use opencl_sys::*;

use crate::answer::Answer;
use crate::context::Context;
use crate::error::{Error, Result, ensure, error, fail};
use crate::handle::{Kind, Shared};
use crate::in_order::Gates;
use crate::platform;
use crate::queue::Queue;
use crate::receive::Callback;

pub(crate) struct Event {
    context: Shared<Context>,
    origin: Origin,
    /// The events of the command's steps, in order: at least one.
    steps: Vec<runtime::Event>,
    pub gates: Gates,
}

enum Origin {
    Command(Shared<Queue>, cl_command_type),
    /// With the status that it was set to.
    User(UserEvent, OnceLock<cl_int>),
}

impl Kind for Event {
    const NOUN: &str = "event";

    fn invalid(message: String) -> Error {
        error!(CL_INVALID_EVENT, "{message}")
    }

    fn context(&self) -> Option<&Context> {
        Some(&self.context)
    }
}

impl Event {
    pub fn of_command(
        queue: &Shared<Queue>,
        kind: cl_command_type,
        steps: Vec<runtime::Event>,
        gates: Gates,
    ) -> Shared<Self> {
        Shared::new(Self {
            context: queue.context.clone(),
            origin: Origin::Command(queue.clone(), kind),
            steps,
            gates,
        })
    }

    /// The event of the last step.
    pub fn end(&self) -> &runtime::Event {
        &self.steps[self.steps.len() - 1]
    }

    /// The first error of a command that has ended.
    fn failure(&self) -> Option<runtime::Error> {
        self.steps.iter().find_map(|step| match step.status() {
            Status::Failed(cause) => Some(cause),
            _ => None,
        })
    }

    fn status(&self) -> cl_int {
        match (&self.origin, self.end().status()) {
            (Origin::User(_, status), _) => status.get().copied().unwrap_or(CL_SUBMITTED),
            (_, Status::Queued) => CL_QUEUED,
            (_, Status::Submitted) => CL_SUBMITTED,
            _ => self
                .failure()
                .map_or(CL_COMPLETE, |cause| Error::from(cause).code),
        }
    }
}

pub(crate) fn create(context: Shared<Context>) -> Result<Shared<Event>> {
    let user = UserEvent::new();
    Ok(Shared::new(Event {
        context,
        steps: vec![user.event()],
        gates: Gates::of(user.event()),
        origin: Origin::User(user, OnceLock::new()),
    }))
}

pub(crate) fn set_status(event: Shared<Event>, status: cl_int) -> Result<()> {
    let Origin::User(user, place) = &event.origin else {
        fail!(CL_INVALID_EVENT, "only a user event can be set");
    };
    ensure!(
        status <= CL_COMPLETE,
        CL_INVALID_VALUE,
        "a user event is set to CL_COMPLETE or a negative number, not {status}"
    );
    ensure!(
        place.set(status).is_ok(),
        CL_INVALID_OPERATION,
        "the user event is set already"
    );
    user.complete(if status == CL_COMPLETE {
        Ok(())
    } else {
        let message = format!("a user event was set to {status}");
        Err(runtime::Error::new(ErrorKind::Cancelled, message))
    });
    Ok(())
}

/// A callback for a status that the event has not reached is called at the end, when it is past.
pub(crate) fn on_status(
    event: Shared<Event>,
    wanted: cl_int,
    callback: Callback<unsafe extern "C" fn(cl_event, cl_int, *mut c_void)>,
) -> Result<()> {
    ensure!(
        matches!(wanted, CL_SUBMITTED | CL_RUNNING | CL_COMPLETE),
        CL_INVALID_VALUE,
        "a callback waits for CL_SUBMITTED, CL_RUNNING or CL_COMPLETE, not {wanted}"
    );
    let (end, is_due) = (event.end().clone(), event.status() <= wanted);
    let call = move || {
        let status = Some(event.status()).filter(|&status| status < 0);
        // SAFETY: the host program gave this function for these arguments.
        unsafe { (callback.function)(event.handle(), status.unwrap_or(wanted), callback.data()) };
    };
    if is_due {
        call();
    } else {
        end.on_done(move |_| call());
    }
    Ok(())
}

pub(crate) fn wait(events: Vec<Shared<Event>>) -> Result<()> {
    let Some(first) = events.first() else {
        fail!(CL_INVALID_VALUE, "there is no event to wait for");
    };
    events
        .iter()
        .try_for_each(|event| first.context.check_owns(event))?;
    // All of them must have ended, even if one has failed.
    let steps = events.iter().flat_map(|event| &event.steps);
    let outcome = steps
        .map(runtime::Event::wait)
        .fold(Ok(()), runtime::Result::and);
    // Their results may rest on an earlier command of their queues, whose event no one looks at.
    let earlier = events.iter().map(|event| match &event.origin {
        Origin::Command(queue, _) => queue.show_failure(),
        Origin::User(..) => Ok(()),
    });
    earlier
        .fold(outcome, runtime::Result::and)
        .map_err(|cause| {
            let error = error!(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, "{cause}");
            // This call's first argument does not lead to a context.
            first.context.notify(&format!("clWaitForEvents: {error}"));
            error
        })
}

pub(crate) fn info(event: Shared<Event>, question: cl_uint, answer: Answer) -> Result<()> {
    let (queue, kind) = match &event.origin {
        Origin::Command(queue, kind) => (queue.address(), *kind),
        Origin::User(..) => (0, CL_COMMAND_USER),
    };
    match question {
        CL_EVENT_COMMAND_QUEUE => answer.value::<usize>(queue),
        CL_EVENT_CONTEXT => answer.handle(&event.context),
        CL_EVENT_COMMAND_TYPE => answer.value::<cl_command_type>(kind),
        CL_EVENT_COMMAND_EXECUTION_STATUS => answer.value::<cl_int>(event.status()),
        CL_EVENT_REFERENCE_COUNT => answer.value::<cl_uint>(event.reference_count()),
        _ => answer.unknown(question),
    }
}

pub(crate) fn profiling_info(
    event: Shared<Event>,
    question: cl_uint,
    answer: Answer,
) -> Result<()> {
    let Some((first, last)) = event.steps[0].times().zip(event.end().times()) else {
        return Err(error!(
            CL_PROFILING_INFO_NOT_AVAILABLE,
            "only a finished command of a queue with CL_QUEUE_PROFILING_ENABLE has times"
        )
        .probing());
    };
    let time = match question {
        CL_PROFILING_COMMAND_QUEUED => first.queued,
        CL_PROFILING_COMMAND_SUBMIT => first.submitted,
        CL_PROFILING_COMMAND_START => first.started,
        CL_PROFILING_COMMAND_END => last.ended.max(first.ended),
        _ => return answer.unknown(question),
    };
    answer.value((time - platform::get()?.epoch).as_nanos() as cl_ulong)
}
