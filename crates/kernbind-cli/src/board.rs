//! `kernbind board run`: an unmodified OpenCL program, with a board as its only platform.

use std::env::{self, consts};
use std::ffi::OsString;
use std::path::{self, Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::{fs, io};

use kernbind::Board;
use log::LevelFilter;

use crate::console::{Failure, Outcome};

#[derive(clap::Subcommand)]
pub enum Action {
    /// Run an OpenCL program with the board as its only platform
    Run {
        /// The board file
        #[arg(value_name = "BOARD.toml")]
        board: PathBuf,
        /// End with each bank's peak use, traffic and moves
        #[arg(long)]
        stats: bool,
        /// The program and its arguments
        #[arg(last = true, required = true, value_name = "PROGRAM")]
        command: Vec<OsString>,
    },
}

impl Action {
    pub fn execute(self) -> Outcome {
        let Self::Run {
            board,
            stats,
            command,
        } = self;
        let library = find_library()?;
        // Before the check, in which a vendor's library may change what signals do.
        let stops = signals::Stops::inherited();
        check(&board)?;
        let vendors = vendors_folder(&library).map_err(|cause| {
            Failure::new(format!(
                "cannot make a folder in {}: {cause}",
                env::temp_dir().display()
            ))
        })?;

        let mut program = Command::new(&command[0]);
        // The loader must not see the user's other platforms, but an emulated board runs on one.
        for name in ["OCL_ICD_VENDORS", "OCL_ICD_FILENAMES"] {
            let kept = format!("KERNBIND_{name}");
            if let Some(value) = env::var_os(&kept).or_else(|| env::var_os(name)) {
                program.env(kept, value).env_remove(name);
            }
        }
        program
            .args(&command[1..])
            // The loader in the CUDA toolkit puts a file's name straight after this, so it ends in a slash.
            .env("OCL_ICD_VENDORS", vendors.path().join(""))
            // The program may change its folder before it starts OpenCL.
            .env(
                "KERNBIND_BOARD",
                path::absolute(&board).map_err(Failure::new)?,
            );
        if stats {
            program.env("KERNBIND_BOARD_STATS", "1");
        }
        let status = supervise(&mut program, &stops).map_err(|cause| {
            Failure::new(format!("cannot run `{}`: {cause}", command[0].display()))
        })?;
        pass_on(status)
    }
}

/// Refuses a wrong board now. The program would only find that there is no platform.
fn check(board: &Path) -> Outcome {
    // The platform reads the file again, and gives its notes then.
    let level = log::max_level();
    log::set_max_level(LevelFilter::Off);
    let opened = Board::open(board);
    log::set_max_level(level);
    opened.map(drop).map_err(Failure::new)
}

fn find_library() -> Result<PathBuf, Failure> {
    let name = format!("{}kernbind_icd{}", consts::DLL_PREFIX, consts::DLL_SUFFIX);
    let places = match env::var_os("KERNBIND_ICD").filter(|path| !path.is_empty()) {
        Some(path) => vec![path::absolute(path).map_err(Failure::new)?],
        None => {
            let executable = env::current_exe().map_err(Failure::new)?;
            let beside = executable.with_file_name(&name);
            let prefix = executable.ancestors().nth(2);
            [beside]
                .into_iter()
                .chain(prefix.map(|prefix| prefix.join("lib").join(&name)))
                .collect()
        }
    };
    places.iter().find(|place| place.is_file()).cloned().ok_or_else(|| {
        let places: Vec<_> = places.iter().map(|place| place.display().to_string()).collect();
        Failure::new(format!(
            "the OpenCL platform library is not at {}.\n\
             Build it with `cargo build --release -p kernbind-icd`, then put {name} beside the kernbind \
             executable, or give its path in KERNBIND_ICD.",
            places.join(" or ")
        ))
    })
}

/// A folder that lists only our library for the loader. It is removed when dropped.
fn vendors_folder(library: &Path) -> io::Result<tempfile::TempDir> {
    let folder = tempfile::Builder::new()
        .prefix("kernbind-vendors-")
        .tempdir()?;
    let line = [library.as_os_str().as_encoded_bytes(), b"\n"].concat();
    fs::write(folder.path().join("kernbind.icd"), line)?;
    Ok(folder)
}

fn pass_on(status: ExitStatus) -> Outcome {
    let (code, message) = match status.code() {
        Some(0) => return Ok(()),
        Some(code) => (code, String::new()),
        None => (
            128 + signals::that_ended(status),
            format!("the program was ended by {status}"),
        ),
    };
    let code = u8::try_from(code).unwrap_or(1);
    Err(Failure { message, code })
}

fn supervise(program: &mut Command, stops: &signals::Stops) -> io::Result<ExitStatus> {
    stops.catch();
    let mut child = program.spawn()?;
    signals::pass_to(&child);
    child.wait()
}

#[cfg(unix)]
mod signals {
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
}

#[cfg(not(unix))]
mod signals {
    pub struct Stops;

    impl Stops {
        pub fn inherited() -> Self {
            Self
        }

        pub fn catch(&self) {}
    }

    pub fn pass_to(_: &std::process::Child) {}

    pub fn that_ended(_: std::process::ExitStatus) -> i32 {
        0
    }
}
