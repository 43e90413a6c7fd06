//! The `.toml` pipeline format.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::Path;
use std::str::FromStr;

use kernbind_types::text::{parse_settings, path_in};
use serde::Deserialize;
use toml::Spanned;

use super::{Job, NamedPath};
use crate::KernelOptions;
use crate::error::{Error, ErrorKind, Result};

/// The newest version of the format. A file without a `version` has the first.
const VERSION: u32 = 1;

/// A pipeline file. Its keys are the long flags of `kernbind run`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct PipelineFile {
    #[serde(rename = "version")]
    _version: Option<u32>,
    #[serde(default)]
    inputs: Vec<String>,
    #[serde(default)]
    outputs: Vec<String>,
    preview: Option<String>,
    device: Option<String>,
    size: Option<Value>,
    grid: Option<Value>,
    channels: Option<usize>,
    depth: Option<Value>,
    range: Option<Value>,
    time: Option<f64>,
    fps: Option<f64>,
    worksets: Option<[String; 2]>,
    #[serde(default)]
    each: bool,
    frames: Option<Value>,
    decoder: Option<Value>,
    codec: Option<String>,
    crf: Option<f32>,
    #[serde(default)]
    encoder_options: BTreeMap<String, Value>,
    #[serde(default)]
    ignore_damage: bool,
    #[serde(default)]
    check: bool,
    #[serde(default)]
    no_optimize: bool,
    iterations: Option<u32>,
    #[serde(default)]
    parameters: BTreeMap<String, Value>,
    #[serde(default)]
    defines: Vec<String>,
    #[serde(default)]
    include: Vec<String>,
    precision: Option<Precision>,
    #[serde(default)]
    step: Vec<StepEntry>,
}

/// One `[[step]]`: a kernel, or a group of further steps.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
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
    defines: Vec<String>,
    include: Vec<String>,
    bind: Vec<String>,
    entry: Option<String>,
    writeback: Option<String>,
    precision: Option<Precision>,
}

/// The width of `fpreal`, written in bits.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "u32")]
struct Precision(crate::Precision);

impl TryFrom<u32> for Precision {
    type Error = &'static str;

    fn try_from(bits: u32) -> Result<Self, Self::Error> {
        match bits {
            32 => Ok(Self(crate::Precision::Single)),
            64 => Ok(Self(crate::Precision::Double)),
            _ => Err("the precision is 32 or 64"),
        }
    }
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

/// Parses `value` into `setting`, unless that is set already.
fn fill<T: FromStr<Err: Display>>(
    setting: &mut Option<T>,
    value: Option<&Value>,
    separator: &str,
    path: &Path,
) -> Result<()> {
    let parsed = value
        .map(|value| value.joined(separator).parse())
        .transpose();
    let parsed = parsed.map_err(|error| Error::file(path, error))?;
    *setting = setting.take().or(parsed);
    Ok(())
}

impl PipelineFile {
    pub fn parse(path: &Path, text: &str) -> Result<Self> {
        parse_settings(&path.display().to_string(), text, VERSION)
            .map_err(|message| Error::new(ErrorKind::File, message))
    }

    /// The file's steps, as one group.
    pub fn as_group(&self) -> StepEntry {
        StepEntry {
            step: self.step.clone(),
            iterations: self.iterations,
            parameters: self.parameters.clone(),
            defines: self.defines.clone(),
            include: self.include.clone(),
            precision: self.precision,
            ..StepEntry::default()
        }
    }

    #[cfg(feature = "video")]
    fn fill_video(&self, video: &mut crate::video::VideoOptions, path: &Path) -> Result<()> {
        fill(&mut video.frames, self.frames.as_ref(), ":", path)?;
        fill(&mut video.decoder, self.decoder.as_ref(), ",", path)?;
        video.ignore_damage |= self.ignore_damage;
        video.codec = video.codec.take().or(self.codec.clone());
        video.crf = video.crf.or(self.crf);
        let options = self
            .encoder_options
            .iter()
            .map(|(key, value)| (key.clone(), value.joined(",")));
        video.encoder_options.splice(..0, options);
        Ok(())
    }

    /// Sets what `job` leaves open. Paths are relative to the file, which is at `path`.
    pub fn fill(&self, job: &mut Job, path: &Path) -> Result<()> {
        let folder = path.parent().unwrap_or(Path::new(""));
        let beside = |text: &String| {
            let NamedPath { name, path } = NamedPath::parse(text);
            let path = match &*path.to_string_lossy() {
                "null" | "-" => path.clone(),
                written => path_in(folder, written),
            };
            NamedPath { name, path }
        };
        let given = job.inputs.clone();
        job.inputs.extend(
            self.inputs
                .iter()
                .map(beside)
                .filter(|input| given.iter().all(|other| other.name != input.name)),
        );
        if job.outputs.is_empty() {
            job.outputs = self.outputs.iter().map(beside).collect();
        }
        job.preview = job.preview.take().or(self
            .preview
            .as_ref()
            .map(|preview| path_in(folder, preview)));
        let board = |device: &String| {
            if device.to_lowercase().contains(".toml") {
                path_in(folder, device).display().to_string()
            } else {
                device.clone()
            }
        };
        job.device = job.device.take().or(self.device.as_ref().map(board));
        fill(&mut job.depth, self.depth.as_ref(), ",", path)?;
        fill(&mut job.range, self.range.as_ref(), ",", path)?;

        job.each |= self.each;
        #[cfg(feature = "video")]
        self.fill_video(&mut job.video, path)?;

        let settings = &mut job.settings;
        fill(&mut settings.size, self.size.as_ref(), "x", path)?;
        fill(&mut settings.grid, self.grid.as_ref(), "x", path)?;
        settings.channels = settings.channels.or(self.channels);
        settings.time = settings.time.or(self.time);
        settings.fps = settings.fps.or(self.fps);
        settings.worksets = settings.worksets.take().or(self.worksets.clone());
        settings.check |= self.check;
        settings.no_optimize |= self.no_optimize;
        Ok(())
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
        KernelOptions {
            defines: self.defines.clone(),
            include: self
                .include
                .iter()
                .map(|include| path_in(folder, include))
                .collect(),
            bind: self.bind.clone(),
            entry: self.entry.clone(),
            writeback: self.writeback.clone(),
            precision: self.precision.map(|precision| precision.0),
        }
    }
}
