//! Ending the process on Windows.

use std::time::Duration;

use windows_sys::Win32::System::Threading::{GetCurrentProcess, TerminateProcess};

/// How long tidying up may take. It never ends if a crash left a lock held.
const PATIENCE: Duration = Duration::from_secs(5);

/// Ends the process with no library's exit code run, which might wait for a thread that is gone.
pub fn exit(code: u32) -> ! {
    // SAFETY: neither call takes a pointer.
    unsafe { TerminateProcess(GetCurrentProcess(), code) };
    std::process::abort()
}

/// Has `tidy_up` run on another thread, and then ends the process with `code`.
pub fn exit_after(code: u32, tidy_up: impl FnOnce() + Send + 'static) -> ! {
    let tidying = std::thread::Builder::new().spawn(move || {
        tidy_up();
        exit(code)
    });
    if tidying.is_ok() {
        std::thread::sleep(PATIENCE);
    }
    exit(code)
}
