//! `--watch`: runs again whenever a kernel or an input is saved.
//!
//! Each run is a process of its own, so a kernel that crashes, or ruins the GPU's context, does not end the watch.

use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant, SystemTime};

use kernbind::Job;

use crate::console::{Failure, Outcome, say};

/// Polling also sees editors that save by renaming, and network folders.
const INTERVAL: Duration = Duration::from_millis(100);

fn stamps(files: &[PathBuf]) -> Vec<Option<(SystemTime, u64)>> {
    let stamp = |file: &PathBuf| {
        let metadata = file.metadata().ok()?;
        Some((metadata.modified().ok()?, metadata.len()))
    };
    files.iter().map(stamp).collect()
}

pub fn watch(job: &Job) -> Outcome {
    let program = std::env::current_exe().map_err(Failure::new)?;
    let arguments: Vec<_> = std::env::args_os()
        .skip(1)
        .filter(|argument| argument != "--watch")
        .collect();
    // The runs give the warnings.
    log::set_max_level(log::LevelFilter::Off);
    let mut files: Vec<PathBuf> = Vec::new();
    loop {
        // A kernel that no longer parses names no imports, and the mistake may be in one of them.
        files.extend(kernbind::internal::sources(job));
        files.sort();
        files.dedup();
        files.retain(|file| job.outputs.iter().all(|output| output.path != *file));
        let mut seen = stamps(&files);

        let start = Instant::now();
        let status = Command::new(&program)
            .args(&arguments)
            .status()
            .map_err(Failure::new)?;
        let verdict = if status.success() {
            format!("done in {:.2} s", start.elapsed().as_secs_f64())
        } else {
            "failed".to_owned()
        };
        say(&format!(
            "{verdict}; watching {} file(s), Ctrl-C to stop",
            files.len()
        ));

        // Wait for a change, and then for the saving to end.
        let mut changed = false;
        loop {
            std::thread::sleep(INTERVAL);
            let now = stamps(&files);
            if changed && now == seen {
                break;
            }
            changed |= now != seen;
            seen = now;
        }
    }
}
