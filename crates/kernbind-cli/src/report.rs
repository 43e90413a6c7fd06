//! `--stats` and `--stats-json`, which several subcommands share.

use std::path::PathBuf;

use clap::Args;
use kernbind::{Stats, internal};

use crate::console::{Failure, Outcome, say};

#[derive(Args)]
#[command(next_help_heading = "Reports")]
pub struct ReportFlags {
    /// Print where the time and the bytes went
    #[arg(long)]
    stats: bool,
    /// Write the same as JSON
    #[arg(long, value_name = "FILE")]
    stats_json: Option<PathBuf>,
}

impl ReportFlags {
    /// Does `work`, having made sure that its report can be written, and then reports.
    pub fn around(&self, work: impl FnOnce() -> Result<Stats, Failure>) -> Outcome {
        crate::interrupt::expect();
        if let Some(path) = &self.stats_json {
            internal::check_writable(path)?;
        }
        let stats = work()?;
        if self.stats {
            say(&stats.to_string());
        }
        if let Some(path) = &self.stats_json {
            internal::write_stats(&stats, path)?;
        }
        Ok(())
    }
}
