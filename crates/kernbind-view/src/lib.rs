//! The window of `kernbind view`.
//!
//! Three kinds of thread keep it lively. The main one has the `window`, and only draws. The `engine` runs the job's
//! frames and paints each as the window is to show it, on the job's device. Others compile.

mod engine;
mod error;
mod paint;
mod screen;
mod ui;
mod window;

use kernbind::{Job, Stats};

pub use self::error::{Error, Result};
pub use self::screen::off_screen;

/// Shows `job` until its window is closed. `arguments` are those that `kernbind run` would need for it.
///
/// Its threads are left as they are, since a kernel may never end. So the process should then end, without its exit handlers.
pub fn view(job: &Job, arguments: &[String]) -> Result<Stats> {
    kernbind_runtime::Graphics::expect_window();
    window::run(job, arguments)
}
