//! A card's primary context, which decoders and PyTorch use too, and the events in it.

use std::ffi::c_int;
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::api::{Api, Handle, NOT_READY, call, get};
use crate::Result;
use crate::driver::Fence;

/// Retained for good, since other libraries may be using it.
pub(super) struct Context {
    pub api: &'static Api,
    pub handle: Handle,
    /// Events to use again: those without timing, and those with.
    idle_events: [Mutex<Vec<Handle>>; 2],
}

/// Keeps a context current on this thread, and then puts back the one that was.
pub(super) struct Current {
    pushed: Option<&'static Api>,
    _not_send: std::marker::PhantomData<*const ()>,
}

impl Drop for Current {
    fn drop(&mut self) {
        if let Some(api) = self.pushed {
            // SAFETY: this undoes the push in `enter`.
            let _ = unsafe { get!(api, Handle::NULL, cuCtxPopCurrent_v2()) };
        }
    }
}

impl Context {
    pub fn retain(api: &'static Api, device: c_int) -> Result<Arc<Self>> {
        // SAFETY: the device exists.
        let handle = unsafe { get!(api, Handle::NULL, cuDevicePrimaryCtxRetain(device)) }?;
        Ok(Arc::new(Self {
            api,
            handle,
            idle_events: Default::default(),
        }))
    }

    pub fn enter(&self) -> Result<Current> {
        // SAFETY: the context is never released.
        let pushed = unsafe {
            if get!(self.api, Handle::NULL, cuCtxGetCurrent())? == self.handle {
                None
            } else {
                call!(self.api, cuCtxPushCurrent_v2(self.handle))?;
                Some(self.api)
            }
        };
        Ok(Current {
            pushed,
            _not_send: std::marker::PhantomData,
        })
    }

    /// Runs a destructor's calls. They fail only when the context is gone, and their objects with it.
    pub fn clean_up(&self, calls: impl FnOnce(&Api) -> c_int) {
        if let Ok(_current) = self.enter() {
            calls(self.api);
        }
    }

    /// Marks the present end of `stream`.
    ///
    /// # Safety
    /// The context must be current, and `stream` one of its streams.
    pub unsafe fn mark(self: &Arc<Self>, stream: Handle, timed: bool) -> Result<Mark> {
        const DISABLE_TIMING: u32 = 2;
        let idle = self.idle_events[usize::from(timed)].lock().pop();
        // SAFETY: as the caller promised.
        unsafe {
            let event = match idle {
                Some(event) => event,
                None => get!(
                    self.api,
                    Handle::NULL,
                    cuEventCreate(if timed { 0 } else { DISABLE_TIMING })
                )?,
            };
            let mark = Mark {
                context: self.clone(),
                event,
                timed,
                outcome: OnceLock::new(),
            };
            call!(self.api, cuEventRecord(event, stream))?;
            Ok(mark)
        }
    }
}

/// A recorded event.
pub(super) struct Mark {
    context: Arc<Context>,
    pub event: Handle,
    timed: bool,
    outcome: OnceLock<Result<()>>,
}

impl Mark {
    pub fn poll(&self) -> Option<Result<()>> {
        if let Some(outcome) = self.outcome.get() {
            return Some(outcome.clone());
        }
        let api = self.context.api;
        let outcome = match self.context.enter() {
            // SAFETY: the event is alive.
            Ok(_current) => match unsafe { (api.cuEventQuery)(self.event) } {
                NOT_READY => return None,
                status => api.check("cuEventQuery", status),
            },
            Err(error) => Err(error),
        };
        Some(self.outcome.get_or_init(|| outcome).clone())
    }

    /// CUDA's own wait either burns a core or needs slower events, by a flag that the context's
    /// other users also set. This one spins through short work, and naps through long work.
    pub fn wait(&self) -> Result<()> {
        const SPIN: Duration = Duration::from_millis(1);
        let start = Instant::now();
        loop {
            if let Some(outcome) = self.poll() {
                return outcome;
            }
            match start.elapsed() {
                waited if waited < SPIN => thread::yield_now(),
                waited => thread::sleep((waited / 128).min(SPIN)),
            }
        }
    }

    /// The device's time between two timed marks that have passed.
    fn since(&self, earlier: &Self) -> Option<Duration> {
        let _current = self.context.enter().ok()?;
        // SAFETY: both events are alive.
        let milliseconds = unsafe {
            get!(
                self.context.api,
                0.0,
                cuEventElapsedTime(earlier.event, self.event)
            )
        }
        .ok()?;
        Duration::try_from_secs_f64(f64::from(milliseconds) / 1e3).ok()
    }
}

impl Drop for Mark {
    fn drop(&mut self) {
        const MOST_KEPT: usize = 1024;
        // Waits that were queued on an event are not affected by recording it again.
        let mut idle = self.context.idle_events[usize::from(self.timed)].lock();
        if idle.len() < MOST_KEPT {
            return idle.push(self.event);
        }
        // SAFETY: no one else has the event.
        self.context
            .clean_up(|api| unsafe { (api.cuEventDestroy_v2)(self.event) });
    }
}

/// A moment known by both the device's clock and the host's.
pub(super) struct Epoch {
    pub mark: Mark,
    pub time: Instant,
}

/// The marks around one piece of work.
pub(super) struct Marks {
    pub start: Option<(Mark, Arc<Epoch>)>,
    pub end: Mark,
}

impl Fence for Marks {
    fn poll(&self) -> Option<Result<()>> {
        self.end.poll()
    }

    fn wait(&self) -> Result<()> {
        self.end.wait()
    }

    fn times(&self) -> Option<[Instant; 2]> {
        let (start, epoch) = self.start.as_ref()?;
        let started = epoch.time + start.since(&epoch.mark)?;
        Some([started, started + self.end.since(start)?])
    }
}
