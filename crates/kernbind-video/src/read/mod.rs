//! Reading a video's frames onto a device.

mod in_turn;
mod open;
mod options;
mod packets;
mod parts;
mod probe;
mod session;
mod split;
mod timeline;

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::mpsc::channel;

use kernbind_runtime::{Device, Queue};
use kernbind_types::FrameLayout;

pub use self::in_turn::read_in_turn;
pub(crate) use self::open::open_source;
pub use self::options::{Decoder, ReadOptions};
use self::packets::Packets;
use self::parts::Parts;
pub(crate) use self::probe::{DynamicHdr, Traits, describe, side_data};
pub(crate) use self::session::software_decoder;
use self::session::{Decoded, Pixels};
use self::timeline::Timeline;
use crate::ffmpeg::{codec_name, sys};
use crate::hardware::Hardware;
use crate::origin::{Ending, Origin};
use crate::{Error, ErrorKind, Frame, HostFrame, Ratio, Result, Source};

const HOST_BUDGET: usize = 256 << 20;

/// Decoders seldom predict from a frame further back than this.
const LONGEST_HOLD: usize = 24;

/// Matroska rounds times to milliseconds, so frames that belong together may differ by this.
const SAME_TIME: f64 = 0.0011;

/// What is known of a video once it is open.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct VideoInfo {
    /// The layout of every frame.
    pub layout: FrameLayout,
    /// The usual frames a second.
    pub frame_rate: Ratio,
    /// The number of frames that will be read, as far as the header tells.
    pub expected_frames: Option<u64>,
    /// The length of the file in seconds, as far as the header tells.
    pub seconds: Option<f64>,
    /// The compression format, such as `h264`.
    pub codec: String,
    /// FFmpeg's name for the pixel format in the file.
    pub pixel_format: String,
    /// Whether the file names its colour matrix. If not, the layout has the default.
    pub tagged: bool,
    /// Whether frames are pairs of fields.
    pub interlaced: bool,
    /// What decodes it: `software`, `NVDEC`, `VA-API` and so on.
    pub decoder: &'static str,
    /// The file's other streams, each like `aac audio`.
    pub other_streams: Vec<String>,
}

/// The frames of a video's first video stream, in order. Decoding runs ahead on other threads.
pub struct Reader {
    source: Source,
    info: VideoInfo,
    options: ReadOptions,
    queue: Queue,
    parts: Parts,
    /// What the decoders have delivered, and how much of it may be held back.
    held: VecDeque<Result<Option<Decoded>>>,
    most_held: usize,
    timeline: Timeline,
    /// The next frame, if it was read early to learn its time.
    peeked: Option<Frame>,
    origins: Vec<Origin>,
    ending: Ending,
}

impl Reader {
    /// Opens `source` and starts decoding it for `device`.
    pub fn open(source: &Source, device: &Device, options: &ReadOptions) -> Result<Self> {
        let mut reader =
            Self::start(source, device, options).map_err(|error| error.during(source))?;
        reader.peeked = reader.read()?;
        let Some(first) = &reader.peeked else {
            let (count, wanted) = (reader.timeline.count(), options.first_frame);
            return Err(Error::failed(format!(
                "{source} has {count} frames, so there is no frame {wanted}"
            )));
        };
        for origin in &mut reader.origins {
            origin.start = (options.first_frame > 0).then_some(first.timing);
        }
        Ok(reader)
    }

