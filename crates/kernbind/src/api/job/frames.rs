//! Opens the inputs and videos of a job that runs once for each of some frames.

use std::path::Path;

use kernbind_data::{Depth, NumberedReader, Sequence};
use kernbind_runtime::Device;
use kernbind_video::{Destination, Ratio, ReadOptions, Reader, Source, Writer, is_video};

use super::Job;
use super::inputs::Inputs;
use super::timeline::Timeline;
use crate::error::{Error, Result};
use crate::execute::Executor;
use crate::pipeline::Call;
use crate::plan::{self, Input, Output, Want};
use crate::run::files::warn;
use crate::run::{sink, source};
use crate::stats::{Seconds, timed};
use crate::{Data, NamedPath, Pipeline};

const USUAL_RATE: Ratio = Ratio::new(24, 1).unwrap();

impl Job {
    pub(super) fn has_frames(&self) -> bool {
        let is_numbered = |input: &NamedPath| Sequence::of_input(&input.path).is_some();
        self.video.frames.is_some()
            || count_videos(&self.inputs) + count_videos(&self.outputs) > 0
            || self.inputs.iter().any(is_numbered)
    }

    pub(super) fn open_frames(&self, pipeline: &Pipeline, at_once: usize) -> Result<Inputs> {
        let mut seconds = Seconds::default();
        let device = timed(&mut seconds.start, || self.select_device())?;
        let inputs = timed(&mut seconds.read, || {
            self.open_on(device, pipeline, at_once)
        })?;
        Ok(Inputs { seconds, ..inputs })
    }

    /// Opens each input. The first that moves leads, and else a counter does.
    fn open_on(&self, device: Device, pipeline: &Pipeline, at_once: usize) -> Result<Inputs> {
        pipeline.settings.validate()?;
        let range = self.video.frames.unwrap_or_default();
        let rate = pipeline
            .settings
            .fps
            .and_then(Ratio::frame_rate)
            .unwrap_or(USUAL_RATE);
        let mut timeline = Timeline {
            name: String::new(),
            expected_frames: range.end.map(|end| end.saturating_sub(range.first)),
            is_endless: false,
            is_live: false,
            depth: None,
            rate,
            origins: Vec::new(),
            baseline: (device.clone(), device.counters()),
        };
        let mut inputs = Inputs::new(device);
        for (input, file) in self.inputs.iter().enumerate() {
            let (leads, origin) = (inputs.sources.is_empty(), Source::from_argument(&file.path));
            let kind = if is_video(&file.path) {
                let options = self.decoding(pipeline, leads, at_once);
                let mut reader = Reader::open(&origin, &inputs.device, &options)?;
                if leads {
                    timeline.take_after(&mut reader);
                }
                inputs.device = reader.device().clone();
                let layout = reader.info().layout;
                inputs
                    .sources
                    .push(Box::new(source::Video::new(input, reader)));
                plan::InputKind::Frames(layout)
            } else if let Some(names) = Sequence::of_input(&file.path) {
                let mut reader = NumberedReader::open(&names, range.first, range.end)?;
                warn(reader.warnings.drain(..));
                if leads {
                    timeline.expected_frames = Some(reader.count);
                }
                let first = Data::from_field(reader.first.clone());
                inputs.sources.push(Box::new(source::Numbered {
                    input,
                    reader,
                    rate,
                }));
                plan::InputKind::Varying(first)
            } else {
                inputs.described.push(self.read(file)?.into());
                continue;
            };
            let (name, label) = (file.name.clone(), origin.to_string());
            if leads {
                timeline.name.clone_from(&label);
            }
            inputs.described.push(Input { name, label, kind });
        }
        if inputs.sources.is_empty() {
            timeline.is_endless = range.end.is_none();
            let frames = range.first..range.end.unwrap_or(u64::MAX);
            inputs
                .sources
                .push(Box::new(source::Counter { frames, rate }));
        }
        inputs.timeline = Some(timeline);
        Ok(inputs)
    }

    fn decoding(&self, pipeline: &Pipeline, leads: bool, at_once: usize) -> ReadOptions {
        let mut options = ReadOptions::default();
        options.decoder = self.video.decoder.unwrap_or_default().inner();
        options.ignore_damage = self.video.ignore_damage;
        options.frame_rate = pipeline.settings.fps.and_then(Ratio::frame_rate);
        options.videos_at_once = at_once * count_videos(&self.inputs);
        options.cancel = self.cancel.flag.clone();
        if leads {
            let range = self.video.frames.unwrap_or_default();
            (options.first_frame, options.end_frame) = (range.first, range.end);
            options.for_drawing = pipeline.calls().any(Call::takes_planes);
            options.writers = count_videos(&self.outputs);
        }
        options
    }

    /// What the plan must make for the video `output`.
    pub(super) fn want_frames(&self, output: &NamedPath) -> Want {
        let is_deep = self
            .depth
            .is_some_and(|depth| depth.inner() != Depth::Eight);
        let destination = Destination::from_argument(&output.path);
        let mut format = Writer::format_for_pictures(&destination, &self.video.encoding(), is_deep);
        format.alpha = matches!(self.settings.channels, Some(2 | 4));
        Want::Frame {
            name: output.name.clone(),
            format,
        }
    }

    /// Starts the video at `path`, for the plan's output number `output`.
    pub(super) fn encode(
        &self,
        output: usize,
        path: &Path,
        timeline: &mut Timeline,
        executor: &Executor,
    ) -> Result<sink::Video> {
        let outputs = &executor.plan().interface.outputs;
        let Output::Frame { layout, .. } = outputs[output] else {
            return Err(Error::binding("the plan has no frame for a video"));
        };
        let writer = Writer::create(
            &Destination::from_argument(path),
            executor.queue().device(),
            layout,
            timeline.rate,
            timeline.origins.pop(),
            &self.video.encoding(),
        )?;
        Ok(sink::Video::new(
            output,
            writer,
            timeline.rate,
            outputs.len() == 1,
        ))
    }
}

impl Timeline {
    fn take_after(&mut self, leader: &mut Reader) {
        self.origins
            .extend(std::iter::from_fn(|| leader.take_origin()));
        let info = leader.info();
        (self.rate, self.expected_frames) = (info.frame_rate, info.expected_frames);
        self.is_live = leader.source().is_live();
        self.depth = Some(match info.layout.format.depth {
            ..=8 => Depth::Eight,
            _ => Depth::Sixteen,
        });
    }
}

fn count_videos(files: &[NamedPath]) -> usize {
    files.iter().filter(|file| is_video(&file.path)).count()
}
