//! Writing frames from a device to a video.
//!
//! One thread waits for each frame's kernels and fetches it, and another encodes and muxes.

mod carry;
mod containers;
mod encoder;
mod fate;
mod fetch;
mod ladder;
mod metadata;
mod options;
mod output;
mod quality;

use std::fmt;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread::JoinHandle;

use kernbind_data::PendingFile;
use kernbind_runtime::Device;
use kernbind_types::{FrameFormat, FrameLayout, Matrix};

use self::containers::Habits;
use self::encoder::{Encoder, Request};
use self::fetch::Fetcher;
pub use self::ladder::Ladder;
pub use self::options::{Samples, WriteOptions};
use self::output::{File, Output, Written};
use crate::ffmpeg::{Codec, Container, Scaler};
use crate::{Error, Frame, Origin, Ratio, Result, threads};

/// Frames that may wait in front of each thread.
const WAITING: usize = 3;

/// Whether `path` ends like the name of a video file.
pub fn has_video_extension(path: &Path) -> bool {
    let extension = path
        .extension()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    // An FFmpeg may read what it cannot write, and need not name the extensions that it reads.
    let usual = "264 265 3gp apng asf avc avi divx flv gif h264 h265 hevc ivf m2ts m2v m4v mkv mod mov mp4 \
        mpeg mpg mts mxf nut obu ogv qt rmvb tod ts vob webm wmv y4m";
    usual.split(' ').any(|known| known == extension)
        || Container::for_extension(&extension).is_ok_and(|found| found.is_some())
}

fn is_y4m(container: Container) -> bool {
    container.name() == "yuv4mpegpipe"
}

/// Where a video goes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Destination {
    /// A file, whose extension picks the container.
    File(PathBuf),
    /// Standard output, as Y4M.
    StandardOutput,
}

impl Destination {
    /// Standard output for `-`, and otherwise the file.
    pub fn from_argument(path: &Path) -> Self {
        if path == Path::new("-") {
            Self::StandardOutput
        } else {
            Self::File(path.into())
        }
    }

    fn container(&self) -> Result<Container> {
        let extension = match self {
            Self::File(path) => path.extension().unwrap_or_default().to_string_lossy(),
            Self::StandardOutput => "y4m".into(),
        };
        let unknown = || {
            Error::usage(format!(
                "this FFmpeg cannot write a video called {self}; end it in .mp4, .mov, .mkv, .webm or .y4m"
            ))
        };
        Container::for_extension(&extension)?.ok_or_else(unknown)
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(formatter),
            Self::StandardOutput => formatter.write_str("standard output"),
        }
    }
}

/// A video being written. Dropping it before [`finish`](Self::finish) leaves no file.
pub struct Writer {
    destination: Destination,
    layout: FrameLayout,
    encoder: String,
    running: Option<Running>,
}

/// `None` tells a thread that the video is complete; a closed queue, that it is abandoned.
struct Running {
    frames: SyncSender<Option<Frame>>,
    fetching: JoinHandle<Result<()>>,
    encoding: JoinHandle<Result<Written>>,
}

impl Writer {
    /// Checks all that can be known of an output before there are frames.
    pub fn check(destination: &Destination, options: &WriteOptions) -> Result<()> {
        options.check(destination.container()?)?;
        match destination {
            Destination::File(path) => Ok(PendingFile::check(path)?),
            Destination::StandardOutput if std::io::stdout().is_terminal() => Err(Error::usage(
                "video cannot be written to a terminal; pipe it to a player, as in `| ffplay -`",
            )),
            Destination::StandardOutput => Ok(()),
        }
    }

    /// The frames that pictures become: those that every player plays, unless nothing is to be lost.
    /// They have more than 8 bits if `is_deep`. The size is the caller's to set.
    pub fn format_for_pictures(
        destination: &Destination,
        options: &WriteOptions,
        is_deep: bool,
    ) -> FrameFormat {
        let mut format = FrameFormat::standard([2, 2]);
        format.depth = if is_deep { 10 } else { 8 };
        if Self::keeps_rgb(destination, options) {
            (format.color.matrix, format.color.full_range) = (Matrix::Rgb, true);
            (format.subsampling, format.depth) = ([1, 1], if is_deep { 16 } else { 8 });
        }
        format
    }

    /// Whether RGB frames would be stored as they are, and so should not be made YUV beforehand.
    pub fn keeps_rgb(destination: &Destination, options: &WriteOptions) -> bool {
        let Some(container) = destination
            .container()
            .ok()
            .filter(|container| !is_y4m(*container))
        else {
            return false;
        };
        let preferred = Habits::of(container)
            .encoders
            .iter()
            .find_map(|name| Codec::encoder_named(name));
        let codec = match &options.codec {
            Some(name) => Codec::encoder_named(name),
            None => preferred.or(Codec::encoder(container.usual_video_codec())),
        };
        let has_rgb = |codec: Codec| codec.pixel_formats().iter().any(|pixels| pixels.is_rgb());
        codec.is_some_and(|codec| match codec.id().is_lossless() {
            true => has_rgb(codec),
            false => options.is_lossless() || codec.name() == "libx264rgb",
        })
    }