    fn start(source: &Source, device: &Device, options: &ReadOptions) -> Result<Self> {
        if options
            .end_frame
            .is_some_and(|end| end <= options.first_frame)
        {
            return Err(Error::usage(
                "the range of frames is empty; its end is not included",
            ));
        }
        let (demuxer, streams, video) = open_source(source, &options.cancel)?;
        let (tags, chapters) = (Arc::new(demuxer.tags()?), Arc::new(demuxer.chapters()?));
        let (guessed_rate, bare) = (
            demuxer.guess_frame_rate(video),
            demuxer.has_flag(sys::AVFMT_NOTIMESTAMPS),
        );
        let seconds = demuxer.duration().map(|duration| duration as f64 / 1e6);
        let listed_frames = u64::try_from(demuxer.raw_stream(video).nb_frames)
            .ok()
            .filter(|count| *count > 0 && demuxer.name() == "mov");
        // QuickTime keeps chapters in a track too, which a muxer makes anew.
        let hidden = |index| demuxer.raw_stream(index).discard == sys::AVDiscard::AVDISCARD_ALL;
        let wanted: Vec<_> = (0..streams.len())
            .map(|index| index != video && !hidden(index))
            .collect();

        let (mut senders, receivers): (Vec<_>, Vec<_>) =
            (0..options.writers).map(|_| channel()).unzip();
        // A writer waits for its packets to end, and need not where there are none.
        senders.retain(|_| wanted.contains(&true));
        let mut packets = Packets::new(demuxer, &streams, video, senders, options.ignore_damage);
        let lead_in = packets.drop_lead_in();
        if lead_in > 0 {
            log::warn!(
                "{source} starts between key frames; its first {lead_in} frames cannot be decoded"
            );
        }
        let streams: Vec<_> = streams.into_iter().map(Arc::new).collect();
        let stream = streams[video].clone();
        let (setup, session, traits) =
            probe::choose_decoder(&stream, device, options, &mut packets)?;
        if traits.tags.has_foreign_matrix() {
            log::warn!(
                "{source} has an unusual colour matrix; colours will be wrong in kernels that use RGB"
            );
        }

        let stamped = !bare && !packets.is_clock_stuck();
        let frame_rate = match stamped {
            true => guessed_rate
                .filter(|rate| rate.value() < 1000.0)
                .or(stream.frame_rate),
            false => options.frame_rate.or(stream.frame_rate),
        };
        let frame_rate = frame_rate.unwrap_or_else(|| {
            if !stamped {
                log::info!("{source} has no usable timestamps and is taken at 25 frames a second; --fps changes that");
            }
            const { Ratio::new(25, 1).unwrap() }
        });
        let first_index = if options.first_frame > 0 {
            packets.skip_towards(options.first_frame)
        } else {
            0
        };

        let device = setup.device.clone();
        let share = options.videos_at_once.max(1);
        let engines = setup
            .hardware
            .as_ref()
            .map_or(1, |hardware| hardware.sessions(&device));
        let sessions = options.sessions.unwrap_or(engines.div_ceil(share));
        let room = match device.info().shares_host_memory {
            true => HOST_BUDGET,
            false => (device.info().banks[0].size / 8) as usize,
        };
        let estimate = seconds.filter(|_| stamped).map(|seconds| {
            (seconds * stream.frame_rate.unwrap_or(frame_rate).value()).round() as u64
        });
        let last = [listed_frames.or(estimate), options.end_frame]
            .into_iter()
            .flatten()
            .min();
        let others: Vec<_> = (streams.into_iter().enumerate())
            .filter(|(index, _)| wanted[*index])
            .collect();
        let info = VideoInfo {
            layout: traits.layout,
            frame_rate,
            expected_frames: last.map(|last| last.saturating_sub(options.first_frame)),
            seconds,
            codec: codec_name(stream.parameters.codec_id),
            pixel_format: traits.pixels.to_string(),
            tagged: traits.tags.has_matrix(),
            interlaced: traits.field_order != sys::AVFieldOrder::AV_FIELD_PROGRESSIVE,
            decoder: setup.hardware.as_ref().map_or("software", Hardware::name),
            other_streams: others.iter().map(|(_, stream)| stream.summary()).collect(),
        };
        let ending = Ending::default();
        let origin = |packets| Origin {
            source: source.clone(),
            video: stream.clone(),
            traits: traits.clone(),
            tick: if stamped {
                stream.tick
            } else {
                frame_rate.inverse()
            },
            tags: tags.clone(),
            chapters: chapters.clone(),
            others: others.clone(),
            start: None,
            ending: ending.clone(),
            packets,
        };
        Ok(Self {
            source: source.clone(),
            options: options.clone(),
            queue: device.queue()?,
            parts: Parts::start(
                packets,
                session,
                setup,
                info.layout,
                sessions,
                options.memory_budget.unwrap_or(room / share),
            )?,
            timeline: Timeline::new(stream.tick, frame_rate, stamped, first_index),
            held: VecDeque::new(),
            most_held: match options.for_drawing && !source.is_live() {
                true => (HOST_BUDGET / 4 / info.layout.planes()[0].bytes()).min(LONGEST_HOLD),
                false => 0,
            },
            peeked: None,
            origins: receivers.into_iter().map(origin).collect(),
            ending,
            info,
        })
    }

