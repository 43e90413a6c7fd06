//! Videos' frames through a pipeline, in batches that stay on the device: food for a model.

use std::collections::VecDeque;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread::{self, JoinHandle, ScopedJoinHandle};

use kernbind_data::Format;
use kernbind_runtime::{Device, Region};
use kernbind_video::{ReadOptions, Reader, Source, Timing};

use super::frame_loop::Pace;
use super::{Decoder, FrameRange};
use crate::data::Resident;
use crate::execute::Executor;
use crate::plan::{self, Input, Plan, Want, target};
use crate::{Cancel, Data, Error, ErrorKind, Pipeline, Result, Seconds};

/// The finished batches that wait for the caller.
const READY: usize = 2;
/// A file of this size can keep a card's decoders busy alone. Smaller ones are read side by side.
const LARGE_FILE: u64 = 32 << 20;
/// The most files open at once.
const OPEN_FILES: usize = 8;

/// Which frames go into batches. Start from the default and set fields.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct BatchOptions {
    /// The frames in each batch but the last. By default 32.
    pub batch: usize,
    /// Takes one frame in so many, from each video's first. By default 1.
    pub every: u64,
    /// The part of each video to read.
    pub frames: FrameRange,
    /// What decodes the videos.
    pub decoder: Decoder,
    /// Whether damage is a warning, and not an error.
    pub ignore_damage: bool,
}

impl Default for BatchOptions {
    fn default() -> Self {
        Self {
            batch: 32,
            every: 1,
            frames: FrameRange::default(),
            decoder: Decoder::Auto,
            ignore_damage: false,
        }
    }
}

/// The results for some frames.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Batch {
    /// One array, with the frames along its first axis. Nothing changes it while it is held.
    pub data: Data,
    /// Each frame's number in its video, from 0.
    pub frames: Vec<u64>,
    /// Each frame's presentation time in its video, in seconds.
    pub times: Vec<f64>,
    /// Each frame's video, by its position among the paths.
    pub videos: Vec<usize>,
}

/// Runs a pipeline on the frames of some videos, in order, a little ahead of its caller.
///
/// A batch may span videos. After a failure come the frames before it, the error, and no more.
///
/// ```no_run
/// use kernbind::video::{BatchOptions, Batches};
/// use kernbind::{Device, Pipeline};
///
/// let (tensor, device) = (Pipeline::open("tensor")?, Device::select("auto")?);
/// for batch in Batches::open(["in.mp4"], &tensor, &device, &BatchOptions::default())? {
///     let batch = batch?;
///     assert_eq!(batch.data.shape()?, [batch.frames.len(), 3, 224, 224]);
/// }
/// # Ok::<(), kernbind::Error>(())
/// ```
pub struct Batches {
    // Fields drop in order: the producer finds the receiver gone, and is then joined.
    receiver: Receiver<Result<Batch>>,
    producer: Producer,
}

struct Producer {
    stop: Cancel,
    thread: Option<JoinHandle<()>>,
}

impl Drop for Producer {
    fn drop(&mut self) {
        self.stop.raise();
        drop(self.thread.take().map(JoinHandle::join));
    }
}

impl Batches {
    /// Starts on the videos at `paths`. Each is in turn the first input of `pipeline`.
    pub fn open(
        paths: impl IntoIterator<Item = impl AsRef<Path>>,
        pipeline: &Pipeline,
        device: &crate::Device,
        options: &BatchOptions,
    ) -> Result<Self> {
        if options.batch == 0 || options.every == 0 {
            return Err(Error::usage(
                "a batch's size, and the step between frames, are at least 1",
            ));
        }
        let work = Work {
            paths: paths
                .into_iter()
                .map(|path| path.as_ref().to_owned())
                .collect(),
            pipeline: pipeline.clone(),
            device: device.0.clone(),
            options: options.clone(),
            stop: Cancel::default(),
        };
        for path in work.paths.iter().filter(|path| *path != Path::new("-")) {
            path.metadata().map_err(|error| Error::file(path, error))?;
        }
        let ((sender, receiver), stop) = (mpsc::sync_channel(READY), work.stop.clone());
        let thread = thread::Builder::new()
            .name("kernbind-batches".into())
            .spawn(move || work.produce(&sender));
        let thread = thread.map_err(|error| {
            Error::new(ErrorKind::Device, format!("cannot start a thread: {error}"))
        })?;
        Ok(Self {
            receiver,
            producer: Producer {
                stop,
                thread: Some(thread),
            },
        })
    }

    /// The next batch, whose kernels may still be running. A cancelled wait loses nothing.
    pub(crate) fn next_batch(&mut self, cancel: &Cancel) -> Result<Option<Batch>> {
        let batch = cancel.receive(&self.receiver)?.transpose()?;
        if batch.is_none()
            && let Some(Err(panic)) = self.producer.thread.take().map(JoinHandle::join)
        {
            std::panic::resume_unwind(panic);
        }
        Ok(batch)
    }
}

impl fmt::Debug for Batches {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Batches")
    }
}

impl Iterator for Batches {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Result<Batch>> {
        self.next_batch(&Cancel::default()).transpose()
    }
}

struct Work {
    paths: Vec<PathBuf>,
    pipeline: Pipeline,
    device: Device,
    options: BatchOptions,
    stop: Cancel,
}

