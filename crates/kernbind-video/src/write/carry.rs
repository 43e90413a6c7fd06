//! Carries an input's sound, subtitles, data, chapters and tags over to the output.

use std::collections::HashMap;
use std::io::{Seek, Write};

use kernbind_types::Transfer;
use sys::*;

use super::WriteOptions;
use super::fate::{Fate, Target, Way};
use super::metadata::inherit;
use crate::ffmpeg::{CodecId, Container, Muxer, Packet, Stream, known, sys};
use crate::read::DynamicHdr;
use crate::{Error, Origin, Ratio, Result};

/// One stream on its way from input to output.
struct Track {
    way: Way,
    /// Its number in the output.
    index: usize,
    input_tick: Ratio,
    /// The unit of time of the packets that go to the muxer.
    tick: Ratio,
    kind: sys::AVMediaType,
    summary: String,
    sound_codec: Option<CodecId>,
    /// For AAC whose every packet has a header, in a file that keeps only the first: that header's settings.
    adts: Option<Option<[u8; 2]>>,
}

pub struct Carrier {
    origin: Origin,
    /// By their numbers in the input.
    tracks: HashMap<usize, Track>,
    /// The time in the input, in microseconds, at which an excerpt starts.
    start: Option<i64>,
    /// A packet whose time has not come.
    early: Option<Packet>,
    keeps_chapters: bool,
}

impl Carrier {
    /// Adds what `origin` has to `muxer`, which holds `video`.
    pub fn new<File: Write + Seek>(
        origin: Origin,
        container: Container,
        video: &Stream,
        options: &WriteOptions,
        muxer: &mut Muxer<File>,
    ) -> Result<Self> {
        let (source, mut tracks) = (&origin.source, HashMap::<usize, Track>::new());
        let rate = video.frame_rate.unwrap_or(origin.frame_rate);
        // The videos of a ladder would all say the same.
        let warn = |text: String| {
            if options.rung.is_none_or(|rung| rung == 0) {
                log::warn!("{source}: {text}");
            }
        };
        for (number, stream) in &origin.others {
            let summary = stream.summary();
            let target = Target {
                container,
                video,
                options,
                has_sound: tracks
                    .values()
                    .any(|track| track.kind == AVMEDIA_TYPE_AUDIO),
            };
            let failed = |error: Error| error.during(format_args!("stream {number} ({summary})"));
            let (way, converted) = match target.fate(stream).map_err(failed)? {
                Fate::Unwanted => continue,
                Fate::Lost(reason) => {
                    warn(format!("stream {number} ({summary}) is left out: {reason}"));
                    continue;
                }
                Fate::Copied => (Way::Copied, None),
                Fate::Converted {
                    way,
                    stream,
                    reason,
                } => {
                    if let Some(reason) = reason {
                        warn(format!(
                            "stream {number} ({summary}) is converted to {}, since {reason}",
                            stream.summary()
                        ));
                    }
                    (way, Some(stream))
                }
            };
            let written = converted.as_ref().unwrap_or(stream);
            let is_adts = written.parameters.codec() == CodecId::AAC
                && written.parameters.headers().is_empty();
            let track = Track {
                index: muxer
                    .add_stream(written, &inherit(&stream.tags, &origin, rate, options)?)?,
                input_tick: stream.tick,
                tick: written.tick,
                kind: stream.kind(),
                sound_codec: (stream.kind() == AVMEDIA_TYPE_AUDIO)
                    .then_some(written.parameters.codec()),
                adts: (is_adts && container.has_flag(sys::AVFMT_GLOBALHEADER)).then_some(None),
                way,
                summary,
            };
            tracks.insert(*number, track);
        }
        // Metadata for HDR is not missed in a video that is no longer HDR.
        let is_hdr = matches!(
            video.parameters.color_trc(),
            AVCOL_TRC_SMPTE2084 | AVCOL_TRC_ARIB_STD_B67
        );
        let is_missed = |lost: &DynamicHdr| {
            is_hdr
                || matches!(
                    lost,
                    DynamicHdr::DolbyVision {
                        stands_alone: false
                    }
                )
                || origin.traits.layout.format.color.transfer == Transfer::Standard
        };
        if let Some(lost) = origin.traits.dynamic_hdr.filter(is_missed) {
            let (name, outcome) = match lost {
                DynamicHdr::Hdr10Plus => ("HDR10+", "the picture is kept as HDR10"),
                DynamicHdr::DolbyVision { stands_alone: true } => {
                    ("Dolby Vision", "the picture beneath it is kept")
                }
                DynamicHdr::DolbyVision {
                    stands_alone: false,
                } => (
                    "Dolby Vision",
                    "without it, this profile's colours are wrong",
                ),
            };
            warn(format!("its {name} metadata is left out; {outcome}"));
        }
        muxer.add_tags(&inherit(&origin.tags, &origin, rate, options)?)?;
        let start = origin
            .start
            .map(|first| first.tick.rescale(first.start, Ratio::MICROSECOND));
        Ok(Self {
            origin,
            tracks,
            start,
            early: None,
            keeps_chapters: !options.strip_metadata && options.rung.is_none(),
        })
    }

