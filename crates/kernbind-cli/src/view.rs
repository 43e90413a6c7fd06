//! `kernbind view`, which takes the flags of `run`.

use crate::console::{Failure, Outcome};
use crate::run::Arguments;

pub const EXAMPLES: &str = "\
Keys:
  Space plays or pauses, Left and Right step, and R restarts. Up and Down change the slice.
  B compares with the input, and F shows the whole. Drag to pan or turn, and scroll to zoom.
  S saves the picture, C prints the `kernbind run` command for it, and Q quits.

Examples:
  kernbind view smoke
  kernbind view sharpen.cl -i in.mp4 -p amount=1";

pub fn run(arguments: &Arguments) -> Outcome {
    let mut job = arguments.checked_job()?;
    job.video.progress = None;
    if !job.outputs.is_empty() || job.preview.is_some() {
        log::info!("a window writes no outputs; they go into the command that C prints");
    }
    // The window always watches.
    let words = std::env::args_os().skip(2).filter(|word| word != "--watch");
    let words = Vec::from_iter(words.map(|word| word.to_string_lossy().into_owned()));
    let outcome = arguments.report.around(|| {
        kernbind_view::view(&job, &words).map_err(|error| match error {
            kernbind_view::Error::Job(error) => error.into(),
            error => Failure::new(error),
        })
    });
    // A driver's exit handlers would take it apart under threads that are still in it.
    let code = crate::console::conclude(outcome);
    #[cfg(unix)]
    // SAFETY: nothing is left to write, since standard output is flushed at each line.
    unsafe {
        libc::_exit(code.into())
    }
    #[cfg(windows)]
    crate::windows::exit(code.into())
}
