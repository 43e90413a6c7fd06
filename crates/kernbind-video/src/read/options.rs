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
    /// The frame rate of a stream that has no usable timestamps. The default is its own, or 25.
    pub frame_rate: Option<Ratio>,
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
