//! The `kernbind` command: arguments in, one call to the library, results out.

mod board;
mod console;
mod crash;
mod dispatch;
mod flags;
mod interrupt;
mod list;
mod man;
mod progress;
mod report;
mod run;
#[cfg(unix)]
mod signal;
#[cfg(feature = "view")]
mod view;
mod watch;
#[cfg(feature = "video")]
mod watermark;
#[cfg(windows)]
mod windows;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use clap_complete::Shell;

use crate::console::Outcome;

const AFTERWORD: &str = "\
Examples:
  kernbind run grayscale blur -i photo.png -o soft.png
  kernbind run --help

Environment:
  KERNBIND_DEVICE  the device, where no --device is given
  KERNBIND_CACHE   the folder for compiled programs, or `off`
  KERNBIND_FFMPEG  the folder of the FFmpeg to use, for video
  KERNBIND_SLANG   the Slang library or its folder, for HLSL
  KERNBIND_ICD     the OpenCL platform library, for `board run`

Exit status:
  0 on success, 2 for a wrong call, and 1 for any other failure.
  An interrupted command ends by its signal, and `board run` gives its program's status.";

const INFO_EXAMPLES: &str = "\
Examples:
  kernbind info scan.ply
  kernbind info in.mp4";

const COMPLETIONS_EXAMPLES: &str = "\
Examples:
  kernbind completions bash > kernbind.bash
  kernbind completions zsh > _kernbind
  kernbind completions fish > kernbind.fish";

/// Runs a compute kernel on video, images, meshes, volumes and arrays, with no host code.
#[derive(Parser)]
#[command(name = "kernbind", version, after_help = AFTERWORD)]
enum Command {
    /// Run kernels on files
    #[command(after_help = run::EXAMPLES)]
    Run(run::Arguments),
    /// Put a logo on videos
    #[cfg(feature = "video")]
    #[command(after_help = watermark::EXAMPLES)]
    Watermark(watermark::Arguments),
    /// Run an HLSL compute shader, or a plain OpenCL C kernel, on files
    #[command(after_help = dispatch::EXAMPLES)]
    Dispatch(dispatch::Arguments),
    /// Print the plan and the generated code of a run, and write no output
    #[command(after_help = run::SHOW_EXAMPLES)]
    Show(run::Arguments),
    /// Show a job in a window, with a control for each parm, and reload what is saved
    #[cfg(feature = "view")]
    #[command(after_help = view::EXAMPLES)]
    View(run::Arguments),
    /// Say what is in a file, with the #bind lines that would reach it
    #[command(after_help = INFO_EXAMPLES)]
    Info {
        /// The file
        file: PathBuf,
    },
    /// List the built-in kernels, or print the source of one
    #[command(after_help = list::KERNELS_EXAMPLES)]
    Kernels {
        /// The kernel to print
        name: Option<String>,
    },
    /// List the devices
    #[command(after_help = list::DEVICES_EXAMPLES)]
    Devices {
        /// Print all that is known of each, as JSON
        #[arg(long)]
        json: bool,
    },
    /// Use a board of accelerators as an OpenCL platform
    #[command(subcommand, after_help = board::EXAMPLES)]
    Board(board::Action),
    /// Print a script that teaches a shell to complete these commands
    #[command(after_help = COMPLETIONS_EXAMPLES)]
    Completions {
        /// The shell
        shell: Shell,
    },
    /// Print the manual page, for `man -l -` or a man1 folder
    #[command(after_help = man::EXAMPLES)]
    Man,
}

impl Command {
    fn execute(self) -> Outcome {
        match self {
            Self::Run(arguments) => arguments.run(),
            Self::Dispatch(arguments) => arguments.run(),
            Self::Show(arguments) => console::print(&arguments.job().show()?),
            #[cfg(feature = "video")]
            Self::Watermark(arguments) => arguments.run(),
            #[cfg(feature = "view")]
            Self::View(arguments) => view::run(&arguments),
            Self::Info { file } => console::print(&kernbind::internal::describe(&file)?),
            Self::Kernels { name } => list::kernels(name.as_deref()),
            Self::Devices { json } => list::devices(json),
            Self::Board(action) => action.execute(),
            Self::Completions { shell } => {
                // Straight to standard output, a closed pipe would be a panic.
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::command(), "kernbind", &mut script);
                // Colons part the fields of zsh's options, and the generator leaves those in a value's name.
                console::print(&String::from_utf8_lossy(&script).replace(":A:B:", r":A\:B:"))
            }
            Self::Man => console::print(&man::page(Self::command())),
        }
    }
}

/// Glibc reserves 64 MiB for each thread's heap, which `ulimit -v` counts.
fn share_one_heap_if_addresses_are_few() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: the first call fills in `limit`, and no other thread has started yet.
    unsafe {
        let mut limit = std::mem::zeroed();
        if libc::getrlimit(libc::RLIMIT_AS, &mut limit) == 0
            && limit.rlim_cur != libc::RLIM_INFINITY
        {
            libc::mallopt(libc::M_ARENA_MAX, 1);
        }
    }
}

fn main() -> ExitCode {
    share_one_heap_if_addresses_are_few();
    console::start();
    kernbind::internal::follow_tiles(progress::show_tiles);
    crash::explain_crashes();
    // Windows' shells leave wildcards to the program.
    console::conclude(Command::parse_from(wild::args_os()).execute()).into()
}
