//! A job's outputs, frame by frame. They appear together at the end, or not at all.

use kernbind_data::{Depth, Format, Prepared, Sequence, WriteOptions};
use kernbind_types::{FrameFormat, Matrix};
use kernbind_video::{Destination, Frame, Timing, Writer};

use super::files::NumberedFiles;
use super::inputs::{Inputs, Tick};
use super::is_video;
use super::stack::{ArrayStack, ContactSheet, Table};
use crate::api::job::Destinations;
use crate::execute::Executor;
use crate::plan::{Output, Want};
use crate::{Error, Job, Result};

enum Sink {
    Nothing,
    Video(Box<Writer>),
    Numbered(NumberedFiles),
    Array(ArrayStack),
    Table(Table),
    Sheet(ContactSheet),
    /// A file with room for one frame, which gets the last.
    Last,
}

pub(super) struct Outputs {
    destinations: Destinations,
    /// One for each destination.
    sinks: Vec<Sink>,
    /// The bits in a sample of the input video.
    depth: Option<u32>,
    /// The first frame that is to be shown at time 0, where no input video says so.
    first_index: Option<u64>,
    warnings: Vec<String>,
    frames: u64,
    /// Whether the reader of standard output has gone.
    pub closed: bool,
}

/// The frames that pictures become: those that every player plays, unless nothing is to be lost.
fn format_for_pictures(job: &Job, destination: &Destination) -> FrameFormat {
    let mut format = FrameFormat::standard([2, 2]);
    let is_deep = job.depth.is_some_and(|depth| depth.inner() != Depth::Eight);
    format.alpha = matches!(job.settings.channels, Some(2 | 4));
    format.depth = if is_deep { 10 } else { 8 };
    if Writer::keeps_rgb(destination, &job.video.encoding()) {
        (format.color.matrix, format.color.full_range) = (Matrix::Rgb, true);
        (format.subsampling, format.depth) = ([1, 1], if is_deep { 16 } else { 8 });
    }
    format
}

/// Where `job`'s outputs go, and what the plan must make for each.
pub(super) fn destinations(job: &Job) -> Result<Destinations> {
    let mut files = job.clone();
    for output in files
        .outputs
        .iter_mut()
        .filter(|output| is_video(&output.path))
    {
        output.path = "null".into();
    }
    let mut destinations = Destinations::new(&files)?;
    for (destination, output) in destinations
        .list
        .iter_mut()
        .zip(&job.outputs)
        .filter(|(_, output)| is_video(&output.path))
    {
        destination.path.clone_from(&output.path);
        destination.want = Want::Frame {
            name: output.name.clone(),
            format: format_for_pictures(job, &Destination::from_argument(&output.path)),
        };
    }
    Ok(destinations)
}

/// Checks that every output can be written.
pub(super) fn check(job: &Job, destinations: &Destinations) -> Result<()> {
    let videos: Vec<_> = job
        .outputs
        .iter()
        .filter(|output| is_video(&output.path))
        .collect();
    for video in &videos {
        Writer::check(
            &Destination::from_argument(&video.path),
            &job.video.encoding(),
        )?;
    }
    destinations.check()
}

impl Outputs {
    pub fn create(
        job: &Job,
        destinations: Destinations,
        inputs: &mut Inputs,
        executor: &Executor,
    ) -> Result<Self> {
        let mut sinks = Vec::new();
        for (destination, output) in destinations.list.iter().zip(&executor.plan().outputs) {
            let path = &destination.path;
            sinks.push(match (&destination.want, output, Sequence::parse(path)) {
                (_, Output::Frame { layout, .. }, _) => {
                    let (device, origin) = (executor.queue().device(), inputs.take_origin());
                    let destination = Destination::from_argument(path);
                    Sink::Video(Box::new(Writer::create(
                        &destination,
                        device,
                        *layout,
                        inputs.rate,
                        origin,
                        &job.video.encoding(),
                    )?))
                }
                (Want::Preview, ..) => Sink::Sheet(ContactSheet::new(inputs.expected_frames)),
                (Want::File { .. }, _, Some(names)) => Sink::Numbered(NumberedFiles::new(names)),
                (
                    Want::File {
                        format: Format::Npy,
                        ..
                    },
                    ..,
                ) => Sink::Array(ArrayStack::create(path)?),
                (
                    Want::File {
                        format: Format::Csv | Format::Json,
                        ..
                    },
                    ..,
                ) => Sink::Table(Table::default()),
                (Want::File { .. }, ..) => Sink::Last,
                _ => Sink::Nothing,
            });
        }
        Ok(Self {
            destinations,
            sinks,
            depth: inputs.depth,
            first_index: None,
            warnings: Vec::new(),
            frames: 0,
            closed: false,
        })
    }

