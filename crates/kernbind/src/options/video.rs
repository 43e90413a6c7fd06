//! What a job can say about its frames.
//!
//! It is here without the `video` feature too, so that pipeline files have the same keys in every build.

use std::fmt;
use std::ops::{Range, RangeFrom};
use std::str::FromStr;
use std::sync::Arc;

use super::options;
use crate::error::{Error, Result};

options! {
    heading = "Video";

    /// How a [`Job`](crate::Job) reads and writes video.
    #[derive(Clone, Debug, Default)]
    #[non_exhaustive]
    pub struct VideoOptions {
        /// The frames to work on. By default all that the input has.
        #[help = "The frames to work on, or to make; B is not included"]
        #[option(value_name = "A:B")]
        pub frames: Option<FrameRange>,
        /// The time to work on, in place of [`frames`](Self::frames).
        #[help = "The seconds to work on; either may be left out"]
        #[option(value_name = "START:END")]
        pub trim: Option<TimeRange>,
        /// What decodes the inputs. By default the device's own decoder, where it can.
        #[help = "What decodes the input [default: auto]"]
        #[option(value_name = "auto|hardware|software")]
        pub decoder: Option<Decoder>,
        /// Whether damage in an input is a warning, and not an error.
        #[help = "Warn of a cut-off or damaged input, and keep what can be read"]
        pub ignore_damage: bool,
        /// What video outputs are made for. The other options outrank it.
        #[help = "web: an MP4 file that every browser plays, whatever the input"]
        #[option(value_name = "web")]
        pub preset: Option<Preset>,
        /// The sizes of an output that ends in `.m3u8`, each as for [`Preset::Web`].
        #[help = "Heights to make from one decode, as HLS for `-o FOLDER/master.m3u8`"]
        #[option(value_name = "1080,720,360")]
        pub ladder: Option<Heights>,
        /// An FFmpeg encoder such as `libx265`, or a format such as `hevc`. By default the first that suits.
        #[help = "An FFmpeg encoder, such as libx265 or ffv1 [default: the first that suits the video and the container]"]
        #[option(value_name = "NAME")]
        pub codec: Option<String>,
        /// The quality, on the encoder's own scale: lower is better, and 0 loses nothing.
        #[help = "The quality: lower is better, and 0 loses nothing [default: no visible loss]"]
        #[option(value_name = "N")]
        pub crf: Option<f32>,
        /// Options for the encoder, by FFmpeg's names.
        #[help = "An option for the encoder, such as preset=veryfast"]
        #[option(value_name = "KEY=VALUE", long = "encoder-option")]
        pub encoder_options: Vec<(String, String)>,
        /// The pixel format of video outputs, by FFmpeg's name. By default the nearest to the input's.
        #[help = "FFmpeg's name for the output's samples, such as yuv420p [default: the input's]"]
        #[option(value_name = "NAME")]
        pub pixel_format: Option<String>,
        /// `copy`, `none`, or an FFmpeg encoder or format for the sound.
        #[help = "What becomes of the sound [default: copied, or converted if the container cannot hold it]"]
        #[option(value_name = "copy|none|CODEC")]
        pub audio: Option<String>,
        /// Whether video outputs leave out the input's tags, chapters, cover art and data streams.
        #[help = "Leave out the input's tags, chapters, cover art and data streams"]
        pub strip_metadata: bool,
        /// Called before the first frame and after each.
        pub progress: Option<ProgressHandler>,
    }
}

#[cfg(feature = "video")]
impl VideoOptions {
    pub(crate) fn encoding(&self) -> kernbind_video::WriteOptions {
        let mut options = kernbind_video::WriteOptions::default();
        (options.codec, options.crf) = (self.codec.clone(), self.crf);
        options.encoder_options = self.encoder_options.clone();
        (options.pixel_format, options.audio) = (self.pixel_format.clone(), self.audio.clone());
        (options.strip_metadata, options.for_web) = (self.strip_metadata, self.preset.is_some());
        options
    }
}

/// What a video is made for. It is written `web`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Preset {
    /// Every browser: upright, progressive SDR in H.264 with AAC, and no location.
    Web,
}

impl FromStr for Preset {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text {
            "web" => Ok(Self::Web),
            _ => Err(Error::usage(format!(
                "the only preset is `web`; for the encoder's own, write `--encoder-option preset={text}`"
            ))),
        }
    }
}

