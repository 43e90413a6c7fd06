//! The `kernbind` command: arguments in, one call to the library, results out.

mod board;
mod console;
mod crash;
mod dispatch;
mod list;
#[cfg(feature = "video")]
mod progress;
mod run;
#[cfg(feature = "video")]
mod video;
mod watch;
#[cfg(feature = "video")]
mod watermark;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

use crate::console::Outcome;

/// Runs a compute kernel on video, images, meshes, volumes and arrays, with no host code.
#[derive(Parser)]
#[command(name = "kernbind", version)]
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
    /// Print the plan and the generated code of a run, and run nothing
    Show(run::Arguments),
    /// Say what is in a file, with the #bind lines that would reach it
    Info {
        /// The file
        file: PathBuf,
    },
    /// List the built-in kernels, or print the source of one
    Kernels {
        /// The kernel to print
        name: Option<String>,
    },
    /// List the devices
    Devices {
        /// Print all that is known of each, as JSON
        #[arg(long)]
        json: bool,
    },
    /// Use a board of accelerators as an OpenCL platform
    #[command(subcommand)]
    Board(board::Action),
}

impl Command {
    fn execute(self) -> Outcome {
        match self {
            Self::Run(arguments) => arguments.run(),
            Self::Dispatch(arguments) => arguments.run(),
            Self::Show(arguments) => console::print(&arguments.job().show()?),
            #[cfg(feature = "video")]
            Self::Watermark(arguments) => arguments.run(),
            #[cfg(feature = "video")]
            Self::Info { file } if kernbind::video::is_video(&file) => {
                console::print(&kernbind::video::describe(&file)?)
            }
            Self::Info { file } => console::print(&kernbind::Data::read(file)?.describe()?),
            Self::Kernels { name } => list::kernels(name.as_deref()),
            Self::Devices { json } => list::devices(json),
            Self::Board(action) => action.execute(),
        }
    }
}

fn main() -> ExitCode {
    console::start();
    crash::explain_crashes();
    console::conclude(Command::parse().execute())
}
