//! The log: lines on the host program's standard error.

use std::env;
use std::io::{self, Write};

use log::{Level, LevelFilter, Log, Metadata, Record};

struct StandardError;

impl Log for StandardError {
    fn enabled(&self, _: &Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &Record<'_>) {
        let label = match record.level() {
            Level::Error => "error",
            Level::Warn => "warning",
            _ => "note",
        };
        print(&format!("kernbind: {label}: {}\n", record.args()));
    }

    fn flush(&self) {}
}

/// Writes `text` in one piece, so that it does not mix with what other threads print.
pub(crate) fn print(text: &str) {
    // A host program that has closed its standard error has chosen not to hear.
    let _ = io::stderr().write_all(text.as_bytes());
}

/// Starts the log, at the level that `KERNBIND_LOG` names.
pub(crate) fn install() {
    if log::set_logger(&StandardError).is_err() {
        return;
    }
    log::set_max_level(LevelFilter::Info);
    let level = env::var("KERNBIND_LOG").unwrap_or_default();
    match level.parse() {
        Ok(level) => log::set_max_level(level),
        Err(_) if level.is_empty() => {}
        Err(_) => log::warn!("KERNBIND_LOG is `{level}`; use off, error, warn, info or debug"),
    }
}