    /// The format of the first sound.
    pub fn sound_codec(&self) -> Option<CodecId> {
        let sounds = self
            .tracks
            .values()
            .filter(|track| track.sound_codec.is_some());
        sounds.min_by_key(|track| track.index)?.sound_codec
    }

    /// Writes the packets that have arrived and are due by `time`, in microseconds of the input.
    pub fn catch_up<File: Write + Seek>(
        &mut self,
        time: i64,
        muxer: &mut Muxer<File>,
    ) -> Result<()> {
        while let Some(packet) = self
            .early
            .take()
            .or_else(|| self.origin.packets.try_recv().ok())
        {
            if self.time_of(&packet).is_some_and(|due| due > time) {
                self.early = Some(packet);
                break;
            }
            self.write(packet, muxer)?;
        }
        Ok(())
    }

    /// Writes the rest. If the video was not read to its end, the rest ends at `end` too.
    pub fn finish<File: Write + Seek>(mut self, end: i64, muxer: &mut Muxer<File>) -> Result<()> {
        let end = if self.origin.ending.is_whole() {
            i64::MAX
        } else {
            end
        };
        let limits = [self.origin.end, self.origin.ending.seconds()]
            .into_iter()
            .flatten();
        let end = limits.fold(end, |end, seconds| end.min((seconds * 1e6).round() as i64));
        let waits = self.origin.ending.is_reached();
        let next = |origin: &Origin| {
            if waits {
                origin.packets.recv().ok()
            } else {
                origin.packets.try_recv().ok()
            }
        };
        while let Some(packet) = self.early.take().or_else(|| next(&self.origin)) {
            if self.time_of(&packet).is_none_or(|due| due < end) {
                self.write(packet, muxer)?;
            }
        }
        for track in self.tracks.values_mut() {
            if let Way::Sound(converter) = &mut track.way {
                for packet in converter.convert(None)? {
                    muxer.write(track.index, packet, track.tick)?;
                }
            }
        }
        // Only now is it known where an excerpt ends. The containers with chapters take them this late.
        let start = self.start.unwrap_or(0);
        for chapter in
            self.origin.chapters.iter().filter(|chapter| {
                self.keeps_chapters && chapter.end >= start && chapter.start < end
            })
        {
            muxer.add_chapter(
                chapter,
                [chapter.start, chapter.end].map(|time| time.clamp(start, end) - start),
            )?;
        }
        Ok(())
    }

    fn time_of(&self, packet: &Packet) -> Option<i64> {
        let track = self.tracks.get(&(packet.stream_index as usize))?;
        Some(track.input_tick.rescale(packet.time()?, Ratio::MICROSECOND))
    }

    fn write<File: Write + Seek>(
        &mut self,
        mut packet: Packet,
        muxer: &mut Muxer<File>,
    ) -> Result<()> {
        let Some(track) = self.tracks.get_mut(&(packet.stream_index as usize)) else {
            return Ok(());
        };
        if let Some(start) = self.start.filter(|_| track.kind != AVMEDIA_TYPE_VIDEO) {
            packet.delay(-Ratio::MICROSECOND.rescale(start, track.input_tick));
            if let Some(time) = known(packet.pts).filter(|time| *time < 0) {
                if track.kind != AVMEDIA_TYPE_SUBTITLE || time + packet.duration <= 0 {
                    return Ok(());
                }
                (packet.pts, packet.dts, packet.duration) = (0, 0, time + packet.duration);
            }
        }
        // The profile, the sample rate and the channels.
        if let (Some(first), &[0xff, _, settings, more, ..]) = (&mut track.adts, packet.bytes())
            && *first.get_or_insert([settings & 0xfd, more & 0xc0])
                != [settings & 0xfd, more & 0xc0]
        {
            let (source, seconds) = (
                &self.origin.source,
                packet.pts as f64 * track.input_tick.value(),
            );
            log::warn!(
                "{source}: the sound changes its channels or rate at {seconds:.3} s, and a copy cannot be played from there; add `--audio aac`"
            );
            track.adts = None;
        }
        let packets = match &mut track.way {
            Way::Copied => Ok(vec![packet]),
            Way::Sound(converter) => converter.convert(Some(&packet)),
            Way::Subtitles(converter) => converter.convert(&packet).map(Vec::from_iter),
        };
        let write = |packets: Vec<Packet>| {
            packets
                .into_iter()
                .try_for_each(|packet| muxer.write(track.index, packet, track.tick))
        };
        packets
            .and_then(write)
            .map_err(|error| error.during(format_args!("the {} stream", track.summary)))
    }
}
