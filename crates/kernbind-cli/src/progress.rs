//! A progress bar on the terminal.

use std::cell::RefCell;
use std::sync::LazyLock;

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
#[cfg(feature = "video")]
use kernbind::video::{Progress, ProgressHandler};

thread_local! {
    /// That of the job which this thread is running.
    static BAR: RefCell<Option<ProgressBar>> = const { RefCell::new(None) };
}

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

/// Moves this thread's bar to `position`, or with none removes it.
fn show(position: Option<u64>, new: impl FnOnce() -> ProgressBar) {
    BAR.with_borrow_mut(|bar| match position {
        Some(position) => bar
            .get_or_insert_with(|| BARS.add(new()))
            .set_position(position),
        None => bar.take().iter().for_each(ProgressBar::finish_and_clear),
    });
}

/// Shows that so many of `all` the tiles of a job are `done`.
pub fn show_tiles(done: u64, all: u64) {
    let style = || {
        ProgressStyle::with_template("{wide_bar} {pos}/{len} tiles, {eta} left")
            .expect("the template is valid")
    };
    show((done < all).then_some(done), || {
        ProgressBar::new(all).with_style(style())
    });
}

#[cfg(feature = "video")]
fn new_bar(progress: Progress) -> ProgressBar {
    let template = match progress.expected_frames {
        Some(_) => "{msg:.20!} {wide_bar} {pos}/{len} frames, {rate} a second, {eta} left",
        None => "{msg:.20!} {pos} frames, {rate} a second",
    };
    let rate = |state: &indicatif::ProgressState, text: &mut dyn std::fmt::Write| {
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
    bar.with_style(style)
        .with_message(name.escape_debug().to_string())
}

/// Shows a bar for each video that is being worked on, and lets Ctrl-C end a recording.
#[cfg(feature = "video")]
pub fn follow(job: &mut kernbind::Job) {
    let cancel = job.cancel.clone();
    job.video.progress = Some(ProgressHandler::new(move |progress| {
        if progress.is_live && !progress.ended {
            crate::interrupt::spare_recording(&cancel);
        }
        show((!progress.ended).then_some(progress.frames), || {
            new_bar(progress)
        });
    }));
}
