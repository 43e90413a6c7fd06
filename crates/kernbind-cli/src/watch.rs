//! `--watch`: runs again whenever a kernel or an input is saved.
//!
//! Each run is a process of its own, so a kernel that crashes, or ruins the GPU's context, does not end the watch.

use std::process::Command;
use std::time::{Instant, SystemTime};

use kernbind::Job;
use kernbind::internal::{Watch, sources};

use crate::console::{Failure, Outcome, say};

pub fn watch(job: &Job) -> Outcome {
    let program = std::env::current_exe().map_err(Failure::new)?;
    let arguments: Vec<_> = std::env::args_os()
        .skip(1)
        .filter(|argument| argument != "--watch")
        .collect();
    // The runs give the warnings.
    log::set_max_level(log::LevelFilter::Off);
    let mut watch = Watch::default();
    loop {
        watch.add(
            sources(job)
                .into_iter()
                .filter(|file| job.outputs.iter().all(|output| output.path != *file)),
            SystemTime::now(),
        );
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
            watch.count()
        ));

        while watch.saved().is_empty() {
            std::thread::sleep(Watch::INTERVAL);
        }
    }
}
