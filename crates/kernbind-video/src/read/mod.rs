//! Reading a video's frames onto a device.

mod aperture;
mod decoder;
mod frames;
mod in_turn;
mod known;
mod length;
mod manner;
mod open;
mod options;
mod packets;
mod parts;
mod probe;
mod retime;
mod session;
mod split;
mod timeline;
mod turn;

use std::sync::Arc;
use std::sync::mpsc::channel;

use kernbind_runtime::Device;
use kernbind_types::{FrameLayout, Scan};

pub(crate) use self::decoder::software_decoder;
use self::frames::Frames;
pub use self::in_turn::read_in_turn;
use self::length::Stated;
pub(crate) use self::open::open_source;
use self::options::SAME_TIME;
pub use self::options::{Decoder, ReadOptions};
use self::packets::Packets;
use self::parts::Parts;
pub(crate) use self::probe::{DynamicHdr, Traits, describe, side_data};
use self::retime::Retimer;
use self::timeline::Timeline;
use self::turn::Turn;
use crate::ffmpeg::sys;
use crate::hardware::{self, Hardware};
use crate::origin::{Ending, Origin};
use crate::{Error, Frame, Ratio, Result, Source};

const HOST_BUDGET: usize = 256 << 20;

/// Decoders seldom predict from a frame further back than this.
const LONGEST_HOLD: usize = 24;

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
    /// Whether that number comes from an index of every frame, and is no estimate.
    pub is_count_exact: bool,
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
    info: VideoInfo,
    frames: Frames,
    retimer: Option<Retimer>,
    /// The next frame, if it was read early to learn its time.
    peeked: Option<Frame>,
    origins: Vec<Origin>,
}

impl Reader {
    /// Opens `source` and starts decoding it for `device`.
    pub fn open(source: &Source, device: &Device, options: &ReadOptions) -> Result<Self> {
        Self::open_at(Turn::default(), source, device, options)
    }

    fn open_at(
        turn: Turn,
        source: &Source,
        device: &Device,
        options: &ReadOptions,
    ) -> Result<Self> {
        let mut reader =
            Self::start(turn, source, device, options).map_err(|error| error.during(source))?;
        reader.peeked = reader.read()?;
        let Some(first) = &reader.peeked else {
            let (timeline, wanted) = (&reader.frames.timeline, options.first_frame);
            return Err(Error::failed(
                match options.start_seconds.or(options.end_seconds) {
                    Some(_) if reader.frames.ending.is_whole() => format!(
                        "{source} ends at {:.3} s, before the part that --trim asks for",
                        timeline.seconds()
                    ),
                    Some(_) => format!(
                        "no frame of {source} starts in the time that --trim gives; the next is at {:.3} s",
                        reader.frames.ending.seconds().unwrap_or(0.0)
                    ),
                    None => format!(
                        "{source} has {} frames, so there is no frame {wanted}",
                        timeline.count()
                    ),
                },
            ));
        };
        for origin in &mut reader.origins {
            origin.start = options.skips().then_some(first.timing);
        }
        Ok(reader)
    }

