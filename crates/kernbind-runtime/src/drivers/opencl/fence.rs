//! The end of work on an OpenCL command queue.
//!
//! An event and a flush cost NVIDIA's library as much as the launch that they belong to. So launches
//! that no one watches get neither. A run of them shares one open [`End`], which the queue's next
//! event closes, or a marker if someone asks after them sooner.

use std::ptr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use opencl_sys::*;
use parking_lot::Mutex;

use super::api::{self, Handle, Owned, call, query, raw};
use crate::Result;
use crate::driver::Fence;

/// The first and last events of one piece of work.
pub(super) struct Events {
    pub first: Owned,
    pub later: Option<Owned>,
    /// The host's time when the first was enqueued, if the queue takes timestamps.
    pub queued: Option<Instant>,
}

impl Events {
    pub fn last(&self) -> Handle {
        self.later.as_ref().unwrap_or(&self.first).handle
    }

    /// Marks the end of all that `queue` has been given.
    fn marker(queue: Handle) -> Result<Self> {
        let mut event = ptr::null_mut();
        // SAFETY: the queue is alive, and the event is a new reference.
        unsafe {
            call!(
                queue,
                clEnqueueMarkerWithWaitList(0, ptr::null(), &mut event)
            )?;
            let first = Owned::new(event, (*queue.table()).clReleaseEvent);
            call!(queue, clFlush())?;
            Ok(Self {
                first,
                later: None,
                queued: None,
            })
        }
    }
}

pub(super) struct End(Mutex<Stage>);

enum Stage {
    /// Nothing on this queue marks it yet, so later work may still join.
    Open(Arc<Owned>),
    Marked(Arc<Events>),
    Passed,
}

impl End {
    pub fn open(queue: Arc<Owned>) -> Self {
        Self(Mutex::new(Stage::Open(queue)))
    }

    pub fn marked(events: Arc<Events>) -> Self {
        Self(Mutex::new(Stage::Marked(events)))
    }

    pub fn is_open(&self) -> bool {
        matches!(*self.0.lock(), Stage::Open(_))
    }

    /// Lets the `events` of later work stand for it, unless earlier ones do.
    pub fn close(&self, events: &Arc<Events>) {
        let mut stage = self.0.lock();
        if let Stage::Open(_) = *stage {
            *stage = Stage::Marked(events.clone());
        }
    }

    /// Notes that its queue has been seen empty.
    pub fn pass(&self) {
        let mut stage = self.0.lock();
        if let Stage::Open(_) = *stage {
            *stage = Stage::Passed;
        }
    }

    /// What to wait for, unless it is known to have passed.
    pub fn events(&self) -> Result<Option<Arc<Events>>> {
        let mut stage = self.0.lock();
        let events = match &*stage {
            Stage::Open(queue) => Arc::new(Events::marker(queue.handle)?),
            Stage::Marked(events) => return Ok(Some(events.clone())),
            Stage::Passed => return Ok(None),
        };
        *stage = Stage::Marked(events.clone());
        Ok(Some(events))
    }
}

impl Fence for End {
    fn poll(&self) -> Option<Result<()>> {
        let events = match self.events() {
            Ok(Some(events)) => events,
            ended => return Some(ended.map(drop)),
        };
        let event = events.last();
        match query!(event, clGetEventInfo(CL_EVENT_COMMAND_EXECUTION_STATUS)).value::<cl_int>() {
            Ok(CL_COMPLETE) => Some(Ok(())),
            Ok(1..) => None,
            Ok(status) => Some(Err(api::fault(&format!("status {status}")))),
            Err(error) => Some(Err(error)),
        }
    }

    fn wait(&self) -> Result<()> {
        let Some(events) = self.events()? else {
            return Ok(());
        };
        let event = events.last();
        // SAFETY: the event is alive.
        let status = unsafe { raw!(event, clWaitForEvents(1, &event.0)) }?;
        api::check("clWaitForEvents", status)
    }

    fn times(&self) -> Option<[Instant; 2]> {
        let events = self.events().ok()??;
        let time = |event: Handle, name| {
            query!(event, clGetEventProfilingInfo(name))
                .value::<u64>()
                .ok()
        };
        let (host, device) = (
            events.queued?,
            time(events.first.handle, CL_PROFILING_COMMAND_QUEUED)?,
        );
        let on_host = |time: u64| host + Duration::from_nanos(time.saturating_sub(device));
        Some([
            on_host(time(events.first.handle, CL_PROFILING_COMMAND_START)?),
            on_host(time(events.last(), CL_PROFILING_COMMAND_END)?),
        ])
    }
}
