//! How to read a video.

use std::str::FromStr;

use kernbind_types::Cancel;

use crate::{Error, Ratio};

/// What decodes a video.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Decoder {
    /// The device's own decoder if it takes the stream, and else software, with a note.
    #[default]
    Auto,
    /// A hardware decoder, or an error.
    Hardware,
    /// FFmpeg on the host.
    Software,
}

impl FromStr for Decoder {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text {
            "auto" => Ok(Self::Auto),
            "hardware" => Ok(Self::Hardware),
            "software" => Ok(Self::Software),
            _ => Err(Error::usage(format!(
                "`{text}` is not a decoder; choose auto, hardware or software"
            ))),
        }
    }
}

/// How to read a video. Start from the default and set fields.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ReadOptions {
    /// What decodes it.
    pub decoder: Decoder,
    /// The number of the first frame wanted.
    pub first_frame: u64,
    /// The number of the first frame that is no longer wanted.
    pub end_frame: Option<u64>,
    /// The time in seconds before which no frame is wanted.
    pub start_seconds: Option<f64>,
    /// The time in seconds from which no frame is wanted.
    pub end_seconds: Option<f64>,
    /// The frame rate of a stream that has no usable timestamps. The default is its own, or 25.
    pub frame_rate: Option<Ratio>,
    /// Whether any other stream is brought to that rate too, by dropping and repeating frames.
    pub retimes: bool,
    /// The number of writers that sound, subtitles and data are kept for. Each must
    /// [take its origin](crate::Reader::take_origin).
    pub writers: usize,
    /// The frames will be drawn on in place. Reading a file then waits a little for a software
    /// decoder to give each one up, which saves a copy.
    pub for_drawing: bool,
    /// Warn of damage and go on, where it would be an error.
    pub ignore_damage: bool,
    /// The number of decoders that work on parts of the video at once. The default keeps all of a
    /// card's engines busy, and is 1 in software, where the decoder has threads of its own.
    pub sessions: Option<usize>,
    /// The bytes that frames may take while they wait their turn. The default is an eighth of a
    /// card's memory, or 256 MiB of the host's.
    pub memory_budget: Option<usize>,
    /// The number of videos being read at once, which share the default decoders and memory.
    pub videos_at_once: usize,
    /// Ends reading when raised.
    pub cancel: Cancel,
}

/// Matroska rounds times to milliseconds, so frames that belong together may differ by this.
pub(super) const SAME_TIME: f64 = 0.0011;

impl ReadOptions {
    /// Whether the frames wanted may start after the first.
    pub(super) fn skips(&self) -> bool {
        self.first_frame > 0 || self.start_seconds.is_some_and(|start| start > 0.0)
    }

    /// Whether frame `index`, which is shown at `seconds`, comes before those wanted.
    pub(super) fn is_early(&self, index: u64, seconds: f64) -> bool {
        index < self.first_frame
            || self
                .start_seconds
                .is_some_and(|start| seconds + SAME_TIME < start)
    }

    /// Whether a frame that is shown at `seconds` comes after those wanted.
    pub(super) fn is_late(&self, seconds: f64) -> bool {
        self.end_seconds
            .is_some_and(|end| seconds + SAME_TIME >= end)
    }
}
