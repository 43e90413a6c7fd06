//! `kernbind board`: runs an unmodified OpenCL program with a board as its only platform, or tests a plug-in.

#[cfg_attr(not(unix), path = "no_signals.rs")]
mod signals;

use std::env::{self, consts};
use std::ffi::OsString;
use std::path::{self, Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::{fs, io};

use log::LevelFilter;

use crate::console::{Failure, Outcome};

pub const EXAMPLES: &str = "\
Examples:
  kernbind board run board.toml --stats -- clinfo --list";

const CHECK_EXAMPLES: &str = "\
Examples:
  kernbind board check examples/board-plugin/board.toml";

#[derive(clap::Subcommand)]
pub enum Action {
    /// Run an OpenCL program with the board as its only platform
    #[command(after_help = EXAMPLES)]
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
    /// Test a board's plug-in and report its rates. This overwrites the card's memory
    #[command(after_help = CHECK_EXAMPLES)]
    Check {
        /// The board file
        #[arg(value_name = "BOARD.toml")]
        board: PathBuf,
    },
}

impl Action {
    pub fn execute(self) -> Outcome {
        match self {
            Self::Run {
                board,
                stats,
                command,
            } => run(&board, stats, &command),
            Self::Check { board } => test(&board),
        }
    }
}

fn test(board: &Path) -> Outcome {
    let (mut faults, mut printed) = (0, Ok(()));
    let tested = kernbind::internal::test_board(board, |finding| {
        faults += usize::from(finding.outcome.is_err());
        let (verdict, text) = finding
            .outcome
            .map_or_else(|fault| ("FAULT", fault.to_string()), |text| ("ok", text));
        let line = format!(
            "{}  {:9}  {verdict:5}  {text}\n",
            finding.device, finding.test
        );
        printed =
            std::mem::replace(&mut printed, Ok(())).and_then(|()| crate::console::print(&line));
    });
    tested.map_err(Failure::new)?;
    match faults {
        0 => printed,
        _ => Err(Failure::new(format!(
            "{faults} test(s) found a fault; mend the first, since the others may follow from it"
        ))),
    }
}

fn run(board: &Path, stats: bool, command: &[OsString]) -> Outcome {
    let library = find_library()?;
    // Before the check, in which a vendor's library may change what signals do.
    let stops = signals::Stops::inherited();
    check(board)?;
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
            path::absolute(board).map_err(Failure::new)?,
        );
    if stats {
        program.env("KERNBIND_BOARD_STATS", "1");
    }
    let status = supervise(&mut program, &stops)
        .map_err(|cause| Failure::new(format!("cannot run `{}`: {cause}", command[0].display())))?;
    pass_on(status)
}

/// Refuses a wrong board now. The program would only find that there is no platform.
fn check(board: &Path) -> Outcome {
    // The platform reads the file again, and gives its notes then.
    let level = log::max_level();
    log::set_max_level(LevelFilter::Off);
    let opened = kernbind::internal::check_board(board);
    log::set_max_level(level);
    opened.map_err(Failure::new)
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
