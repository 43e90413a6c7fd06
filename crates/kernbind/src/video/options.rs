//! What a job can say about its frames.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use kernbind_video::{Decoder, WriteOptions};

use crate::{Error, Result};

/// How a [`Job`](crate::Job) reads and writes video.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct VideoOptions {
    /// The frames to work on. By default all that the input has.
    pub frames: Option<FrameRange>,
    /// What decodes the inputs. By default the device's own decoder, where it can.
    pub decoder: Option<Decoder>,
    /// Whether damage in an input is a warning, and not an error.
    pub ignore_damage: bool,
    /// How outputs are encoded.
    pub encoding: WriteOptions,
    /// Called before the first frame and after each.
    pub progress: Option<ProgressHandler>,
}

/// Frames by number, written `A:B`, `A:` or `:B`. B is not included.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FrameRange {
    /// The first frame, from 0.
    pub first: u64,
    /// The frame after the last, or `None` for all the rest.
    pub end: Option<u64>,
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
    /// Whether this is the run's last report, whatever its outcome.
    pub ended: bool,
}

/// A function that is told of [`Progress`], from any thread. It must be quick.
#[derive(Clone)]
pub struct ProgressHandler(pub Arc<dyn Fn(Progress) + Send + Sync>);

impl fmt::Debug for ProgressHandler {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("ProgressHandler")
    }
}
