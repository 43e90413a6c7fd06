//! Plans a job once, and runs the plan for each frame while decoders and encoders work beside it.

use std::collections::VecDeque;
use std::path::Path;

use kernbind_runtime::{Device, Event};
use kernbind_video::Timing;

use super::Progress;
use super::inputs::Inputs;
use super::outputs::{self, Outputs};
use crate::api::job::Destinations;
use crate::execute::{Executor, Moment};
use crate::plan::{Plan, target};
use crate::stats::{Seconds, timed};
use crate::{Error, ErrorKind, Job, Pipeline, Result, Settings, Stats};

/// The frames whose kernels may be queued at once. Each holds its buffers until they have run.
const IN_FLIGHT: usize = 4;

/// Keeps the host from running far ahead of the device.
#[derive(Default)]
pub(super) struct Pace(VecDeque<Event>);

impl Pace {
    /// Queues the work for the frame at `timing`, and waits for that of an earlier one.
    pub fn run(
        &mut self,
        executor: &mut Executor,
        timing: Timing,
        rate: f64,
        settings: &Settings,
    ) -> Result<()> {
        executor.run(Moment {
            frame: timing.index as i32,
            time: timing.seconds() + settings.time.unwrap_or(0.0),
            time_step: 1.0 / settings.fps.unwrap_or(rate),
        })?;
        self.0.push_back(executor.queue().marker()?);
        if self.0.len() > IN_FLIGHT
            && let Some(oldest) = self.0.pop_front()
        {
            timed(&mut executor.seconds.compute, || oldest.wait())?;
        }
        Ok(())
    }
}

impl Job {
    fn plan_frames(
        &self,
        pipeline: &Pipeline,
        device: Device,
        destinations: &Destinations,
        videos_at_once: usize,
        seconds: &mut Seconds,
    ) -> Result<(Inputs, Plan)> {
        let (inputs, described) = timed(&mut seconds.read, || {
            Inputs::open(self, pipeline, device, videos_at_once)
        })?;
        let target = target(&inputs.device, &pipeline.settings);
        let plan = timed(&mut seconds.compile, || {
            Plan::new(pipeline, described, &destinations.wants(), target, true)
        })?;
        Ok((inputs, plan))
    }

    /// The plan for one frame.
    pub(crate) fn show_frames(&self, pipeline: &Pipeline) -> Result<(Device, Plan)> {
        let destinations = outputs::destinations(self)?;
        let (inputs, plan) = self.plan_frames(
            pipeline,
            self.select_device()?,
            &destinations,
            1,
            &mut Seconds::default(),
        )?;
        Ok((inputs.device.clone(), plan))
    }

    /// Runs the job, which shares the device's decoders with others if there are more `videos_at_once`.
    pub(crate) fn run_frames(&self, pipeline: &Pipeline, videos_at_once: usize) -> Result<Stats> {
        let destinations = outputs::destinations(self)?;
        outputs::check(self, &destinations)?;
        let mut seconds = Seconds::default();
        let device = timed(&mut seconds.start, || self.select_device())?;
        let before = device.counters();
        let (mut inputs, plan) = self.plan_frames(
            pipeline,
            device.clone(),
            &destinations,
            videos_at_once,
            &mut seconds,
        )?;
        if inputs.is_endless()
            && destinations
                .list
                .iter()
                .any(|output| output.path != Path::new("-"))
        {
            return Err(Error::usage(
                "no input says how many frames to make; give `--frames 0:COUNT`",
            ));
        }
        let mut executor = Executor::new(plan, &inputs.device, seconds)?;
        // A recording's last frame is finished, however long its loops.
        if !inputs.is_live {
            executor.obey(&self.cancel);
        }
        let mut outputs = Outputs::create(self, destinations, &mut inputs, &executor)?;

        let mut frames = 0;
        let outcome = self.loop_over_frames(
            pipeline,
            &mut inputs,
            &mut executor,
            &mut outputs,
            &mut frames,
        );
        self.report(&inputs, frames, true);
        // An interrupt also ends whatever feeds a pipe, perhaps amid a frame.
        let is_recording_over = inputs.is_live && self.cancel.check().is_err() && frames > 0;
        match outcome {
            Err(error)
                if is_recording_over
                    && matches!(error.kind(), ErrorKind::Cancelled | ErrorKind::File) =>
            {
                log::info!("interrupted; the {frames} frames so far are kept");
            }
            outcome => outcome?,
        }
        executor.finish()?;
        let mut seconds_writing = 0.0;
        let prepared = timed(&mut seconds_writing, || outputs.finish(&mut executor))?;
        if !inputs.is_live {
            self.cancel.check()?;
        }
        prepared
            .commit()?
            .iter()
            .for_each(|warning| log::warn!("{warning}"));

        // Decoders and encoders move bytes on queues of their own.
        let mut stats = executor.stats();
        let used = executor.queue().device();
        stats.count(if *used == device {
            used.counters() - before
        } else {
            used.counters()
        });
        stats.seconds.write += seconds_writing;
        Ok(stats)
    }

    fn loop_over_frames(
        &self,
        pipeline: &Pipeline,
        inputs: &mut Inputs,
        executor: &mut Executor,
        outputs: &mut Outputs,
        frames: &mut u64,
    ) -> Result<()> {
        let mut pace = Pace::default();
        while !outputs.closed {
            self.report(inputs, *frames, false);
            self.cancel.check()?;
            let mut seconds = executor.seconds;
            let Some(tick) = timed(&mut seconds.read, || inputs.supply(executor))? else {
                break;
            };
            pace.run(
                executor,
                tick.timing,
                inputs.rate.value(),
                &pipeline.settings,
            )?;
            timed(&mut seconds.write, || outputs.add(&tick, executor))?;
            (executor.seconds.read, executor.seconds.write) = (seconds.read, seconds.write);
            *frames += 1;
        }
        Ok(())
    }

    fn report(&self, inputs: &Inputs, frames: u64, ended: bool) {
        if let Some(handler) = &self.video.progress {
            handler.0(Progress {
                name: &inputs.name,
                expected_frames: inputs.expected_frames,
                is_live: inputs.is_live,
                frames,
                ended,
            });
        }
    }
}
