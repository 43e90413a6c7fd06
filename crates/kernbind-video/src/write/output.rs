//! Encodes pictures, and writes them to the file together with the other streams.

use std::collections::HashMap;
use std::io::{self, Seek, SeekFrom, Write};

use kernbind_data::PendingFile;

use super::carry::Carrier;
use super::containers::Habits;
use super::ladder::{Rendition, Segmenter};
use super::metadata::inherit;
use super::{Destination, WriteOptions};
use crate::ffmpeg::{Coder, Container, Io, Muxer, Picture, Stream, sys};
use crate::{Error, Origin, Ratio, Result, Timing};

/// Where the bytes go.
pub enum File {
    Pending(PendingFile),
    StandardOutput,
}

impl Write for File {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::Pending(file) => file.write(bytes),
            Self::StandardOutput => io::stdout().write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        match self {
            Self::Pending(file) => file.flush(),
            Self::StandardOutput => io::stdout().flush(),
        }
    }
}

impl Seek for File {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        match self {
            Self::Pending(file) => file.seek(position),
            Self::StandardOutput => Err(io::ErrorKind::NotSeekable.into()),
        }
    }
}

/// A complete video.
pub struct Written {
    pub file: Option<PendingFile>,
    /// What a playlist says of it, if it is in segments.
    pub rendition: Option<Rendition>,
}

pub struct Output {
    /// Its name, until it has been said that this file cannot keep the frames' times.
    constant_rate: Option<Destination>,
    segmenter: Option<Segmenter>,
    coder: Coder,
    muxer: Muxer<File>,
    carrier: Option<Carrier>,
    tick: Ratio,
    /// The frame that is shown at time 0, in an excerpt.
    start: Option<Timing>,
    /// The last frame, and the time that the encoder was given for it.
    latest: Option<(Timing, i64)>,
    written: u64,
    /// The lengths of the frames inside the encoder, by their times: encoders do not pass them on.
    durations: HashMap<i64, i64>,
}

impl Output {
    /// Writes the header of a file with `video` from `coder`.
    pub fn start(
        destination: &Destination,
        file: File,
        container: Container,
        coder: Coder,
        video: &Stream,
        origin: Option<Origin>,
        options: &WriteOptions,
    ) -> Result<Self> {
        let path = match &file {
            File::Pending(file) => file.working_path(),
            File::StandardOutput => None,
        };
        let mut muxer = Muxer::new(container, Io::writing(file, path.is_some())?)?;
        let rate = video.frame_rate.unwrap_or(video.tick.inverse());
        let inherited = |origin: &Origin| inherit(&origin.video.tags, origin, rate, options);
        let tags = origin.as_ref().map(inherited).transpose()?;
        muxer.add_stream(video, tags.as_ref().unwrap_or(&video.tags))?;
        let mut flags = String::from(match path {
            _ if options.rung.is_some() => "+frag_custom+delay_moov+default_base_moof+skip_trailer",
            Some(_) => "+faststart",
            None => "+frag_keyframe+delay_moov",
        });
        if let Some(path) = path {
            muxer.allow_reading_back(&path)?;
        }
        // Phones write tags such as com.apple.quicktime.location, for which the plain form has no room.
        if origin
            .iter()
            .flat_map(|origin| origin.tags.keys())
            .any(|key| key.contains('.'))
            && !options.strip_metadata
        {
            flags.push_str("+use_metadata_tags");
        }
        let start = origin.as_ref().and_then(|origin| origin.start);
        let carrier = origin
            .map(|origin| Carrier::new(origin, container, video, options, &mut muxer))
            .transpose()?;
        let sound = carrier.as_ref().and_then(Carrier::sound_codec);
        let segmenter = options
            .rung
            .map(|_| Segmenter::new(video, rate, sound))
            .transpose()?;
        let settings = match container.name().as_str() {
            // Browsers and playlists have no use for a track of timecodes.
            _ if options.for_web => vec![
                ("movflags", flags.as_str()),
                ("movie_timescale", "90000"),
                ("write_tmcd", "0"),
            ],
            // Edit lists count in the movie's own ticks, by default too coarse to keep a late start exact.
            _ if Habits::of(container).quicktime => {
                vec![("movflags", flags.as_str()), ("movie_timescale", "90000")]
            }
            // Broadcast decoders need their data some time before it is due.
            "mpegts" | "mpeg" => vec![("max_delay", "700000")],
            "apng" => vec![("plays", "0")],
            _ => Vec::new(),
        };
        muxer.write_header(&settings)?;
        Ok(Self {
            constant_rate: Habits::of(container)
                .constant_rate
                .then(|| destination.clone()),
            segmenter,
            coder,
            muxer,
            carrier,
            start,
            tick: video.tick,
            latest: None,
            written: 0,
            durations: HashMap::new(),
        })
    }

