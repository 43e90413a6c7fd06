//! One call into the library: other threads run meanwhile, Ctrl-C ends it, and its messages and
//! errors become Python's.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use kernbind::internal::cancel_when;
use kernbind::{Cancel, ErrorKind};
use log::{Level, LevelFilter, Log, Metadata, Record};
use pyo3::prelude::*;

/// How often a waiting call looks for signals. Each look takes the interpreter from other threads.
pub const SIGNAL_PERIOD: Duration = Duration::from_millis(50);

static USED_A_DEVICE: AtomicBool = AtomicBool::new(false);
static FORKED: AtomicBool = AtomicBool::new(false);
static MESSAGES: Mutex<Vec<String>> = Mutex::new(Vec::new());

thread_local! {
    static LAST_LOOK: Cell<Option<Instant>> = const { Cell::new(None) };
    /// What a signal handler raised during this thread's call.
    static INTERRUPTION: Cell<Option<PyErr>> = const { Cell::new(None) };
}

/// An exception of the class called `class` in `kernbind._errors`.
pub fn exception(py: Python<'_>, class: &str, message: impl ToString) -> PyErr {
    let errors = py.import("kernbind._errors");
    errors
        .and_then(|errors| errors.getattr(class)?.call1((message.to_string(),)))
        .map_or_else(|error| error, PyErr::from_value)
}

/// The library's error as Python's.
pub fn translate(py: Python<'_>, error: &kernbind::Error) -> PyErr {
    let class = match error.kind() {
        ErrorKind::Usage => "UsageError",
        ErrorKind::Kernel => "KernelError",
        ErrorKind::Binding => "BindingError",
        ErrorKind::File => "FileError",
        ErrorKind::Device => "DeviceError",
        ErrorKind::Check => "CheckError",
        _ => "Error",
    };
    exception(py, class, error)
}

/// Does `work`, which needs no device, without the interpreter.
pub fn on_host<T: Send>(
    py: Python<'_>,
    work: impl Send + FnOnce(&Cancel) -> kernbind::Result<T>,
) -> PyResult<T> {
    LAST_LOOK.set(None);
    let outcome =
        py.detach(|| panic::catch_unwind(AssertUnwindSafe(|| work(&cancel_when(is_interrupted)))));
    let interruption = INTERRUPTION.take();
    crate::dlpack::release_returned(py);
    pass_on_messages(py)?;
    match (interruption, outcome) {
        (Some(interruption), _) => Err(interruption),
        (None, Ok(result)) => result.map_err(|error| translate(py, &error)),
        (None, Err(panic)) => {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            let text = text
                .or(panic.downcast_ref::<&str>().copied())
                .unwrap_or_default();
            Err(exception(
                py,
                "Error",
                format!("kernbind has a bug; please report it: {text}"),
            ))
        }
    }
}

/// Does `work` without the interpreter.
pub fn on_device<T: Send>(
    py: Python<'_>,
    work: impl Send + FnOnce(&Cancel) -> kernbind::Result<T>,
) -> PyResult<T> {
    if FORKED.load(Ordering::Relaxed) {
        return Err(exception(
            py,
            "DeviceError",
            "this process was forked from one that had used a device, and drivers do not survive that; \
             start workers with the `spawn` or `forkserver` method",
        ));
    }
    USED_A_DEVICE.store(true, Ordering::Relaxed);
    on_host(py, work)
}

/// Called in the child of a fork, where a driver would wait for ever on threads that it no longer has.
#[pyfunction]
pub fn note_fork() {
    FORKED.store(USED_A_DEVICE.load(Ordering::Relaxed), Ordering::Relaxed);
}

/// Runs Python's signal handlers now and then, and says whether one has raised an exception.
pub fn is_interrupted() -> bool {
    let now = Instant::now();
    match LAST_LOOK.get() {
        Some(last) if now - last < SIGNAL_PERIOD => return false,
        Some(_) => LAST_LOOK.set(Some(now)),
        None => {
            LAST_LOOK.set(Some(now));
            return false;
        }
    }
    let Some(Err(interruption)) = Python::try_attach(|py| py.check_signals()) else {
        return false;
    };
    INTERRUPTION.set(Some(interruption));
    true
}

/// Keeps the library's messages, from whichever thread, until a call returns.
struct Collector;

impl Log for Collector {
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.level() <= Level::Info && metadata.target().starts_with("kernbind")
    }

    fn log(&self, record: &Record) {
        if self.enabled(record.metadata()) {
            let label = if record.level() == Level::Info {
                "note"
            } else {
                "warning"
            };
            let message = format!("kernbind {label}: {}", record.args());
            MESSAGES
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .push(message);
        }
    }

    fn flush(&self) {}
}

pub fn collect_messages() {
    if log::set_logger(&Collector).is_ok() {
        log::set_max_level(LevelFilter::Info);
    }
}

/// Notes tell of fallbacks, so they too go out as warnings, the lowest level that shows by default.
fn pass_on_messages(py: Python<'_>) -> PyResult<()> {
    let messages = std::mem::take(&mut *MESSAGES.lock().unwrap_or_else(PoisonError::into_inner));
    for message in messages {
        let logger = py
            .import("logging")?
            .call_method1("getLogger", ("kernbind",))?;
        logger.call_method1("warning", ("%s", message))?;
    }
    Ok(())
}
