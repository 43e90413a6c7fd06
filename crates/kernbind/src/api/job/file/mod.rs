//! The `.toml` pipeline format. Most of its keys come from the tables of options.

mod read;

use std::collections::BTreeMap;
use std::path::Path;

use kernbind_types::text::{parse_settings, path_in};
use serde::Deserialize;
use toml::Spanned;

use crate::error::{Error, ErrorKind, Result};
use crate::options::{Form, Options};
use crate::{Job, KernelOptions};

/// The newest version of the format. A file without a `version` has the first.
const VERSION: u32 = 1;

/// A pipeline file: a group of steps, which may also have the options of a job.
pub(super) struct PipelineFile(StepEntry);

/// One `[[step]]`: a kernel, or a group of further steps.
#[derive(Clone, Default)]
pub(super) struct StepEntry {
    pub name: Option<String>,
    pub kernel: Option<String>,
    pub source: Option<Spanned<String>>,
    pub step: Vec<StepEntry>,
    pub iterations: Option<u32>,
    pub parameters: BTreeMap<String, Value>,
    /// For a binding's name, the name of the data that it is to have.
    pub rename: BTreeMap<String, String>,
    pub runover: Option<String>,
    /// For an option's key, the words that its flag would take.
    options: BTreeMap<&'static str, Vec<String>>,
}

/// A value as a flag would take it, or as TOML's own numbers.
#[derive(Clone, Deserialize)]
#[serde(
    untagged,
    expecting = "expected a number, a list of numbers, or text; put a name with a dot in quotes"
)]
pub(super) enum Value {
    Switch(bool),
    Number(f64),
    Numbers(Vec<f64>),
    Text(String),
}

impl Value {
    fn joined(&self, separator: &str) -> String {
        match self {
            Self::Switch(on) => on.to_string(),
            Self::Number(number) => number.to_string(),
            Self::Numbers(numbers) => numbers
                .iter()
                .map(f64::to_string)
                .collect::<Vec<_>>()
                .join(separator),
            Self::Text(text) => text.clone(),
        }
    }

    /// As a parameter's value. The picture for a ramp is looked for in `folder`.
    pub fn text(&self, folder: &Path) -> String {
        match self {
            Self::Text(text) if kernbind_data::Format::from_path(Path::new(text)).is_ok() => {
                path_in(folder, text).display().to_string()
            }
            _ => self.joined(","),
        }
    }
}

impl PipelineFile {
    pub fn parse(path: &Path, text: &str) -> Result<Self> {
        parse_settings(&path.display().to_string(), text, VERSION)
            .map_err(|message| Error::new(ErrorKind::File, message))
    }

    /// The file's steps, as one group.
    pub fn as_group(&self) -> StepEntry {
        self.0.clone()
    }

    /// Sets what `job` leaves open. Paths are relative to the file, which is at `path`.
    pub fn fill(&self, job: &mut Job, path: &Path) -> Result<()> {
        let folder = path.parent().unwrap_or(Path::new(""));
        self.fill_files(job, folder);
        self.0.fill(job, folder);
        self.0.fill(&mut job.settings, folder);
        #[cfg(feature = "video")]
        {
            // The encoder gets both lists, and obeys the later.
            let given = std::mem::take(&mut job.video.encoder_options);
            self.0.fill(&mut job.video, folder);
            job.video.encoder_options.extend(given);
        }
        Ok(())
    }

    /// Fills the options that are only sometimes paths. A given input replaces only those of its name.
    fn fill_files(&self, job: &mut Job, folder: &Path) {
        let mut own = Job::new();
        self.0.fill(&mut own, folder);
        for file in own.inputs.iter_mut().chain(&mut own.outputs) {
            let written = file.path.to_string_lossy();
            if !matches!(&*written, "null" | "-") {
                file.path = path_in(folder, &written);
            }
        }
        own.inputs
            .retain(|input| job.inputs.iter().all(|given| given.name != input.name));
        job.inputs.extend(own.inputs);
        if job.outputs.is_empty() {
            job.outputs = own.outputs;
        }
        let is_board = |device: &String| device.to_lowercase().contains(".toml");
        if let (None, Some(board)) = (&job.device, own.device.filter(is_board)) {
            job.device = Some(path_in(folder, &board).display().to_string());
        }
    }
}

/// A step's `source`, moved down to the line that it has in `file`, so that messages lead there.
pub(super) fn at_its_line(source: &Spanned<String>, file: &str) -> String {
    let (before, quoted) = file.split_at(source.span().start);
    // TOML drops a line break that follows the opening quotes.
    let starts_below = quoted
        .trim_start_matches(['"', '\''])
        .starts_with(['\r', '\n']);
    let lines = before.matches('\n').count() + usize::from(starts_below);
    "\n".repeat(lines) + source.get_ref()
}

impl StepEntry {
    pub fn kernel_options(&self, folder: &Path) -> KernelOptions {
        let mut options = KernelOptions::default();
        self.fill(&mut options, folder);
        options
    }

    /// Sets those of `options` that are not set yet. Paths are relative to `folder`.
    fn fill(&self, options: &mut impl Options, folder: &Path) {
        let rows = options.table().into_iter();
        for row in rows.filter(|row| row.value.words().is_empty()) {
            for word in self.options.get(row.key).into_iter().flatten() {
                let outcome = match row.value.form() {
                    Form::Path => row.value.set(path_in(folder, word).as_ref()),
                    _ => row.value.set(word.as_ref()),
                };
                outcome.expect("each word was tried when the file was read");
            }
        }
    }
}