    /// Where the video comes from.
    pub fn source(&self) -> &Source {
        &self.source
    }

    /// What the video is.
    pub fn info(&self) -> &VideoInfo {
        &self.info
    }

    /// The device that frames arrive on, and kernels should be built for. It is the one asked for,
    /// or the same hardware in the OpenCL context that it shares with its decoder.
    pub fn device(&self) -> &Device {
        self.queue.device()
    }

    /// The number of parts, each decoded on its own, that frames have come from so far.
    pub fn parts(&self) -> usize {
        self.parts.count()
    }

    /// Everything that one [`Writer`](crate::Writer) should carry over from this video.
    pub fn take_origin(&mut self) -> Option<Origin> {
        self.origins.pop()
    }

    /// The next frame, or `None` at the end. After an error there are no more frames.
    pub fn read(&mut self) -> Result<Option<Frame>> {
        if let Some(frame) = self.peeked.take() {
            return Ok(Some(frame));
        }
        self.decode().map_err(|error| {
            self.parts.close();
            self.held.clear();
            let (source, position) = (&self.source, self.timeline.position());
            match error.kind() {
                ErrorKind::Damaged => {
                    let message = format!("{source} is cut off or damaged at {position}: {error}; --ignore-damage keeps what can be read");
                    Error::damaged(message)
                }
                _ => error.during(format_args!("{source}, at {position}")),
            }
        })
    }

    /// The next frame if it is shown by the time `seconds`. A later one stays to be read.
    pub fn read_due(&mut self, seconds: f64) -> Result<Option<Frame>> {
        self.peeked = self.read()?;
        Ok(self
            .peeked
            .take_if(|frame| frame.timing.seconds() <= seconds + SAME_TIME))
    }

    fn next_decoded(&mut self) -> Result<Option<Decoded>> {
        let is_needed = |oldest: &Result<Option<Decoded>>| matches!(oldest, Ok(Some(Decoded { pixels: Pixels::Borrowed(picture), .. })) if !picture.is_exclusive());
        while self.held.len() <= self.most_held
            && self.held.front().is_none_or(is_needed)
            && matches!(self.held.back(), None | Some(Ok(Some(_))))
        {
            self.held.push_back(self.parts.next(&self.options.cancel));
        }
        self.held.pop_front().unwrap_or(Ok(None))
    }

    fn decode(&mut self) -> Result<Option<Frame>> {
        loop {
            if self.options.end_frame == Some(self.timeline.count()) {
                self.parts.close();
                self.ending.reach(false);
                return Ok(None);
            }
            let Some(decoded) = self.next_decoded()? else {
                self.ending.reach(true);
                return Ok(None);
            };
            if decoded.damaged && self.timeline.count() >= self.options.first_frame {
                if !self.options.ignore_damage {
                    return Err(Error::damaged("part of the picture is missing"));
                }
                log::warn!("{} is damaged at {}", self.source, self.timeline.position());
            }
            let timing = self.timeline.place(decoded.stamp);
            if timing.index < self.options.first_frame {
                continue;
            }
            let layout = self.info.layout;
            let planes = match decoded.pixels {
                Pixels::Device(planes) => planes,
                Pixels::Borrowed(picture) => {
                    HostFrame::sharing(picture, layout).upload_planes(&self.queue)?
                }
            };
            let captions = decoded.captions;
            return Ok(Some(Frame {
                layout,
                planes,
                timing,
                captions,
            }));
        }
    }
}

impl Iterator for Reader {
    type Item = Result<Frame>;

    fn next(&mut self) -> Option<Result<Frame>> {
        self.read().transpose()
    }
}

impl Drop for Reader {
    /// A hardware decoder ends with its last frame, on whichever thread lets go of that. NVIDIA's
    /// library can hang if the process exits meanwhile.
    fn drop(&mut self) {
        self.parts.close();
        self.queue.device().finish_freeing();
    }
}
