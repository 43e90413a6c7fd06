//! Ctrl-C and its kin end a run at once, whatever it is waiting for, and leave no file behind.
//! Only a recording is finished first.

use std::sync::OnceLock;

use kernbind::Cancel;

static RECORDING: OnceLock<Cancel> = OnceLock::new();

/// Prepares for a run that writes files. On other systems than Unix, Ctrl-C simply ends the process.
pub fn expect() {
    #[cfg(unix)]
    unix::expect();
}

/// Makes the first interrupt only raise `cancel`, since what has been recorded cannot be had again.
#[cfg(feature = "video")]
pub fn spare_recording(cancel: &Cancel) {
    RECORDING.get_or_init(|| cancel.clone());
}

#[cfg(unix)]
mod unix {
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
