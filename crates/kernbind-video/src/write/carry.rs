//! Carries an input's sound, subtitles, data, chapters and tags over to the output.

use std::collections::HashMap;
use std::io::{Seek, Write};

use sys::AVCodecID::*;
use sys::AVMediaType::*;

use super::containers::Habits;
use crate::ffmpeg::{
    Codec, Container, Muxer, Packet, SoundConverter, Stream, SubtitleConverter, known, sys,
};
use crate::read::DynamicHdr;
use crate::{Error, Origin, Ratio, Result};

enum Way {
    Copied,
    Sound(SoundConverter),
    Subtitles(SubtitleConverter),
}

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
}

pub struct Carrier {
    origin: Origin,
    /// By their numbers in the input.
    tracks: HashMap<usize, Track>,
    /// The time in the input, in microseconds, at which an excerpt starts.
    start: Option<i64>,
    /// A packet whose time has not come.
    early: Option<Packet>,
}

impl Carrier {
    /// Adds what `origin` has to `muxer`, which holds `video`.
    pub fn new<File: Write + Seek>(
        origin: Origin,
        container: Container,
        video: &Stream,
        muxer: &mut Muxer<File>,
    ) -> Result<Self> {
        let (source, mut tracks) = (&origin.source, HashMap::new());
        for (number, stream) in &origin.others {
            let summary = stream.summary();
            let (way, converted) = match find_way(stream, container, video) {
                Ok(found) => found,
                Err(reason) => {
                    log::warn!("{source}: stream {number} ({summary}) is left out: {reason}");
                    continue;
                }
            };
            if let Some(converted) = &converted {
                let (container, result) = (container.name(), converted.summary());
                log::warn!(
                    "{source}: stream {number} ({summary}) is converted to {result}, since {container} cannot hold it"
                );
            }
            let written = converted.as_ref().unwrap_or(stream);
            let track = Track {
                index: muxer.add_stream(written)?,
                input_tick: stream.tick,
                tick: written.tick,
                kind: stream.kind(),
                way,
                summary,
            };
            tracks.insert(*number, track);
        }
        if let Some(lost) = origin.traits.dynamic_hdr {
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
            log::warn!("{source}: its {name} metadata is left out; {outcome}");
        }
        muxer.add_tags(&origin.tags)?;
        let start = origin
            .start
            .map(|first| first.tick.rescale(first.start, Ratio::MICROSECOND));
        Ok(Self {
            origin,
            tracks,
            start,
            early: None,
        })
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
        for chapter in self
            .origin
            .chapters
            .iter()
            .filter(|chapter| chapter.end >= start && chapter.start < end)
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

/// How `stream` gets into a file beside `video`, and what it becomes if it must be converted.
fn find_way(
    stream: &Stream,
    container: Container,
    video: &Stream,
) -> Result<(Way, Option<Stream>)> {
    let habits = Habits::of(container);
    let refusal = || Error::failed(format!("{} cannot hold it", container.name()));
    let codec = stream.parameters.codec_id;
    match stream.kind() {
        // Copied as it is, it would be a version of the video that no kernel has touched.
        _ if stream.is_video() => {
            return Err(Error::failed("only the first video stream is processed"));
        }
        AVMEDIA_TYPE_VIDEO if !habits.quicktime => return Err(refusal()),
        AVMEDIA_TYPE_DATA | AVMEDIA_TYPE_UNKNOWN if codec == AV_CODEC_ID_NONE => {
            return Err(Error::failed("FFmpeg cannot write this kind of data"));
        }
        _ if habits.plays(codec) && container.try_streams(&[video, stream]).is_ok() => {
            return Ok((Way::Copied, None));
        }
        _ => {}
    }
    let sound = |codec| {
        let converter =
            SoundConverter::new(stream, codec, container.has_flag(sys::AVFMT_GLOBALHEADER)).ok()?;
        Some((converter.output().ok()?, Way::Sound(converter)))
    };
    let subtitles = |codec| {
        let converter = SubtitleConverter::new(stream, codec).ok()?;
        Some((converter.output().ok()?, Way::Subtitles(converter)))
    };
    let named = |names: &'static [&str]| names.iter().filter_map(|name| Codec::encoder_named(name));
    let fits = |(converted, _): &(Stream, Way)| {
        habits.plays(converted.parameters.codec_id)
            && container.try_streams(&[video, converted]).is_ok()
    };
    let found = match stream.kind() {
        AVMEDIA_TYPE_AUDIO => {
            let usual = Codec::encoder(container.usual_audio_codec());
            named(habits.sound_encoders)
                .chain(usual)
                .filter_map(sound)
                .find(fits)
        }
        AVMEDIA_TYPE_SUBTITLE => named(&["ass", "mov_text", "webvtt"])
            .filter_map(subtitles)
            .find(fits),
        _ => None,
    };
    let (mut converted, way) = found.ok_or_else(refusal)?;
    (converted.tags, converted.disposition) = (stream.tags.duplicate()?, stream.disposition);
    Ok((way, Some(converted)))
}
