//! A whole run on files: all that the flags of `kernbind run` can say.

mod choice;
mod each;
#[cfg(feature = "video")]
mod encoding;
mod file;
#[cfg(feature = "video")]
mod film;
#[cfg(feature = "video")]
mod frames;
mod inputs;
#[cfg(feature = "video")]
pub mod live;
pub(crate) mod options;
mod outputs;
mod run;
mod steps;
mod timeline;

use std::path::PathBuf;
use std::time::Instant;

use kernbind_runtime::Device;

pub use self::options::Job;
use crate::device::requested;
use crate::error::{Error, Result};
use crate::stats::peak_host_bytes;
use crate::{NamedPath, Pipeline, Stats};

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
            false => job.run_once(&pipeline, None)?,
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
        let mut inputs = job.open(&pipeline, 1)?;
        let (device, plan) =
            match job.with_still(&pipeline, &inputs, &destinations, |_, tiled| {
                Ok(tiled.tiling.to_string())
            })? {
                Some(tiling) => (inputs.device, tiling),
                None => inputs
                    .plan(&pipeline, &destinations)
                    .map(|own| (own.device, own.plan.to_string()))?,
            };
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
        match &self.select_devices()?[..] {
            [only] => Ok(only.clone()),
            _ => Err(Error::usage(
                "only the tiles of a still are shared among devices; give one",
            )),
        }
    }

    /// The same, or each of several that were asked for.
    fn select_devices(&self) -> Result<Vec<Device>> {
        let names = requested(self.device.as_deref()).unwrap_or_else(|| "auto".to_owned());
        // A board's file may have a comma in its name.
        let several = |error| match names.contains(',') {
            true => names
                .split(',')
                .map(|name| Device::select(name.trim()))
                .collect(),
            false => Err(error),
        };
        let devices: Vec<Device> = Device::select(&names)
            .map(|only| vec![only])
            .or_else(several)?;
        match devices
            .iter()
            .enumerate()
            .find(|(number, device)| devices[..*number].contains(device))
        {
            Some((_, twice)) => Err(Error::usage(format!(
                "{twice} is named twice; give each device once"
            ))),
            None => Ok(devices),
        }
    }

    fn has_several(&self) -> bool {
        self.each
            || self
                .outputs
                .iter()
                .any(|output| kernbind_data::is_folder(&output.path))
    }
}
