//! Results go to standard output and messages to standard error. The exit code says how it went.

use std::io::{self, Write};

use kernbind::ErrorKind;
use log::{Level, LevelFilter, Log, Metadata, Record};

/// How a subcommand ended.
pub type Outcome = Result<(), Failure>;

/// What to say, and the code to exit with.
pub struct Failure {
    pub message: String,
    pub code: u8,
}

impl Failure {
    pub fn new(message: impl ToString) -> Self {
        Self {
            message: message.to_string(),
            code: 1,
        }
    }
}

impl From<kernbind::Error> for Failure {
    fn from(error: kernbind::Error) -> Self {
        Self {
            code: if error.kind() == ErrorKind::Usage {
                2
            } else {
                1
            },
            ..Self::new(error)
        }
    }
}

struct Messages;

impl Log for Messages {
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.level() <= Level::Info && metadata.target().starts_with("kernbind")
    }

    fn log(&self, record: &Record) {
        let label = match record.level() {
            _ if !self.enabled(record.metadata()) => return,
            Level::Error => "error",
            Level::Warn => "warning",
            _ => "note",
        };
        say(&format!("{label}: {}", record.args()));
    }

    fn flush(&self) {}
}

/// Shows the library's warnings and notes from now on.
pub fn start() {
    if log::set_logger(&Messages).is_ok() {
        log::set_max_level(LevelFilter::Info);
    }
}

/// Writes a line to standard error. If that is closed, there is no one left to tell.
pub fn say(message: &str) {
    crate::progress::aside(|| writeln!(io::stderr(), "{message}").unwrap_or_default());
}

/// Writes a result to standard output. A reader that has had enough, like `head`, is no failure.
pub fn print(text: &str) -> Outcome {
    match writeln!(io::stdout(), "{}", text.trim_end_matches('\n')) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(Failure::new(format!(
            "cannot write to standard output: {error}"
        ))),
        _ => Ok(()),
    }
}

/// Reports any failure, and gives the exit code.
pub fn conclude(outcome: Outcome) -> u8 {
    outcome.map_or_else(
        |Failure { message, code }| {
            if !message.is_empty() {
                say(&format!("error: {message}"));
            }
            code
        },
        |()| 0,
    )
}