impl Work {
    fn produce(&self, sender: &SyncSender<Result<Batch>>) {
        let mut filling = Filling::default();
        let outcome = thread::scope(|scope| {
            let mut opening: VecDeque<(u64, ScopedJoinHandle<_>)> = VecDeque::new();
            let mut waiting = self.paths.iter();
            let most = if self.device.info().shares_host_memory {
                2
            } else {
                OPEN_FILES
            };
            for video in 0..self.paths.len() {
                while opening.len() < most
                    && opening.iter().skip(1).map(|(bytes, _)| bytes).sum::<u64>() < LARGE_FILE
                    && let Some(path) = waiting.next()
                {
                    let bytes = path.metadata().map_or(LARGE_FILE, |found| found.len());
                    opening.push_back((bytes, scope.spawn(move || self.open(path, bytes))));
                }
                let Some((_, opened)) = opening.pop_front() else {
                    break;
                };
                let opened = opened
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic));
                opened
                    .and_then(|opened| self.run(video, opened, &mut filling, sender))
                    .inspect_err(|_| self.stop.raise())?;
            }
            Ok(())
        });
        let last = filling.take().transpose().into_iter();
        last.chain(outcome.err().map(Err))
            .for_each(|message| drop(sender.send(message)));
    }

    fn open(&self, path: &Path, bytes: u64) -> Result<(Reader, Executor)> {
        let mut options = ReadOptions::default();
        options.decoder = self.options.decoder.inner();
        (options.first_frame, options.end_frame) =
            (self.options.frames.first, self.options.frames.end);
        options.ignore_damage = self.options.ignore_damage;
        options.cancel = self.stop.flag.clone();
        let info = self.device.info();
        if self.paths.len() > 1 && bytes < LARGE_FILE && !info.shares_host_memory {
            options.memory_budget = Some(info.banks[0].size as usize / 8 / OPEN_FILES);
        }
        let source = Source::from_argument(path);
        let reader = Reader::open(&source, &self.device, &options)?;
        let input = Input {
            name: None,
            label: source.to_string(),
            source: plan::Source::Frames(reader.info().layout),
        };
        let want = Want::File {
            name: None,
            format: Format::Npy,
        };
        let target = target(reader.device(), &self.pipeline.settings);
        let plan = Plan::new(&self.pipeline, vec![input], &[want], target, true)?;
        let mut executor = Executor::new(plan, reader.device(), Seconds::default())?;
        executor.obey(&self.stop);
        Ok((reader, executor))
    }

    fn run(
        &self,
        video: usize,
        (mut reader, mut executor): (Reader, Executor),
        filling: &mut Filling,
        sender: &SyncSender<Result<Batch>>,
    ) -> Result<()> {
        let (mut pace, rate) = (Pace::default(), reader.info().frame_rate.value());
        while let Some(frame) = reader.read()? {
            self.stop.check()?;
            if !(frame.timing.index - self.options.frames.first).is_multiple_of(self.options.every)
            {
                continue;
            }
            executor.supply(0, frame.planes);
            pace.run(&mut executor, frame.timing, rate, &self.pipeline.settings)?;
            let result = executor.output(0)?.residents.pop().flatten();
            let result =
                result.ok_or_else(|| Error::usage("the steps have no result to put in a batch"))?;
            // Videos of other sizes may give results of other shapes.
            let fits =
                |whole: &Resident| (whole.scalar, &whole.shape) == (result.scalar, &result.shape);
            if !filling.whole.as_ref().is_none_or(fits) {
                filling.send(sender)?;
            }
            filling.add(result, self.options.batch, video, frame.timing)?;
            if filling.timings.len() == self.options.batch {
                filling.send(sender)?;
            }
        }
        Ok(())
    }
}

/// A batch that is not full yet.
#[derive(Default)]
struct Filling {
    /// The batch's buffer, with the shape of one frame's result.
    whole: Option<Resident>,
    timings: Vec<Timing>,
    videos: Vec<usize>,
}

impl Filling {
    fn add(&mut self, result: Resident, size: usize, video: usize, timing: Timing) -> Result<()> {
        let length = result.shape.iter().product::<usize>() * result.scalar.size();
        let buffer = match &self.whole {
            Some(whole) => whole.buffer.clone(),
            None => result
                .queue
                .device()
                .allocate(length.saturating_mul(size))?,
        };
        result.queue.copy_region(
            &result.buffer,
            &buffer,
            Region::linear(0, self.timings.len() * length, length),
        )?;
        self.whole = Some(Resident { buffer, ..result });
        self.timings.push(timing);
        self.videos.push(video);
        Ok(())
    }

    fn take(&mut self) -> Result<Option<Batch>> {
        let Self {
            whole: Some(mut whole),
            timings,
            videos,
        } = std::mem::take(self)
        else {
            return Ok(None);
        };
        whole.shape.insert(0, timings.len());
        whole.buffer = whole.buffer.slice(
            0,
            whole.shape.iter().product::<usize>() * whole.scalar.size(),
        )?;
        Ok(Some(Batch {
            data: Data::from_resident(whole)?,
            frames: timings.iter().map(|timing| timing.index).collect(),
            times: timings.iter().map(Timing::seconds).collect(),
            videos,
        }))
    }

    fn send(&mut self, sender: &SyncSender<Result<Batch>>) -> Result<()> {
        let sent = self
            .take()?
            .map_or(Ok(()), |batch| sender.send(Ok(batch)).map_err(drop));
        sent.map_err(|()| Error::new(ErrorKind::Cancelled, "no one wants the batches"))
    }
}