/// The heights of a ladder's videos. It is written like `1080,720,360`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Heights(pub(crate) Vec<usize>);

impl FromStr for Heights {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let height = |word: &str| {
            word.trim()
                .trim_end_matches('p')
                .parse()
                .ok()
                .filter(|rows| *rows > 0 && rows % 2 == 0)
        };
        let mistake = || {
            Error::usage(format!(
                "`{text}` is not a list of even heights; write it like 1080,720,360"
            ))
        };
        let mut heights: Vec<usize> = text
            .split(',')
            .map(height)
            .collect::<Option<_>>()
            .ok_or_else(mistake)?;
        heights.sort_by(|one, other| other.cmp(one));
        heights.dedup();
        Ok(Self(heights))
    }
}

/// A stretch of a video in seconds. It is written `START:END`, `START:` or `:END`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct TimeRange {
    pub(crate) start: f64,
    pub(crate) end: Option<f64>,
}

impl FromStr for TimeRange {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let bound = |text: &str| match text.trim() {
            "" => Some(None),
            number => number
                .parse()
                .ok()
                .filter(|seconds| (0.0..1e9).contains(seconds))
                .map(Some),
        };
        let bounds = text
            .split_once(':')
            .and_then(|(start, end)| Some((bound(start)?.unwrap_or(0.0), bound(end)?)));
        match bounds {
            Some((start, end)) if end.is_none_or(|end| end > start) => Ok(Self { start, end }),
            _ => Err(Error::usage(format!(
                "`{text}` is not a stretch of time; write it in seconds, like 2.5:10, 90: or :30"
            ))),
        }
    }
}

#[cfg(feature = "video")]
crate::mirror::mirror! {
    /// What decodes a video. It is written `auto`, `hardware` or `software`.
    #[derive(Default, Eq)]
    pub enum Decoder as kernbind_video::Decoder {
        /// The device's own decoder if it takes the stream, and else software, with a note.
        #[default]
        Auto,
        /// A hardware decoder, or an error.
        Hardware,
        /// FFmpeg on the host.
        Software,
    }
}

#[cfg(not(feature = "video"))]
pub type Decoder = String;

#[cfg(feature = "video")]
impl FromStr for Decoder {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Ok(Self::of(text.parse()?))
    }
}

/// Frames by number: made from `A..B` or `A..`, and written `A:B`, `A:` or `:B`. B is not included.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct FrameRange {
    /// The first frame, from 0.
    pub first: u64,
    /// The frame after the last, or `None` for all the rest.
    pub end: Option<u64>,
}

impl From<Range<u64>> for FrameRange {
    fn from(Range { start, end }: Range<u64>) -> Self {
        Self {
            first: start,
            end: Some(end),
        }
    }
}

impl From<RangeFrom<u64>> for FrameRange {
    fn from(RangeFrom { start }: RangeFrom<u64>) -> Self {
        Self {
            first: start,
            end: None,
        }
    }
}

impl FromStr for FrameRange {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let bound = |text: &str| match text.trim() {
            "" => Some(None),
            number => number
                .parse::<u32>()
                .ok()
                .map(|number| Some(u64::from(number))),
        };
        let bounds = text
            .split_once(':')
            .and_then(|(first, end)| Some((bound(first)?.unwrap_or(0), bound(end)?)));
        match bounds {
            Some((first, end)) if end.is_none_or(|end| end > first) => Ok(Self { first, end }),
            _ => Err(Error::usage(format!(
                "`{text}` is not a range of frames; write it like 0:100, which ends before frame 100"
            ))),
        }
    }
}

/// How far one run over frames has come.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress<'a> {
    /// The leading input, or nothing for a simulation.
    pub name: &'a str,
    /// The frames so far.
    pub frames: u64,
    /// The frames in all, as far as can be told.
    pub expected_frames: Option<u64>,
    /// Whether the leading input is a pipe or device. Cancelling then keeps the frames so far.
    pub is_live: bool,
    /// Whether this is the run's last report, whatever its outcome.
    pub ended: bool,
}

/// A function that is told of [`Progress`], from any thread. It must be quick.
#[derive(Clone)]
pub struct ProgressHandler(pub(crate) Arc<dyn Fn(Progress) + Send + Sync>);

impl ProgressHandler {
    /// A handler that calls `function`.
    pub fn new(function: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        Self(Arc::new(function))
    }
}

impl fmt::Debug for ProgressHandler {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("ProgressHandler")
    }
}
