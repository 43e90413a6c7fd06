//! Says what happened when the process cannot go on. On a CPU device, kernels run inside it.

/// Turns a panic, or a fault such as a kernel's stray access, into a message and exit code 1.
pub fn explain_crashes() {
    std::panic::set_hook(Box::new(|panic| {
        crate::console::say(&format!(
            "error: kernbind has a bug; please report it with the command that you ran.\n{panic}"
        ));
        std::process::exit(1);
    }));
    #[cfg(unix)]
    signals::install();
}

#[cfg(unix)]
mod signals {
    const MESSAGE: &str = "error: the process crashed, most likely because a kernel went past the end of its data.\n\
        No output was changed. With `kernbind run`, `--check` finds the line and the index.\n";

    extern "C" fn report(_: libc::c_int) {
        // SAFETY: both calls are allowed in a signal handler, and the message is static.
        unsafe {
            libc::write(libc::STDERR_FILENO, MESSAGE.as_ptr().cast(), MESSAGE.len());
            libc::_exit(1);
        }
    }

    pub fn install() {
        // The allocator aborts when it finds that its heap was overwritten.
        for signal in [
            libc::SIGSEGV,
            libc::SIGBUS,
            libc::SIGILL,
            libc::SIGTRAP,
            libc::SIGABRT,
        ] {
            // SAFETY: a zeroed `sigaction` is valid, and the handler has the type that these flags ask for.
            unsafe {
                let mut action: libc::sigaction = std::mem::zeroed();
                action.sa_sigaction = report as extern "C" fn(libc::c_int) as usize;
                action.sa_flags = libc::SA_ONSTACK;
                libc::sigaction(signal, &action, std::ptr::null_mut());
            }
        }
    }
}
