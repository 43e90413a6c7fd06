//! A device: a driver, its description, and the core's books on it.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;

use crate::bank::Banks;
use crate::connectivity::Connectivity;
use crate::driver::{Driver, Stream, Work};
use crate::{Counters, DeviceInfo, Result};

/// Something that runs kernels. Handles to the same device are equal.
#[derive(Clone)]
pub struct Device(Arc<Shared>);

struct Shared {
    id: String,
    serial: u64,
    info: DeviceInfo,
    connectivity: Connectivity,
    counters: Mutex<Counters>,
    banks: Banks,
    /// Serves other devices' queues, when they need a buffer that lives here.
    side_stream: Mutex<Option<Box<dyn Stream>>>,
    driver: Arc<dyn Driver>,
}

impl Device {
    pub(crate) fn new(
        id: String,
        info: DeviceInfo,
        connectivity: Connectivity,
        driver: Arc<dyn Driver>,
    ) -> Self {
        static SERIAL: AtomicU64 = AtomicU64::new(0);
        Self(Arc::new(Shared {
            id,
            serial: SERIAL.fetch_add(1, Ordering::Relaxed),
            banks: Banks::new(&info),
            info,
            connectivity,
            counters: Mutex::default(),
            side_stream: Mutex::default(),
            driver,
        }))
    }

    /// The name that [`select`](Self::select) knows it by, such as `cuda:0`.
    pub fn id(&self) -> &str {
        &self.0.id
    }

    /// What it is and what it can do.
    pub fn info(&self) -> &DeviceInfo {
        &self.0.info
    }

    /// What all its queues have done in this process.
    pub fn counters(&self) -> Counters {
        *self.0.counters.lock()
    }

    pub(crate) fn count(&self, more: Counters) {
        let mut counters = self.0.counters.lock();
        *counters = *counters + more;
    }

    /// A number that no other device in this process has.
    pub(crate) fn serial(&self) -> u64 {
        self.0.serial
    }

    pub(crate) fn driver(&self) -> &Arc<dyn Driver> {
        &self.0.driver
    }

    pub(crate) fn banks(&self) -> &Banks {
        &self.0.banks
    }

    pub(crate) fn connectivity(&self) -> &Connectivity {
        &self.0.connectivity
    }

    /// Does `work` outside every queue, and waits for it.
    ///
    /// # Safety
    /// As for [`Stream::submit`].
    pub(crate) unsafe fn run_aside(&self, work: Work<'_>) -> Result<()> {
        let mut slot = self.0.side_stream.lock();
        let stream = match &mut *slot {
            Some(stream) => stream,
            None => slot.insert(self.driver().stream(false)?),
        };
        // SAFETY: passed on to the caller.
        unsafe { stream.submit(work, &[]) }?.wait()
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Device {}

/// Shows the id and the name, as in `cuda:0 (NVIDIA H100)`.
impl fmt::Display for Device {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} ({})", self.id(), self.info().name)
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}
