//! Ctrl-C and its kin end a run at once, whatever it is waiting for, and leave no file behind.
//! Only a recording is finished first.

use std::sync::OnceLock;

use kernbind::Cancel;

static RECORDING: OnceLock<Cancel> = OnceLock::new();

/// Prepares for a run that writes files.
pub fn expect() {
    system::expect();
}

/// Makes the first interrupt only raise `cancel`, since what has been recorded cannot be had again.
#[cfg(feature = "video")]
pub fn spare_recording(cancel: &Cancel) {
    RECORDING.get_or_init(|| cancel.clone());
}

#[cfg(unix)]
mod system {
    use std::time::{Duration, Instant};

    use super::{Cancel, RECORDING};
    use crate::signal::{self, Relay};

    /// `timeout` signals both us and our group. Signals this close together count as one.
    const ECHO: Duration = Duration::from_millis(500);

    static RELAY: Relay = Relay::new();

    extern "C" fn pass_on(signal: libc::c_int) {
        RECORDING.get().into_iter().for_each(Cancel::raise);
        RELAY.send(signal);
    }

    pub fn expect() {
        allow_many_open_files();
        let mut first = None;
        let started = RELAY.start(move |signal| {
            if RECORDING.get().is_none() || first.get_or_insert_with(Instant::now).elapsed() > ECHO
            {
                kernbind::internal::abandon_outputs();
                signal::die_of(signal);
            }
        });
        // If that failed, the signals still end the process. `nohup` has asked us to outlive the terminal.
        let hang_up = Some(libc::SIGHUP).filter(|signal| !signal::is_ignored(*signal));
        for signal in [libc::SIGINT, libc::SIGTERM]
            .into_iter()
            .chain(hang_up)
            .filter(|_| started.is_ok())
        {
            // SAFETY: the handler only touches atomics, and writes to a pipe.
            unsafe { signal::handle(signal, pass_on) };
        }
    }

    /// An output needs no name while it is open, so that even `kill -9` leaves nothing.
    fn allow_many_open_files() {
        let mut limit = libc::rlimit {
            rlim_cur: 0,
            rlim_max: 0,
        };
        // SAFETY: both calls are given a whole `rlimit`.
        unsafe {
            if libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit) == 0 {
                limit.rlim_cur = limit.rlim_max;
                libc::setrlimit(libc::RLIMIT_NOFILE, &limit);
            }
        }
    }
}

#[cfg(windows)]
mod system {
    use std::sync::atomic::{AtomicBool, Ordering};

    use windows_sys::Win32::Foundation::{STATUS_CONTROL_C_EXIT, TRUE};
    use windows_sys::Win32::System::Console::{
        CTRL_BREAK_EVENT, CTRL_C_EVENT, SetConsoleCtrlHandler,
    };

    use super::RECORDING;

    /// Windows calls this on a thread of its own.
    extern "system" fn attend(event: u32) -> i32 {
        static IS_REPEATED: AtomicBool = AtomicBool::new(false);
        let is_first = !IS_REPEATED.swap(true, Ordering::Relaxed);
        let Some(recording) = RECORDING.get().filter(|_| is_first) else {
            crate::windows::exit_after(
                STATUS_CONTROL_C_EXIT.cast_unsigned(),
                kernbind::internal::abandon_outputs,
            )
        };
        recording.raise();
        // When the console is closing, the process ends as soon as this returns.
        if !matches!(event, CTRL_C_EVENT | CTRL_BREAK_EVENT) {
            std::thread::sleep(std::time::Duration::MAX);
        }
        TRUE
    }

    pub fn expect() {
        // SAFETY: the handler may run at any time. If this fails, Ctrl-C still ends the process.
        unsafe { SetConsoleCtrlHandler(Some(attend), TRUE) };
    }
}
