//! The work behind [`Batches`](super::Batches): a run for each video, all into one sink.

use std::path::PathBuf;
use std::sync::mpsc::SyncSender;

use kernbind_data::Format;
use kernbind_runtime::Device;
use kernbind_video::{ReadOptions, Reader, read_in_turn};

use super::{Batch, BatchOptions};
use crate::execute::Executor;
use crate::plan::{self, Input, Outlook, Want};
use crate::run::sink::{Batcher, Sink};
use crate::run::source::{Picks, Source, Tick, Video};
use crate::run::{self, Planned};
use crate::{Cancel, Error, ErrorKind, Pipeline, Result, Seconds};

pub(super) struct Producer {
    pub paths: Vec<PathBuf>,
    pub pipeline: Pipeline,
    pub device: Device,
    pub options: BatchOptions,
    pub stop: Cancel,
}

impl Producer {
    /// Sends every batch, and then the error if there is one.
    pub fn produce(&self, sender: &SyncSender<Result<Batch>>) {
        let batches = sender.clone();
        let deliver = move |data, ticks: &[Tick]| {
            let batch = Batch {
                data,
                frames: ticks.iter().map(|tick| tick.position.index).collect(),
                times: ticks.iter().map(|tick| tick.position.seconds).collect(),
                videos: ticks.iter().map(|tick| tick.clip).collect(),
            };
            let unwanted = |_| Error::new(ErrorKind::Cancelled, "no one wants the batches");
            batches.send(Ok(batch)).map_err(unwanted)
        };
        let mut sinks: [Box<dyn Sink>; 1] = [Box::new(Batcher::new(self.options.batch, deliver))];
        let play = |(video, mut executor)| {
            let (settings, on_progress) = (&self.pipeline.settings, |_| self.stop.check());
            run::frames(
                &mut executor,
                settings,
                &mut [video],
                &mut sinks,
                on_progress,
            )
        };
        let prepare = |clip, reader| self.prepare(clip, reader);
        let outcome = read_in_turn(&self.paths, &self.device, &self.decoding(), prepare, play);
        let [batcher] = sinks;
        if let Err(error) = batcher.finish().and(outcome) {
            drop(sender.send(Err(error)));
        }
    }

    fn first_pick(&self) -> Option<u64> {
        self.options.picks.as_ref()?.first().copied()
    }

    fn decoding(&self) -> ReadOptions {
        let (mut options, range) = (ReadOptions::default(), self.options.frames);
        options.decoder = self.options.decoder.inner();
        options.end_frame = range.end;
        options.first_frame = self.first_pick().unwrap_or(range.first);
        options.ignore_damage = self.options.ignore_damage;
        options.cancel = self.stop.flag.clone();
        options
    }

    fn prepare(&self, clip: usize, reader: Reader) -> Result<(Box<dyn Source>, Executor)> {
        let inputs = vec![Input {
            name: None,
            label: reader.source().to_string(),
            kind: plan::InputKind::Frames(reader.info().layout),
        }];
        let wants = [Want::File {
            name: None,
            format: Format::Npy,
        }];
        let (device, seconds) = (reader.device(), Seconds::default());
        let planned = Planned::new(
            &self.pipeline,
            inputs,
            &wants,
            device,
            Outlook::FRAMES,
            seconds,
        )?;
        let mut executor = planned.start()?;
        executor.obey(&self.stop);
        if let Some(picks) = self.options.picks.clone() {
            let (wanted, next) = (picks.into_iter(), self.first_pick().unwrap_or(0));
            return Ok((
                Box::new(Picks {
                    reader,
                    wanted,
                    next,
                    clip,
                }),
                executor,
            ));
        }
        let mut video = Video::new(0, reader);
        (video.clip, video.every) = (clip, self.options.every);
        Ok((Box::new(video), executor))
    }
}
