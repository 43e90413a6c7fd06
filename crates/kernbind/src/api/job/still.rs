//! A job that runs once, on data that has no frames.

use kernbind_data::{Format, ReadOptions};
use kernbind_runtime::{Device, DeviceKind};

use super::choice::{self, Load};
use super::{Destinations, Job};
use crate::device::requested;
use crate::error::Result;
use crate::execute::{Executor, Moment};
use crate::plan::{Input, Plan, target};
use crate::stats::timed;
use crate::{Data, NamedPath, Pipeline, Stats};

impl Job {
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
        let (device, reason) = match requested(self.device.as_deref()) {
            Some(_) => (self.select_device()?, None),
            None => {
                choice::choose(pipeline, load).map(|(device, reason)| (device, Some(reason)))?
            }
        };
        device.queue()?;
        Ok((device, reason))
    }

    /// Reads the inputs while the device starts, and plans the run. Notes the times and the choice in `stats`.
    pub(super) fn plan_still(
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

    pub(super) fn run_still(&self, pipeline: &Pipeline) -> Result<Stats> {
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
