//! A whole run on files: all that the flags of `kernbind run` can say.

mod choice;
mod each;
mod file;
#[cfg(feature = "video")]
mod frames;
mod inputs;
pub(crate) mod options;
mod outputs;
mod run;
mod steps;
mod timeline;

use std::path::PathBuf;
use std::time::Instant;

use kernbind_runtime::Device;

use crate::device::requested;
use crate::error::{Error, Result};
use crate::run::Planned;
use crate::stats::peak_host_bytes;
use crate::{Cancel, Depth, KernelOptions, NamedPath, Pipeline, Range, Settings, Stats};

/// Steps, with the files that they read and write.
///
/// What is set here overrides what a pipeline file among the steps says.
///
/// ```no_run
/// use kernbind::{Job, NamedPath, StepSource};
///
/// let mut job = Job::new();
/// job.steps.push(StepSource::Named("blur".into()));
/// job.inputs.push(NamedPath::parse("in.mp4"));
/// job.outputs.push(NamedPath::parse("soft.mp4"));
/// println!("{}", job.run()?);
/// # Ok::<(), kernbind::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Job {
    /// The steps, in order.
    pub steps: Vec<StepSource>,
    /// The files to read.
    pub inputs: Vec<NamedPath>,
    /// The files to write. `null` stands for computing everything and keeping nothing.
    pub outputs: Vec<NamedPath>,
    /// Values for [`Pipeline::set`], by name.
    pub parameters: Vec<(String, String)>,
    /// Iteration counts, for one step or for each.
    pub iterations: Vec<(Option<String>, u32)>,
    /// How to read the kernels.
    pub kernel: KernelOptions,
    /// What holds for all the steps.
    pub settings: Settings,
    /// The device, as [`Device::select`](crate::Device::select) takes it. By default `KERNBIND_DEVICE`, or else `auto`.
    pub device: Option<String>,
    /// The type of the samples in picture outputs. By default that of their source.
    pub depth: Option<Depth>,
    /// The values that become 0 and full scale in picture outputs.
    pub range: Option<Range>,
    /// A picture to draw of the result.
    pub preview: Option<PathBuf>,
    /// Whether each unnamed input is worked on alone. Outputs are then folders, written with a final `/`.
    pub each: bool,
    /// How video is read and written.
    #[cfg(feature = "video")]
    pub video: crate::video::VideoOptions,
    /// Ends the run when raised. No output is then changed.
    pub cancel: Cancel,
}

/// Where a step comes from.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum StepSource {
    /// A `.cl` file, a `.toml` pipeline, or the name of a built-in.
    Named(PathBuf),
    /// A kernel's text.
    Text(String),
    /// Steps that are ready. The job's settings hold, not the pipeline's.
    Pipeline(Box<Pipeline>),
}

impl Job {
    /// A job with nothing set.
    pub fn new() -> Self {
        Self::default()
    }

    /// Runs the steps and writes the outputs. Each output appears whole or not at all.
    pub fn run(&self) -> Result<Stats> {
        let start = Instant::now();
        let (job, pipeline) = self.resolve(&mut Vec::new())?;
        if job.outputs.is_empty() && job.preview.is_none() {
            return Err(Error::usage(
                "there is nothing to write; give `-o FILE`, `--preview FILE.png`, or `-o null` to keep nothing",
            ));
        }
        let mut stats = match job.has_several() {
            true => job.run_each(&pipeline)?,
            false => job.run_once(&pipeline, 1)?,
        };
        stats.peak_host_bytes = peak_host_bytes();
        stats.seconds.total = start.elapsed().as_secs_f64();
        Ok(stats)
    }

    /// The plan and the generated code. Nothing is run or written.
    pub fn show(&self) -> Result<String> {
        let (job, pipeline) = self.resolve(&mut Vec::new())?;
        let job = if job.has_several() {
            job.split()?.swap_remove(0).1
        } else {
            job
        };
        let destinations = job.destinations()?;
        let Planned { device, plan, .. } =
            job.open(&pipeline, 1)?.plan(&pipeline, &destinations)?;
        Ok(format!(
            "// For {} ({})\n{plan}",
            device.id(),
            device.info().name
        ))
    }

    /// The files that a run reads, as far as they can be told: kernels, their imports, and inputs.
    pub(crate) fn sources(&self) -> Vec<PathBuf> {
        let mut files = Vec::new();
        let inputs = self
            .resolve(&mut files)
            .map_or_else(|_| self.inputs.clone(), |(job, _)| job.inputs);
        files.extend(inputs.into_iter().map(|input| input.path));
        files
    }

    /// The device that was asked for, or else a GPU if there is one.
    pub(crate) fn select_device(&self) -> Result<Device> {
        Ok(Device::select(
            requested(self.device.as_deref())
                .as_deref()
                .unwrap_or("auto"),
        )?)
    }

    fn has_several(&self) -> bool {
        self.each
            || self
                .outputs
                .iter()
                .any(|output| kernbind_data::is_folder(&output.path))
    }
}