    /// How destination `number` stores numbers. A picture of a video has the video's depth, as near as can be.
    fn options(&self, number: usize) -> WriteOptions {
        let mut options = self.destinations.options.clone();
        if let Want::File {
            format: Format::Png | Format::Tiff,
            ..
        } = self.destinations.list[number].want
        {
            let own = self.depth.map(|depth| {
                if depth > 8 {
                    Depth::Sixteen
                } else {
                    Depth::Eight
                }
            });
            options.depth = options.depth.or(own);
        }
        options
    }

    /// Takes the results of the frame that `executor` has just been given to run.
    pub fn add(&mut self, tick: &Tick, executor: &mut Executor) -> Result<()> {
        let first_index = *self.first_index.get_or_insert(tick.timing.index);
        // Videos go last, since they take buffers away that another output may share.
        let mut order: Vec<_> = (0..self.sinks.len()).collect();
        order.sort_by_key(|&number| matches!(self.sinks[number], Sink::Video(_)));
        for number in order {
            let (options, is_alone) = (self.options(number), self.sinks.len() == 1);
            let mut download = || self.destinations.download_one(executor, number);
            match &mut self.sinks[number] {
                Sink::Nothing | Sink::Last => {}
                Sink::Numbered(files) => files.add(tick.number, download()?, options)?,
                Sink::Table(table) => table.add(tick.timing, &download()?)?,
                Sink::Sheet(sheet) => sheet.add(download)?,
                Sink::Array(stack) => {
                    let warnings = stack.add(&download()?, &options)?;
                    self.warnings
                        .extend(warnings.into_iter().filter(|_| self.frames == 0));
                }
                Sink::Video(writer) => {
                    let (layout, planes) = executor
                        .take_frame(number)?
                        .ok_or_else(|| Error::binding("the plan has no frame for a video"))?;
                    let frame = match &tick.frame {
                        Some(source) => source.with_planes(layout, planes),
                        None => Frame::new(
                            layout,
                            planes,
                            Timing::regular(
                                tick.timing.index - first_index,
                                tick.timing.tick.inverse(),
                            ),
                        ),
                    };
                    match writer.write(frame) {
                        // A player that has been closed is no failure, unless a file would be left short.
                        Err(error)
                            if is_alone && error.kind() == kernbind_video::ErrorKind::Closed =>
                        {
                            self.closed = true
                        }
                        written => written?,
                    }
                }
            }
        }
        self.frames += 1;
        Ok(())
    }

    /// Completes every file, under no name yet.
    pub fn finish(mut self, executor: &mut Executor) -> Result<Prepared> {
        let mut prepared = Prepared::default();
        prepared.warnings.append(&mut self.warnings);
        let sinks = std::mem::take(&mut self.sinks);
        let is_alone = sinks.len() == 1;
        for (number, sink) in sinks.into_iter().enumerate().filter(|_| !self.closed) {
            let path = &self.destinations.list[number].path;
            let write = |document, options| kernbind_data::prepare(path, &document, &options);
            match sink {
                Sink::Nothing => {}
                Sink::Video(writer) => match writer.complete() {
                    Err(error) if is_alone && error.kind() == kernbind_video::ErrorKind::Closed => {
                    }
                    completed => prepared.files.extend(completed?),
                },
                Sink::Numbered(files) => prepared.append(files.finish()?),
                Sink::Array(stack) => prepared.files.push(stack.finish()?),
                Sink::Table(table) => {
                    prepared.append(write(table.finish()?, self.options(number))?)
                }
                Sink::Sheet(sheet) => {
                    prepared.append(write(sheet.finish()?, WriteOptions::default())?)
                }
                Sink::Last => {
                    if self.frames > 1 {
                        log::info!(
                            "{} holds the last of {} frames; put %04d in its name for all",
                            path.display(),
                            self.frames
                        );
                    }
                    prepared.append(write(
                        self.destinations.download_one(executor, number)?,
                        self.options(number),
                    )?);
                }
            }
        }
        Ok(prepared)
    }
}
