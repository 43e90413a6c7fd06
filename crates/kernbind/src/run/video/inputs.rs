//! A job's inputs, frame by frame. The first that moves leads: it gives the times, the length and the sound.

use kernbind_runtime::{Device, Queue};
use kernbind_video::{Frame, Origin, Ratio, ReadOptions, Reader, Source, Timing};

use super::numbered::Numbered;
use super::{FrameRange, is_video, numbered_input};
use crate::execute::Executor;
use crate::plan::{self, Input};
use crate::{Error, Job, Pipeline, Result};

/// Matroska rounds times to milliseconds, so frames that belong together may differ by this.
const SAME_TIME: f64 = 0.0011;

/// One frame of the leading input.
pub(super) struct Tick {
    pub timing: Timing,
    /// What numbered outputs are called.
    pub number: usize,
    /// The frame itself, if it is a video's.
    pub frame: Option<Frame>,
}

enum Feed {
    Video {
        reader: Box<Reader>,
        /// A follower's frame whose time has not come.
        early: Option<Frame>,
    },
    Numbered(Box<Numbered>),
}

pub(super) struct Inputs {
    /// The inputs that move, with their positions among all.
    feeds: Vec<(usize, Feed)>,
    /// The frames that a simulation has left.
    range: FrameRange,
    started: bool,
    pub device: Device,
    pub rate: Ratio,
    pub expected_frames: Option<u64>,
    /// What messages call the leading input.
    pub name: String,
    /// Whether the leading input is a pipe or device.
    pub is_live: bool,
    /// The bits in a sample of the leading input, if it is a video.
    pub depth: Option<u32>,
}

impl Inputs {
    /// Opens `job`'s inputs, and describes them for the planner.
    pub fn open(
        job: &Job,
        pipeline: &Pipeline,
        device: Device,
        videos_at_once: usize,
    ) -> Result<(Self, Vec<Input>)> {
        let settings = &pipeline.settings;
        settings.validate()?;
        let range = job.video.frames.unwrap_or_default();
        let asked_rate = settings.fps.and_then(Ratio::frame_rate);
        let mut inputs = Self {
            feeds: Vec::new(),
            started: false,
            rate: asked_rate.unwrap_or(const { Ratio::new(24, 1).unwrap() }),
            expected_frames: range.end.map(|end| end.saturating_sub(range.first)),
            name: String::new(),
            is_live: false,
            depth: None,
            range,
            device,
        };
        let videos = job
            .inputs
            .iter()
            .filter(|input| is_video(&input.path))
            .count();
        let mut described = Vec::new();
        for (position, input) in job.inputs.iter().enumerate() {
            let (leads, label) = (
                inputs.feeds.is_empty(),
                Source::from_argument(&input.path).to_string(),
            );
            let (source, feed) = if is_video(&input.path) {
                let mut options = ReadOptions::default();
                (options.decoder, options.ignore_damage) = (
                    job.video.decoder.unwrap_or_default().inner(),
                    job.video.ignore_damage,
                );
                (options.cancel, options.frame_rate) = (job.cancel.flag.clone(), asked_rate);
                options.videos_at_once = videos_at_once * videos;
                if leads {
                    (options.first_frame, options.end_frame) = (range.first, range.end);
                    options.for_drawing = pipeline.all_steps().any(|step| {
                        step.call()
                            .is_some_and(|call| call.overlay_binding().is_some())
                    });
                    options.writers = job
                        .outputs
                        .iter()
                        .filter(|output| is_video(&output.path))
                        .count();
                }
                let reader = inputs.open_video(&Source::from_argument(&input.path), &options)?;
                (
                    plan::Source::Frames(reader.info().layout),
                    Feed::Video {
                        reader,
                        early: None,
                    },
                )
            } else if let Some(names) = numbered_input(&input.path) {
                let files = Numbered::open(&input.path, &names, range)?;
                if leads {
                    inputs.expected_frames = Some(files.count);
                }
                (
                    plan::Source::Varying(files.first.clone()),
                    Feed::Numbered(Box::new(files)),
                )
            } else {
                described.push(job.read(input)?.into());
                continue;
            };
            if leads {
                inputs.name.clone_from(&label);
            }
            inputs.feeds.push((position, feed));
            described.push(Input {
                name: input.name.clone(),
                label,
                source,
            });
        }
        Ok((inputs, described))
    }

    fn open_video(&mut self, source: &Source, options: &ReadOptions) -> Result<Box<Reader>> {
        let reader = Reader::open(source, &self.device, options)?;
        self.device = reader.device().clone();
        if self.feeds.is_empty() {
            let info = reader.info();
            (self.rate, self.expected_frames) = (info.frame_rate, info.expected_frames);
            (self.is_live, self.depth) = (source.is_live(), Some(info.layout.format.depth));
        }
        Ok(Box::new(reader))
    }

    /// Whether nothing says when to stop.
    pub fn is_endless(&self) -> bool {
        self.feeds.is_empty() && self.range.end.is_none()
    }

    /// What an output inherits from the leading video.
    pub fn take_origin(&mut self) -> Option<Origin> {
        match self.feeds.first_mut()? {
            (_, Feed::Video { reader, .. }) => reader.take_origin(),
            (_, Feed::Numbered(_)) => None,
        }
    }

    /// Gives `executor` each input's next frame. An input that ends before the leader keeps its last.
    pub fn supply(&mut self, executor: &mut Executor) -> Result<Option<Tick>> {
        let queue = executor.queue().clone();
        let Some(tick) = self.lead(executor, &queue)? else {
            return Ok(None);
        };
        for (position, feed) in self.feeds.iter_mut().skip(1) {
            match feed {
                Feed::Numbered(files) => {
                    if let Some(picture) = files.next()? {
                        executor.supply(*position, [queue.upload(picture.numbers.into_bytes())?]);
                    }
                }
                Feed::Video { reader, early } => {
                    // Before its own start, a video shows its first frame.
                    let mut needs_one = !self.started;
                    while let Some(frame) = early
                        .take()
                        .map_or_else(|| reader.read(), |frame| Ok(Some(frame)))?
                    {
                        if !std::mem::take(&mut needs_one)
                            && frame.timing.seconds() > tick.timing.seconds() + SAME_TIME
                        {
                            *early = Some(frame);
                            break;
                        }
                        executor.supply(*position, frame.planes);
                    }
                }
            }
        }
        self.started = true;
        Ok(Some(tick))
    }

    fn lead(&mut self, executor: &mut Executor, queue: &Queue) -> Result<Option<Tick>, Error> {
        let counted = |index: u64, number: usize| Tick {
            timing: Timing::regular(index, self.rate),
            frame: None,
            number,
        };
        Ok(match self.feeds.first_mut() {
            Some((position, Feed::Video { reader, .. })) => reader.read()?.map(|mut frame| {
                executor.supply(*position, std::mem::take(&mut frame.planes));
                Tick {
                    timing: frame.timing,
                    number: frame.timing.index as usize,
                    frame: Some(frame),
                }
            }),
            Some((position, Feed::Numbered(files))) => match files.next()? {
                Some(picture) => {
                    executor.supply(*position, [queue.upload(picture.numbers.into_bytes())?]);
                    Some(counted(picture.index, picture.number))
                }
                None => None,
            },
            None => {
                let index = self.range.first;
                self.range.first += 1;
                self.range
                    .end
                    .is_none_or(|end| index < end)
                    .then(|| counted(index, index as usize))
            }
        })
    }
}
