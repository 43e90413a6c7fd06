//! A whole run on files: all that the flags of `kernbind run` can say.

mod choice;
mod each;
mod file;
mod save;
mod steps;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::Instant;

use kernbind_data::{Depth, Format, Range, ReadOptions};
use kernbind_runtime::{Device, DeviceKind};

use self::choice::Load;
pub(crate) use self::save::Destinations;
use crate::error::{Error, Result};
use crate::execute::{Executor, Moment};
use crate::plan::{Input, Plan, target};
use crate::stats::{peak_host_bytes, timed};
use crate::{Cancel, Data, KernelOptions, Pipeline, Settings, Stats};

/// Steps, with the files that they read and write.
///
/// What is set here overrides what a pipeline file among the steps says.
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
    /// The device, as [`Device::select`] takes it. By default `KERNBIND_DEVICE`, or else `auto`.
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

/// A file, and perhaps the name of the data in it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NamedPath {
    /// The name that bindings know the data by.
    pub name: Option<String>,
    /// The file.
    pub path: PathBuf,
}

impl NamedPath {
    /// Reads `FILE` or `NAME=FILE`. A file that exists under the whole text is taken as it is.
    pub fn parse(text: impl AsRef<OsStr>) -> Self {
        let whole = Path::new(text.as_ref());
        let is_name = |name: &str| {
            !name.is_empty()
                && name
                    .chars()
                    .all(|c| c.is_alphanumeric() || "_:.".contains(c))
        };
        let split = whole.to_str().and_then(|text| text.split_once('='));
        match split.filter(|(name, _)| is_name(name) && !whole.exists()) {
            Some((name, path)) => Self {
                name: Some(name.to_owned()),
                path: path.into(),
            },
            None => Self {
                name: None,
                path: whole.to_owned(),
            },
        }
    }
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
        let (device, plan) = job.plan_once(&pipeline)?;
        Ok(format!(
            "// For {} ({})\n{plan}",
            device.id(),
            device.info().name
        ))
    }

    /// The files that a run reads, as far as they can be told: kernels, their imports, and inputs.
    pub fn sources(&self) -> Vec<PathBuf> {
        let mut files = Vec::new();
        let inputs = self
            .resolve(&mut files)
            .map_or_else(|_| self.inputs.clone(), |(job, _)| job.inputs);
        files.extend(inputs.into_iter().map(|input| input.path));
        files
    }

    /// The device that was asked for, unless the choice is left to us.
    fn named_device(&self) -> Option<String> {
        let name = self
            .device
            .clone()
            .or_else(|| std::env::var("KERNBIND_DEVICE").ok());
        name.filter(|name| !name.is_empty() && !name.eq_ignore_ascii_case("auto"))
    }

    /// The device that was asked for, or else a GPU if there is one.
    pub(crate) fn select_device(&self) -> Result<Device> {
        Ok(Device::select(
            self.named_device().as_deref().unwrap_or("auto"),
        )?)
    }

    fn has_several(&self) -> bool {
        self.each
            || self
                .outputs
                .iter()
                .any(|output| each::is_folder(&output.path))
    }

    /// Runs on one set of inputs, beside others if there are more `at_once`.
    #[cfg_attr(not(feature = "video"), expect(unused_variables))]
    fn run_once(&self, pipeline: &Pipeline, at_once: usize) -> Result<Stats> {
        #[cfg(feature = "video")]
        if self.has_frames() {
            return self.run_frames(pipeline, at_once);
        }
        self.run_still(pipeline)
    }

    fn plan_once(&self, pipeline: &Pipeline) -> Result<(Device, Plan)> {
        #[cfg(feature = "video")]
        if self.has_frames() {
            return self.show_frames(pipeline);
        }
        self.plan_still(pipeline, &Destinations::new(self)?, &mut Stats::default())
    }

    /// Reads one still input.
    pub(crate) fn read(&self, input: &NamedPath) -> Result<Data> {
        let mut options = ReadOptions::default();
        let is_raw = matches!(
            Format::from_path(&input.path),
            Ok(Format::R16 | Format::R32)
        );
        let size = self.settings.size.as_ref().filter(|_| is_raw);
        options.size =
            size.map(|size| [0, 1, 2].map(|axis| size.extents().get(axis).copied().unwrap_or(1)));
        // A size that a raw file does not have may be the output's alone.
        let data = Data::read_with(&input.path, &options).or_else(|error| match size {
            Some(_) => Data::read(&input.path).map_err(|_| error),
            None => Err(error),
        })?;
        Ok(Data {
            name: input.name.clone(),
            ..data
        })
    }

    /// Starts the device that was asked for, or else the one that suits `load`, and says why that.
    fn start_device(&self, pipeline: &Pipeline, load: Load) -> Result<(Device, Option<String>)> {
        let (device, reason) = match self.named_device() {
            Some(_) => (self.select_device()?, None),
            None => {
                choice::choose(pipeline, load).map(|(device, reason)| (device, Some(reason)))?
            }
        };
        device.queue()?;
        Ok((device, reason))
    }

    /// Reads the inputs while the device starts, and plans the run. Notes the times and the choice in `stats`.
    fn plan_still(
        &self,
        pipeline: &Pipeline,
        destinations: &Destinations,
        stats: &mut Stats,
    ) -> Result<(Device, Plan)> {
        let seconds = &mut stats.seconds;
        let file_bytes = self
            .inputs
            .iter()
            .filter_map(|input| Some(input.path.metadata().ok()?.len()))
            .sum();
        let (started, inputs) = std::thread::scope(|scope| {
            let starting = scope.spawn(|| {
                timed(&mut seconds.start, || {
                    self.start_device(pipeline, Load::of_bytes(file_bytes))
                })
            });
            let inputs = timed(&mut seconds.read, || {
                self.inputs
                    .iter()
                    .map(|input| self.read(input))
                    .collect::<Result<Vec<_>>>()
            });
            (
                starting
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
                inputs,
            )
        });
        let (inputs, (mut device, mut reason)) = (inputs?, started?);
        // A small file may hold a large picture.
        if reason.is_some() && device.info().kind == DeviceKind::Cpu {
            (device, reason) = timed(&mut seconds.start, || {
                self.start_device(pipeline, Load::of_data(inputs.iter()))
            })?;
        }
        stats.device_reason = reason;
        let (inputs, target) = (
            inputs.into_iter().map(Input::from).collect(),
            target(&device, &pipeline.settings),
        );
        let plan = timed(&mut seconds.compile, || {
            Plan::new(pipeline, inputs, &destinations.wants(), target, false)
        })?;
        Ok((device, plan))
    }

    fn run_still(&self, pipeline: &Pipeline) -> Result<Stats> {
        let destinations = Destinations::new(self)?;
        destinations.check()?;
        let mut early = Stats::default();
        let (device, plan) = self.plan_still(pipeline, &destinations, &mut early)?;
        let mut executor = Executor::new(plan, &device, early.seconds)?;
        executor.obey(&self.cancel);
        executor.run(Moment::first(&pipeline.settings))?;
        executor.finish()?;
        self.cancel.check()?;
        let documents = destinations.download(&mut executor)?;
        let mut stats = Stats {
            device_reason: early.device_reason,
            ..executor.stats()
        };
        // Encoding may need the memory that the working buffers had.
        drop(executor);
        device.trim();
        timed(&mut stats.seconds.write, || destinations.write(documents))?;
        Ok(stats)
    }
}
