//! Says what happened when the process cannot go on. On a CPU device, kernels run inside it.

/// Turns a panic, or a fault such as a kernel's stray access, into a message and exit code 1.
pub fn explain_crashes() {
    std::panic::set_hook(Box::new(|panic| {
        crate::console::say(&format!(
            "error: kernbind has a bug; please report it with the command that you ran.\n{panic}"
        ));
        system::end_after_panic();
    }));
    system::install();
}

const STRAY_ACCESS: &str = "error: the process crashed, most likely because a kernel went past the end of its data.\n\
    No output was changed. `kernbind dispatch` has no bounds guards; `kernbind show` names any that a run lacks.\n";

#[cfg(windows)]
mod system {
    use kernbind::internal::{abandon_outputs, blame_for_crash};
    use windows_sys::Win32::System::Diagnostics::Debug::{
        AddVectoredExceptionHandler, EXCEPTION_CONTINUE_SEARCH, EXCEPTION_POINTERS,
        SetUnhandledExceptionFilter,
    };

    use crate::windows::exit_after;

    pub fn install() {
        // SAFETY: the handler may run at any time.
        unsafe { AddVectoredExceptionHandler(0, Some(claim)) };
    }

    /// Sees every exception first. A compiler may have set a filter of its own, which would blame itself.
    extern "system" fn claim(_: *mut EXCEPTION_POINTERS) -> i32 {
        // SAFETY: the filter never returns to the code that failed.
        unsafe { SetUnhandledExceptionFilter(Some(end)) };
        EXCEPTION_CONTINUE_SEARCH
    }

    pub fn end_after_panic() {
        exit_after(1, abandon_outputs);
    }

    extern "system" fn end(_: *const EXCEPTION_POINTERS) -> i32 {
        exit_after(1, || {
            abandon_outputs();
            let blamed = blame_for_crash(false).map(|cause| format!("error: {cause}"));
            crate::console::say(blamed.as_deref().unwrap_or(super::STRAY_ACCESS.trim_end()));
        })
    }
}

#[cfg(unix)]
mod system {
    use std::sync::atomic::{AtomicBool, Ordering};

    use kernbind::internal::{abandon_outputs, blame_for_crash};
    use libc::{SIGABRT, SIGBUS, SIGILL, SIGSEGV, SIGTRAP, SIGXFSZ, c_int};

    use super::STRAY_ACCESS;
    use crate::signal::{self, Relay};

    const OTHERWISE: &str = "If neither is the cause, a private array may be too large for the stack, or a driver failed: see any line above, and whether a disk is full.\n";
    const NO_MEMORY: &str = "error: the process crashed, most likely because it ran into its limit on memory (`ulimit -v`).\n\
        No output was changed. Drivers and codecs reserve far more than they use, so raise it.\n";

    /// Stands for a panic, which has said its piece.
    const PANIC: c_int = 0;
    /// How long tidying up may take. It never ends if the crash left a lock held.
    const SECONDS: u32 = 5;

    static RELAY: Relay = Relay::new();

    pub fn install() {
        // Without the thread there is still the plain message.
        let _ = RELAY.start(tidy_up);
        // SAFETY: these handlers only touch atomics, and make calls that are allowed in one.
        unsafe {
            // The allocator aborts when it finds that its heap was overwritten.
            for fault in [SIGSEGV, SIGBUS, SIGILL, SIGTRAP, SIGABRT] {
                signal::handle(fault, end);
            }
            signal::handle(SIGXFSZ, let_the_write_fail);
        }
    }

    /// Ignoring the signal would do too, but programs that we start would inherit that.
    extern "C" fn let_the_write_fail(_: c_int) {}

    pub fn end_after_panic() {
        end(PANIC);
    }

    /// Holds the thread that crashed while [`tidy_up`] works.
    extern "C" fn end(signal: c_int) {
        static CRASHED: AtomicBool = AtomicBool::new(false);
        let is_first = !CRASHED.swap(true, Ordering::Relaxed);
        if is_first {
            RELAY.send(signal);
        }
        for _ in 0..if is_first { SECONDS } else { 2 * SECONDS } {
            // SAFETY: `sleep` is allowed in a signal handler.
            unsafe { libc::sleep(1) };
        }
        leave(if signal == PANIC {
            &[]
        } else {
            &[STRAY_ACCESS]
        });
    }

    fn tidy_up(signal: c_int) {
        abandon_outputs();
        // A library that is cut short faults with `SIGBUS` when it is used.
        let may_be_driver = matches!(signal, SIGABRT | SIGBUS);
        match blame_for_crash(may_be_driver) {
            _ if signal == PANIC => leave(&[]),
            Some(cause) => leave(&["error: ", &cause, "\n"]),
            None if is_short_of_memory() => leave(&[NO_MEMORY]),
            None if may_be_driver => leave(&[STRAY_ACCESS, OTHERWISE]),
            None => leave(&[STRAY_ACCESS]),
        }
    }

    /// Whether the address space has a limit, and it is so near that a large allocation would fail.
    fn is_short_of_memory() -> bool {
        const LARGE: usize = 256 << 20;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANON;
        // SAFETY: this only reserves addresses, in a process that is ending.
        unsafe {
            libc::mmap(std::ptr::null_mut(), LARGE, libc::PROT_NONE, flags, -1, 0)
                == libc::MAP_FAILED
        }
    }

    /// Writes `message` with no lock taken, and ends the process with no exit handler run.
    fn leave(message: &[&str]) -> ! {
        // SAFETY: both calls are allowed in a signal handler, and each text has the length given.
        unsafe {
            for text in message {
                libc::write(libc::STDERR_FILENO, text.as_ptr().cast(), text.len());
            }
            libc::_exit(1)
        }
    }
}
