//! Opens the inputs and videos of a job that runs once for each of some frames.

use kernbind_data::{Depth, NumberedReader, Sequence};
use kernbind_run::{source, warn};
use kernbind_runtime::Device;
use kernbind_video::{Ladder, Ratio, ReadOptions, Reader, Source, is_video};

use super::Job;
use super::inputs::Inputs;
use super::timeline::Timeline;
use crate::bind::{Input, InputKind};
use crate::error::{Error, Result};
use crate::options::video::FrameRange;
use crate::pipeline::Call;
use crate::stats::{Seconds, timed};
use crate::{Data, NamedPath, Pipeline};

const USUAL_RATE: Ratio = Ratio::new(24, 1).unwrap();

impl Job {
    pub(super) fn has_frames(&self) -> bool {
        let is_numbered = |input: &NamedPath| Sequence::of_input(&input.path).is_some();
        self.video.frames.is_some()
            || self.video.trim.is_some()
            || count_videos(&self.inputs) + self.count_encoders() > 0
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
        let rate = pipeline
            .settings
            .fps
            .and_then(Ratio::frame_rate)
            .unwrap_or(USUAL_RATE);
        let range = self.range_at(rate)?;
        let mut timeline = Timeline {
            name: String::new(),
            expected_frames: range.end.map(|end| end.saturating_sub(range.first)),
            first_seconds: range.first as f64 / rate.value(),
            is_endless: false,
            is_live: false,
            depth: None,
            rate,
            origins: Vec::new(),
            baseline: (
                device.clone(),
                crate::device::counters(&device, pipeline.has_shaders()),
            ),
        };
        let mut inputs = Inputs::new(device);
        for (input, file) in self.inputs.iter().enumerate() {
            let (leads, origin) = (inputs.sources.is_empty(), Source::from_argument(&file.path));
            let kind = if is_video(&file.path) {
                let options = self.decoding(pipeline, leads, at_once);
                let mut reader = Reader::open(&origin, &inputs.device, &options)?;
                if leads {
                    timeline.take_after(&mut reader);
                    warn_of_unseen_overlays(pipeline, &reader);
                }
                inputs.device = reader.device().clone();
                let layout = reader.info().layout;
                inputs
                    .sources
                    .push(Box::new(source::Video::new(input, reader)));
                InputKind::Frames(layout)
            } else if let Some(names) = Sequence::of_input(&file.path) {
                let mut reader = NumberedReader::open(&names, range.first, range.end)?;
                warn(reader.warnings.drain(..));
                if leads {
                    timeline.expected_frames = Some(reader.count);
                }
                let first = Data::from_document(reader.first.clone());
                inputs.sources.push(Box::new(source::Numbered {
                    input,
                    name: file.name.clone(),
                    reader,
                    rate,
                }));
                InputKind::Varying(first)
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
            note_what_carries_over(pipeline, range);
            timeline.is_endless = range.end.is_none();
            let frames = range.first..range.end.unwrap_or(u64::MAX);
            inputs
                .sources
                .push(Box::new(source::Counter { frames, rate }));
        }
        inputs.timeline = Some(timeline);
        Ok(inputs)
    }

    /// The frames that were asked for, of those that come at a constant `rate`.
    fn range_at(&self, rate: Ratio) -> Result<FrameRange> {
        let number = |seconds: f64| (seconds * rate.value() - 1e-6).ceil() as u64;
        match (self.video.frames, self.video.trim) {
            (Some(_), Some(_)) => Err(Error::usage(
                "--frames and --trim both choose frames; leave one out",
            )),
            (_, Some(trim)) => Ok(FrameRange {
                first: number(trim.start),
                end: trim.end.map(number),
            }),
            (frames, None) => Ok(frames.unwrap_or_default()),
        }
    }

    fn count_encoders(&self) -> usize {
        let rungs = self
            .video
            .ladder
            .as_ref()
            .map_or(0, |heights| heights.0.len());
        let ladders = self
            .outputs
            .iter()
            .filter_map(|output| Ladder::at(&output.path));
        count_videos(&self.outputs) + rungs * ladders.count()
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
            options.start_seconds = self.video.trim.map(|trim| trim.start);
            options.end_seconds = self.video.trim.and_then(|trim| trim.end);
            (options.writers, options.retimes) = (self.count_encoders(), true);
        }
        options
    }
}

impl Timeline {
    fn take_after(&mut self, leader: &mut Reader) {
        self.origins
            .extend(std::iter::from_fn(|| leader.take_origin()));
        let info = leader.info();
        (self.rate, self.expected_frames) = (info.frame_rate, info.expected_frames);
        self.first_seconds = leader.next_seconds().unwrap_or(0.0);
        self.is_live = leader.source().is_live();
        self.depth = Some(match info.layout.format.depth {
            ..=8 => Depth::Eight,
            _ => Depth::Sixteen,
        });
    }
}

/// A simulation's frames follow from one another only through `persist`.
fn note_what_carries_over(pipeline: &Pipeline, range: FrameRange) {
    let FrameRange { first, end } = range;
    let persists = pipeline.bindings().any(|own| own.persist);
    let steps_in_time = (pipeline.calls())
        .any(|call| call.kernel.parsed.uses_global("TimeInc") || call.gives_global("TimeInc"));
    if persists && first > 0 {
        log::info!(
            "the simulation starts afresh at frame {first}, since the frames before it are not run; start at 0 to have them"
        );
    } else if !persists && steps_in_time && end.is_none_or(|end| end > first + 1) {
        log::info!(
            "each frame starts from the inputs, and nothing carries over; mark a simulation's state with `persist`"
        );
    }
}

/// A video that should be marked must not go out unmarked without a word.
fn warn_of_unseen_overlays(pipeline: &Pipeline, leader: &Reader) {
    let (info, first) = (leader.info(), leader.next_seconds().unwrap_or(0.0));
    let length = info
        .expected_frames
        .map_or(f64::MAX, |count| count as f64 / info.frame_rate.value());
    for during in pipeline
        .calls()
        .filter_map(|call| call.overlay.during().ok()?)
    {
        if during.start >= first + length || during.end.is_some_and(|end| end <= first) {
            log::warn!(
                "{}: its frames from {first:.3} s on are all outside `during`, so no watermark shows",
                leader.source()
            );
        }
    }
}

fn count_videos(files: &[NamedPath]) -> usize {
    files.iter().filter(|file| is_video(&file.path)).count()
}
