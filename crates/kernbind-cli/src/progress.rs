//! A progress bar on the terminal.

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex, PoisonError};

use indicatif::{MultiProgress, ProgressBar, ProgressState, ProgressStyle};
use kernbind::Job;
use kernbind::video::{Progress, ProgressHandler};

/// It draws nothing unless standard error is a terminal.
static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Does `write` with the bars out of its way.
pub fn aside(write: impl FnOnce()) {
    // After a panic the bars' lock may be held, by this very thread.
    if std::thread::panicking() {
        write()
    } else {
        BARS.suspend(write)
    }
}

fn new_bar(progress: Progress) -> ProgressBar {
    let template = match progress.expected_frames {
        Some(_) => "{msg:.20!} {wide_bar} {pos}/{len} frames, {rate} a second, {eta} left",
        None => "{msg:.20!} {pos} frames, {rate} a second",
    };
    let rate = |state: &ProgressState, text: &mut dyn std::fmt::Write| {
        write!(text, "{:.0}", state.per_sec()).unwrap_or_default()
    };
    let style = ProgressStyle::with_template(template)
        .expect("the templates are valid")
        .with_key("rate", rate);
    let name = progress
        .name
        .rsplit(std::path::is_separator)
        .next()
        .unwrap_or_default();
    let bar = progress
        .expected_frames
        .map_or_else(ProgressBar::no_length, ProgressBar::new);
    BARS.add(
        bar.with_style(style)
            .with_message(name.escape_debug().to_string()),
    )
}

/// Shows a bar for each video that is being worked on, and lets Ctrl-C end a recording.
pub fn follow(job: &mut Job) {
    let (bars, cancel) = (Mutex::new(HashMap::new()), job.cancel.clone());
    job.video.progress = Some(ProgressHandler::new(move |progress| {
        let mut bars = bars.lock().unwrap_or_else(PoisonError::into_inner);
        let thread = std::thread::current().id();
        if progress.ended {
            bars.remove(&thread)
                .iter()
                .for_each(ProgressBar::finish_and_clear);
        } else {
            if progress.is_live {
                crate::interrupt::spare_recording(&cancel);
            }
            bars.entry(thread)
                .or_insert_with(|| new_bar(progress))
                .set_position(progress.frames);
        }
    }));
}
