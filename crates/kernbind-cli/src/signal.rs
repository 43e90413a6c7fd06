//! Setting what a Unix signal does.

use std::io::{self, PipeWriter, Read};
use std::os::fd::AsRawFd;
use std::sync::OnceLock;

use libc::c_int;

/// Takes signals from a handler to a thread, which unlike a handler may allocate and wait for locks.
pub struct Relay(OnceLock<PipeWriter>);

impl Relay {
    pub const fn new() -> Self {
        Self(OnceLock::new())
    }

    pub fn start(&self, mut attend: impl FnMut(c_int) + Send + 'static) -> io::Result<()> {
        let (mut reader, writer) = io::pipe()?;
        std::thread::Builder::new().spawn(move || {
            let mut signal = [0];
            while reader.read_exact(&mut signal).is_ok() {
                attend(signal[0].into());
            }
        })?;
        self.0.get_or_init(|| writer);
        Ok(())
    }

    /// This is safe in a signal handler.
    pub fn send(&self, signal: c_int) {
        if let Some(pipe) = self.0.get() {
            // SAFETY: the pipe is open, and the byte lives through the call.
            unsafe { libc::write(pipe.as_raw_fd(), [signal as u8].as_ptr().cast(), 1) };
        }
    }
}

/// Has `handler` called for `signal`, on the spare stack if the thread has one.
///
/// # Safety
/// `handler` must be fit to run between any two instructions of any thread.
pub unsafe fn handle(signal: c_int, handler: extern "C" fn(c_int)) {
    // SAFETY: a zeroed `sigaction` is valid, and the handler has the type that these flags ask for.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = handler as usize;
        action.sa_flags = libc::SA_ONSTACK | libc::SA_RESTART;
        libc::sigaction(signal, &action, std::ptr::null_mut());
    }
}

pub fn is_ignored(signal: c_int) -> bool {
    // SAFETY: a zeroed `sigaction` is valid, and the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}

/// Ends the process as `signal` would have, so that a shell's loop ends too.
pub fn die_of(signal: c_int) -> ! {
    // SAFETY: none of these calls takes a pointer.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
        // A container's first process survives that.
        libc::_exit(128 + signal)
    }
}
