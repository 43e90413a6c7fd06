//! Decides what becomes of each of an input's other streams.

use sys::*;

use super::WriteOptions;
use super::containers::Habits;
use super::options::Audio;
use crate::ffmpeg::{Codec, CodecId, Container, SoundConverter, Stream, SubtitleConverter, sys};
use crate::{Error, Result};

/// FFmpeg's number for AAC's plainest profile, low complexity.
const AAC_LOW: i32 = 1;

pub enum Way {
    Copied,
    Sound(SoundConverter),
    Subtitles(SubtitleConverter),
}

pub enum Fate {
    /// It is left out, as was asked, or is made anew by the muxer.
    Unwanted,
    /// It is left out for this reason.
    Lost(String),
    Copied,
    /// It becomes `stream`, for a `reason` if that was not asked for.
    Converted {
        way: Way,
        stream: Stream,
        reason: Option<String>,
    },
}

/// The file that streams go into.
pub struct Target<'a> {
    pub container: Container,
    pub video: &'a Stream,
    pub options: &'a WriteOptions,
    /// Whether it has been given a sound stream already.
    pub has_sound: bool,
}

impl Target<'_> {
    pub fn fate(&self, stream: &Stream) -> Result<Fate> {
        let (options, lost) = (self.options, |reason: &str| Fate::Lost(reason.to_owned()));
        let is_cover = stream.kind() == AVMEDIA_TYPE_VIDEO && !stream.is_video();
        let is_data = matches!(stream.kind(), AVMEDIA_TYPE_DATA | AVMEDIA_TYPE_UNKNOWN);
        // The video's own tag says the same, and a muxer that has such tracks makes one of that.
        let is_timecode = stream.parameters.codec_tag() == u32::from_le_bytes(*b"tmcd");
        Ok(match stream.kind() {
            AVMEDIA_TYPE_AUDIO => self.of_sound(stream)?,
            // Copied as it is, it would be a version of the video that no kernel has touched.
            _ if stream.is_video() => lost("only the first video stream is processed"),
            _ if is_timecode || options.strip_metadata && is_cover => Fate::Unwanted,
            // Cameras record their positions there.
            _ if is_data && (options.strip_metadata || options.for_web) => Fate::Unwanted,
            _ if options.rung.is_some() => lost("a ladder has only pictures and sound"),
            _ if is_cover && !Habits::of(self.container).quicktime => Fate::Lost(self.refusal()),
            _ if is_data && stream.parameters.codec() == CodecId::NONE => {
                lost("FFmpeg cannot write this kind of data")
            }
            _ if self.holds(stream) => Fate::Copied,
            AVMEDIA_TYPE_SUBTITLE => {
                let convert = |codec| {
                    let converter = SubtitleConverter::new(stream, codec).ok()?;
                    Some((converter.output().ok()?, Way::Subtitles(converter)))
                };
                let ways = named(&["ass", "mov_text", "webvtt"]).filter_map(convert);
                self.first_that_fits(stream, ways, Some(self.refusal()))
            }
            _ => Fate::Lost(self.refusal()),
        })
    }

    fn of_sound(&self, stream: &Stream) -> Result<Fate> {
        let parameters = &stream.parameters;
        let (audio, channels) = (self.options.audio()?, parameters.ch_layout().nb_channels);
        let convert = |codecs: Vec<Codec>, most_channels, reason| {
            let has_header = self.container.has_flag(sys::AVFMT_GLOBALHEADER);
            let way = |codec| {
                let converter =
                    SoundConverter::new(stream, codec, most_channels, has_header).ok()?;
                Some((converter.output().ok()?, Way::Sound(converter)))
            };
            self.first_that_fits(stream, codecs.into_iter().filter_map(way), reason)
        };
        // Without headers, as in a broadcast, the channels may change at any time.
        let is_for_browsers = parameters.codec() == CodecId::AAC
            && parameters.profile() == AAC_LOW
            && channels <= 2
            && !parameters.headers().is_empty();
        let fate = match audio {
            Audio::None => Fate::Unwanted,
            _ if self.options.rung.is_some() && self.has_sound => {
                Fate::Lost("a ladder has only the first sound stream".to_owned())
            }
            Audio::AsItFits if self.options.for_web && !is_for_browsers => {
                let reason =
                    (channels > 2).then(|| "stereo is what every browser plays".to_owned());
                convert(named(&["aac"]).collect(), 2, reason)
            }
            Audio::AsItFits | Audio::Copy if self.holds(stream) => Fate::Copied,
            Audio::AsItFits => {
                let usual = Codec::encoder(self.container.usual_audio_codec());
                let codecs = named(Habits::of(self.container).sound_encoders).chain(usual);
                convert(codecs.collect(), channels, Some(self.refusal()))
            }
            Audio::Copy => {
                return Err(Error::usage(format!(
                    "{}; leave out `--audio copy`, or write .mkv",
                    self.refusal()
                )));
            }
            Audio::Convert(codecs) => match convert(codecs, channels, None) {
                Fate::Lost(_) => {
                    let (name, container) = (
                        self.options.audio.as_deref().unwrap_or_default(),
                        self.container.name(),
                    );
                    return Err(Error::usage(format!(
                        "it cannot become {name} in {container}; choose another --audio, or write .mkv"
                    )));
                }
                converted => converted,
            },
        };
        Ok(fate)
    }

    fn refusal(&self) -> String {
        format!("{} cannot hold it", self.container.name())
    }

    fn holds(&self, stream: &Stream) -> bool {
        Habits::of(self.container).plays(stream.parameters.codec())
            && self.container.try_streams(&[self.video, stream]).is_ok()
    }

    /// The first of the `ways` for `original` whose stream the file holds.
    fn first_that_fits(
        &self,
        original: &Stream,
        mut ways: impl Iterator<Item = (Stream, Way)>,
        reason: Option<String>,
    ) -> Fate {
        let Some((mut stream, way)) = ways.find(|(stream, _)| self.holds(stream)) else {
            return Fate::Lost(self.refusal());
        };
        stream.disposition = original.disposition;
        Fate::Converted {
            way,
            stream,
            reason,
        }
    }
}

fn named(names: &'static [&str]) -> impl Iterator<Item = Codec> {
    names.iter().filter_map(|name| Codec::encoder_named(name))
}
