//! Passes the signals that ask us to stop on to the program.

use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ExitStatus};
use std::sync::atomic::{AtomicI32, Ordering};

static CHILD: AtomicI32 = AtomicI32::new(0);
/// A signal that the child has yet to get.
static PENDING: AtomicI32 = AtomicI32::new(0);

extern "C" fn note(signal: libc::c_int, details: *mut libc::siginfo_t, _: *mut libc::c_void) {
    // SAFETY: the system passes valid details.
    let from_terminal = unsafe { (*details).si_pid() } == 0;
    // A terminal signals the child too, if there is one yet.
    if !from_terminal || CHILD.load(Ordering::SeqCst) == 0 {
        PENDING.store(signal, Ordering::SeqCst);
        deliver();
    }
}

fn deliver() {
    let child = CHILD.load(Ordering::SeqCst);
    if child != 0 {
        // SAFETY: `kill` is allowed in a signal handler, and signal 0 does nothing.
        unsafe { libc::kill(child, PENDING.swap(0, Ordering::SeqCst)) };
    }
}

pub fn pass_to(child: &Child) {
    CHILD.store(child.id().cast_signed(), Ordering::SeqCst);
    deliver();
}

/// The signals that ask a process to stop, with what each did when we started.
pub struct Stops([(libc::c_int, libc::sigaction); 4]);

impl Stops {
    pub fn inherited() -> Self {
        let signals = [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM];
        // SAFETY: a zeroed `sigaction` is valid, and the call only fills it in.
        Self(signals.map(|signal| unsafe {
            let mut action = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &mut action);
            (signal, action)
        }))
    }

    /// Lets the child decide what they mean, so that we outlive it and can tidy up.
    pub fn catch(&self) {
        for (signal, mut action) in self.0 {
            // What `nohup` made us ignore, the child must inherit as ignored.
            if action.sa_sigaction != libc::SIG_IGN {
                action.sa_sigaction = note as *const () as usize;
                action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
            }
            // SAFETY: the handler has the type that its flags ask for.
            unsafe { libc::sigaction(signal, &action, std::ptr::null_mut()) };
        }
    }
}

pub fn that_ended(status: ExitStatus) -> i32 {
    status.signal().unwrap_or(0)
}