    fn start(turn: Turn, source: &Source, device: &Device, options: &ReadOptions) -> Result<Self> {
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
        let stated = Stated::of(&demuxer, video, &streams[video]);
        // QuickTime keeps chapters in a track too, which a muxer makes anew.
        let hidden = |index| demuxer.raw_stream(index).discard() == sys::AVDISCARD_ALL;
        let wanted: Vec<_> = (0..streams.len())
            .map(|index| index != video && !hidden(index))
            .collect();

        let (mut senders, receivers): (Vec<_>, Vec<_>) =
            (0..options.writers).map(|_| channel()).unzip();
        // A writer waits for its packets to end, and need not where there are none.
        senders.retain(|_| wanted.contains(&true));
        let container = demuxer.name();
        let mut packets = Packets::new(
            source,
            demuxer,
            &streams,
            video,
            senders,
            options.ignore_damage,
        );
        let opening = packets.opening;
        if let lead_in @ 1.. = opening.lead_in {
            log::warn!(
                "{source} starts between key frames; its first {lead_in} frames cannot be decoded"
            );
        }
        let streams: Vec<_> = streams.into_iter().map(Arc::new).collect();
        let stream = streams[video].clone();
        let (setup, mut session, traits) = probe::choose_decoder(
            source,
            &stream,
            device,
            options,
            &mut packets,
            turn.frames.clone(),
        )?;
        // A video that must wait for its turn leaves its decoder to those before.
        if let Some(idle) = session.take_if(|_| !turn.is_first() && setup.hardware.is_some()) {
            idle.retire();
        }
        if traits.tags.has_foreign_matrix() {
            log::warn!(
                "{source} has an unusual colour matrix; colours will be wrong in kernels that use RGB"
            );
        }

        if let Source::File(path) = source
            && options.writers > 0
            && !source.is_live()
            && let Some([[x, y], [width, height]]) =
                aperture::crop(path, &container, traits.layout.format.size)
        {
            log::warn!(
                "{source} asks players to crop it, and outputs do not; `crop -p size={width},{height} -p corner={x},{y}` does, if it is upright"
            );
        }

        let (stamped, listed) = (opening.is_stamped, packets.listed_frames());
        let frame_rate = stated.frame_rate(source, stamped, options);
        let first_index = packets.select(options)?;
        let new_rate = options.frame_rate.filter(|_| stamped && options.retimes);
        let retimer = new_rate.map(|rate| Retimer::new(frame_rate, rate, options));

        let device = setup.device.clone();
        let share = options.videos_at_once.max(1);
        let engines = setup
            .hardware
            .as_ref()
            .filter(|_| opening.may_cut)
            .map_or(1, |_| hardware::sessions(&device));
        let sessions = options.sessions.unwrap_or(engines.div_ceil(share));
        let room = match device.info().shares_host_memory {
            true => HOST_BUDGET,
            false => (device.info().banks[0].size / 8) as usize,
        };
        let all = listed.or(stated.estimate(frame_rate).filter(|_| stamped));
        let count = length::in_range(all, frame_rate, options);
        let others: Vec<_> = (streams.into_iter().enumerate())
            .filter(|(index, _)| wanted[*index])
            .collect();
        let info = VideoInfo {
            layout: traits.layout,
            frame_rate: new_rate.unwrap_or(frame_rate),
            expected_frames: count.map(|count| {
                retimer
                    .as_ref()
                    .map_or(count, |retimer| retimer.count(count))
            }),
            seconds: stated.seconds,
            codec: stream.parameters.codec().to_string(),
            pixel_format: traits.pixels.to_string(),
            tagged: traits.tags.has_matrix(),
            interlaced: traits.layout.format.scan != Scan::Progressive,
            decoder: setup.hardware.as_ref().map_or("software", Hardware::name),
            is_count_exact: listed.is_some()
                && opening.can_count
                && retimer.is_none()
                && options.start_seconds.or(options.end_seconds).is_none(),
            other_streams: others.iter().map(|(_, stream)| stream.summary()).collect(),
        };
        let ending = Ending::default();
        let origin = |packets| Origin {
            source: source.clone(),
            video: stream.clone(),
            traits: traits.clone(),
            tick: match stamped && retimer.is_none() {
                true => stream.tick,
                false => info.frame_rate.inverse(),
            },
            frame_rate,
            tags: tags.clone(),
            chapters: chapters.clone(),
            others: others.clone(),
            start: None,
            end: options.end_seconds,
            ending: ending.clone(),
            packets,
        };
        let origins = receivers.into_iter().map(origin).collect();
        let frames = Frames {
            source: source.clone(),
            layout: info.layout,
            is_retimed: retimer.is_some(),
            options: options.clone(),
            queue: device.queue()?,
            parts: Parts::start(
                packets,
                session,
                setup,
                info.layout,
                sessions,
                options.memory_budget.unwrap_or(room / share),
                turn,
            )?,
            timeline: Timeline::new(stream.tick, frame_rate, stamped, first_index),
            held: Default::default(),
            most_held: match options.for_drawing && !source.is_live() {
                true => (HOST_BUDGET / 4 / info.layout.planes()[0].bytes()).min(LONGEST_HOLD),
                false => 0,
            },
            first_manner: traits.manner,
            warnings: Vec::new(),
            ending,
        };
        Ok(Self {
            info,
            frames,
            retimer,
            peeked: None,
            origins,
        })
    }

    /// Reads no further. Writers get the other streams up to the next frame, or all of them if there is none.
    /// Gives whether there was one.
    pub fn stop(&mut self) -> Result<bool> {
        match self.read()? {
            Some(next) => self.frames.stop(Some(next.timing.seconds())).map(|_| true),
            None => Ok(false),
        }
    }

    /// The number of frames up to where it has decoded, wanted or not. At the end, that of all.
    pub fn frames_passed(&self) -> u64 {
        self.frames.timeline.count()
    }

    /// The time of the next frame, if that has been read already, as the first has.
    pub fn next_seconds(&self) -> Option<f64> {
        Some(self.peeked.as_ref()?.timing.seconds())
    }

    /// Where the video comes from.
    pub fn source(&self) -> &Source {
        &self.frames.source
    }

    /// What the video is.
    pub fn info(&self) -> &VideoInfo {
        &self.info
    }

    /// The device that frames arrive on, and kernels should be built for. It is the one asked for,
    /// or the same hardware in the OpenCL context that it shares with its decoder.
    pub fn device(&self) -> &Device {
        self.frames.queue.device()
    }

    /// The number of parts, each decoded on its own, that frames have come from so far.
    pub fn parts(&self) -> usize {
        self.frames.parts.count()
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
        let Some(retimer) = &mut self.retimer else {
            return self.frames.read();
        };
        let frame = retimer.read(&self.frames.queue.clone(), || self.frames.read());
        if std::mem::take(&mut retimer.lost_captions) {
            self.frames.warn_once(
                "captions",
                "--fps drops frames, and their closed captions with them",
            );
        }
        frame
    }

    /// The next frame if it is shown by the time `seconds`. A later one stays to be read.
    pub fn read_due(&mut self, seconds: f64) -> Result<Option<Frame>> {
        self.peeked = self.read()?;
        Ok(self
            .peeked
            .take_if(|frame| frame.timing.seconds() <= seconds + SAME_TIME))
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
        self.frames.parts.close();
        self.device().finish_freeing();
    }
}
