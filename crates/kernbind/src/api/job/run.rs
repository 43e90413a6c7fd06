//! Runs a job on one set of inputs: opens its sources and sinks, and hands them to the run loop.

use std::path::PathBuf;

use kernbind_data::NewFolders;
use kernbind_plan::Outlook;
use kernbind_run::tiles::Tiled;

use super::Job;
use super::each::Turn;
use super::inputs::Inputs;
use super::outputs::{Destination, wants};
use crate::error::{Error, ErrorKind, Result};
use crate::run::files;
use crate::run::tiles::StillJob;
use crate::stats::timed;
use crate::{Cancel, Pipeline, Stats};

impl Job {
    /// Runs the job, alone or as a `turn` among others.
    pub(super) fn run_once(&self, pipeline: &Pipeline, turn: Option<Turn>) -> Result<Stats> {
        let destinations = self.destinations()?;
        let folders = Vec::from_iter(destinations.iter().filter_map(Destination::folder));
        let _folders = NewFolders::make(folders.iter().map(PathBuf::as_path))?;
        self.check(&destinations)?;
        let mut inputs = self.open(pipeline, turn.map_or(1, |turn| turn.at_once))?;
        let run = |still: &StillJob, tiled| still.run(tiled, &self.cancel);
        if let Some((finished, mut stats)) =
            self.with_still(pipeline, &inputs, &destinations, run)?
        {
            files::commit([Ok(finished.files)].into_iter(), || self.cancel.check())?;
            stats.seconds.add(inputs.seconds);
            return Ok(Stats {
                device_reason: inputs.device_reason,
                ..stats
            });
        }
        let mut planned = inputs.plan(pipeline, &destinations)?;
        if let Some(Turn { file, .. }) = turn {
            for note in &mut planned.plan.notes {
                *note = format!("{}: {note}", file.display());
            }
        }
        let is_endless = inputs.timeline.as_ref().is_some_and(|line| line.is_endless);
        if is_endless
            && !destinations
                .iter()
                .all(|output| output.is_standard_output())
        {
            return Err(Error::usage(
                "no input says how many frames to make; give `--frames 0:COUNT`",
            ));
        }
        // An interrupt is how a recording ends, so its last frame and its files are still finished.
        let cancel = match inputs.is_live() {
            true => Cancel::default(),
            false => self.cancel.clone(),
        };
        let mut executor = planned.start()?;
        executor.obey(&cancel.flag);
        if inputs.timeline.is_some() && !inputs.is_live() {
            executor.add_slots();
        }
        let mut sinks = self.sinks(&destinations, inputs.timeline.as_mut(), &executor)?;

        let mut frames = 0;
        let on_progress = |count| {
            frames = count;
            self.report(inputs.timeline.as_ref(), frames, false);
            Ok(self.cancel.check()?)
        };
        let (clock, sources) = (pipeline.settings.clock(), &mut inputs.sources);
        let outcome = kernbind_run::frames(&mut executor, clock, sources, &mut sinks, on_progress);
        self.report(inputs.timeline.as_ref(), frames, true);
        outcome.or_else(|error| self.keep_recording(error.into(), &inputs, frames))?;
        executor.finish()?;
        cancel.check()?;
        for sink in &mut sinks {
            sink.after_last_frame(&mut executor)?;
        }

        let (mut stats, device) = (Stats::of(&executor), executor.queue().device().clone());
        // Encoding a still may need the memory that the working buffers had.
        drop(executor);
        if inputs.timeline.is_none() {
            device.trim();
        }
        let outputs = sinks.into_iter().map(|sink| Ok(sink.finish()?));
        timed(&mut stats.seconds.write, || {
            files::commit(outputs, || cancel.check())
        })?;
        // Decoders and encoders move bytes on queues of their own.
        if let Some(timeline) = &inputs.timeline {
            stats.count(timeline.counted_on(&device, pipeline.has_shaders()));
        }
        stats.device_reason = inputs.device_reason.take();
        Ok(stats)
    }

    /// What `action` makes of the job in tiles, if it is to run so.
    pub(super) fn with_still<T>(
        &self,
        pipeline: &Pipeline,
        inputs: &Inputs,
        destinations: &[Destination],
        action: impl FnOnce(&StillJob, Tiled) -> Result<T>,
    ) -> Result<Option<T>> {
        if inputs.timeline.is_some() {
            return Ok(None);
        }
        let still = StillJob {
            pipeline,
            wants: &wants(destinations),
            destinations: &destinations
                .iter()
                .map(|own| self.for_tiles(own))
                .collect::<Result<Vec<_>>>()?,
            devices: &[std::slice::from_ref(&inputs.device), &inputs.other_devices].concat(),
            outlook: Outlook {
                is_one_shot: true,
                ..Outlook::ONCE
            },
        };
        still
            .tiled(&inputs.described)?
            .map(|tiled| action(&still, tiled))
            .transpose()
    }

    /// Returns `error`, unless it is only the end of a recording that has some `frames`.
    fn keep_recording(&self, error: Error, inputs: &Inputs, frames: u64) -> Result<()> {
        let is_over = inputs.is_live() && self.cancel.check().is_err() && frames > 0;
        // An interrupt also ends whatever feeds a pipe, perhaps amid a frame.
        if !is_over || !matches!(error.kind(), ErrorKind::Cancelled | ErrorKind::File) {
            return Err(error);
        }
        log::info!("interrupted; the {frames} frames so far are kept");
        Ok(())
    }
}