    pub fn write(&mut self, mut picture: Picture, timing: Timing) -> Result<()> {
        let zero = self
            .start
            .map_or(0, |first| first.tick.rescale(first.start, timing.tick));
        let time = timing
            .tick
            .rescale(timing.start.saturating_sub(zero), self.tick);
        // In a coarser clock two frames may fall on one tick, and neither may be lost.
        picture.set_pts(
            self.latest
                .map_or(time, |(_, latest)| time.max(latest.saturating_add(1))),
        );
        let is_off_beat = self
            .latest
            .is_some_and(|(_, latest)| picture.pts() > latest + 2 || picture.pts() > time + 1);
        if let Some(destination) = self.constant_rate.take_if(|_| is_off_beat) {
            log::warn!(
                "{destination} has a constant frame rate, and the frames have not; --fps drops and repeats frames to keep their times"
            );
        }
        if self
            .segmenter
            .as_mut()
            .is_some_and(|segmenter| segmenter.is_due(picture.pts()))
        {
            picture.set_pict_type(sys::AV_PICTURE_TYPE_I);
        }
        picture.set_quality(self.coder.global_quality());
        picture.set_sample_aspect_ratio(self.coder.sample_aspect_ratio());

        self.durations.insert(
            picture.pts(),
            timing.tick.rescale(timing.duration, self.tick).max(1),
        );
        self.latest = Some((timing, picture.pts()));
        self.written += 1;
        self.encode(Some(&picture))
    }

    fn encode(&mut self, picture: Option<&Picture>) -> Result<()> {
        self.coder.send_picture(picture)?;
        while let Some(mut packet) = self.coder.receive_packet()? {
            // x265 leaves rubbish here when a video is too short for frames to be reordered.
            if self.written <= 2 && picture.is_none() {
                packet.dts = packet.pts;
            }
            packet.duration = self
                .durations
                .remove(&packet.pts)
                .unwrap_or(packet.duration);
            let time = packet
                .time()
                .map(|time| self.tick.rescale(time, Ratio::MICROSECOND));
            if let Some(segmenter) = &mut self.segmenter {
                segmenter.before(&packet, &mut self.muxer)?;
            }
            self.muxer.write(0, packet, self.tick)?;
            if let (Some(carrier), Some(time)) = (&mut self.carrier, time) {
                let zero = self.start.map_or(0, |first| {
                    first.tick.rescale(first.start, Ratio::MICROSECOND)
                });
                carrier.catch_up(time.saturating_add(zero), &mut self.muxer)?;
            }
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Written> {
        let (last, _) = self
            .latest
            .ok_or_else(|| Error::failed("a video needs at least one frame"))?;
        self.encode(None)?;
        if let Some(carrier) = self.carrier {
            let end = last
                .tick
                .rescale(last.start.saturating_add(last.duration), Ratio::MICROSECOND);
            carrier.finish(end, &mut self.muxer)?;
        }
        let rendition = self
            .segmenter
            .map(|segmenter| segmenter.finish(&mut self.muxer))
            .transpose()?;
        let file = match self.muxer.finish()? {
            File::Pending(file) => Some(file),
            File::StandardOutput => None,
        };
        Ok(Written { file, rendition })
    }
}