    /// Starts a video of frames in `layout` on `device`, at about `rate` a second, that inherits
    /// all else from `origin`.
    pub fn create(
        destination: &Destination,
        device: &Device,
        layout: FrameLayout,
        rate: Ratio,
        mut origin: Option<Origin>,
        options: &WriteOptions,
    ) -> Result<Self> {
        Self::check(destination, options)?;
        let (container, queue) = (destination.container()?, device.queue()?);
        let plain = WriteOptions {
            codec: None,
            crf: None,
            encoder_options: Vec::new(),
            ..options.clone()
        };
        if is_y4m(container) && (options.codec.is_some() || !options.encoder_options.is_empty()) {
            log::info!("{destination} is Y4M, which no encoder touches");
        }
        let options = if is_y4m(container) { &plain } else { options };
        let request = Request {
            destination,
            container,
            layout,
            rate,
            origin: origin.as_ref(),
            options,
            queue: &queue,
        };
        let failed = |error: Error| error.during(format_args!("cannot write {destination}"));
        let Encoder {
            coder,
            name,
            stream,
            intake,
        } = request.open().map_err(failed)?;
        let file = match destination {
            Destination::File(path) => File::Pending(PendingFile::create(path)?),
            Destination::StandardOutput => {
                // Nobody expects sound in Y4M, so it goes without a warning.
                origin.iter_mut().for_each(|origin| origin.others.clear());
                File::StandardOutput
            }
        };
        let mut output = Output::start(
            destination,
            file,
            container,
            coder,
            &stream,
            origin,
            options,
        )
        .map_err(failed)?;

        let (frames, to_fetch) = sync_channel::<Option<Frame>>(WAITING);
        let (pictures, to_encode) = sync_channel(WAITING);
        let mut fetcher = Fetcher {
            intake,
            queue,
            scaler: Scaler::default(),
        };
        let fetching = threads::spawn("fetch", move || {
            for frame in to_fetch {
                let fetch = |frame: Frame| Ok::<_, Error>((frame.timing, fetcher.fetch(frame)?));
                if pictures.send(frame.map(fetch).transpose()?).is_err() {
                    break;
                }
            }
            Ok(())
        })?;
        let encoding = threads::spawn("encode", move || {
            while let Some((timing, picture)) = to_encode.recv().map_err(|_| Error::cancelled())? {
                output.write(picture, timing)?;
            }
            output.finish()
        })?;
        Ok(Self {
            destination: destination.clone(),
            layout,
            encoder: name,
            running: Some(Running {
                frames,
                fetching,
                encoding,
            }),
        })
    }

    /// The name of the encoder at work.
    pub fn encoder(&self) -> &str {
        &self.encoder
    }

    /// Queues the next frame, whose kernels may still be running. It must not be changed afterwards.
    pub fn write(&mut self, frame: Frame) -> Result<()> {
        let planes = self.layout.planes();
        let whole = frame.planes.len() == planes.len()
            && frame
                .planes
                .iter()
                .zip(planes)
                .all(|(buffer, plane)| buffer.len() >= plane.bytes());
        if frame.layout != self.layout || !whole {
            return Err(Error::usage(
                "a frame does not have the layout that its video was started with",
            ));
        }
        match &self.running {
            Some(running) if running.frames.send(Some(frame)).is_ok() => Ok(()),
            _ => self.stop().and(Err(threads::vanished())),
        }
    }

    /// Completes the video, and gives the file its name.
    pub fn finish(self) -> Result<()> {
        Ok(PendingFile::commit_all(self.complete()?)?)
    }

    /// Completes the video, and returns its file to be committed, alone or with others.
    pub fn complete(self) -> Result<Option<PendingFile>> {
        Ok(self.into_written()?.file)
    }

    fn into_written(mut self) -> Result<Written> {
        // A thread that has failed says why when it is joined.
        if let Some(running) = &self.running {
            let _ = running.frames.send(None);
        }
        self.stop()
    }

    fn stop(&mut self) -> Result<Written> {
        let Running {
            frames,
            fetching,
            encoding,
        } = self
            .running
            .take()
            .ok_or_else(|| Error::failed("the video has failed already"))?;
        drop(frames);
        let (fetched, encoded) = (threads::join(fetching), threads::join(encoding));
        fetched
            .and(encoded)
            .map_err(|error| error.during(format_args!("cannot write {}", self.destination)))
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        // Whoever drops an unfinished writer has an error of their own to report.
        let _ = self.stop();
    }
}
