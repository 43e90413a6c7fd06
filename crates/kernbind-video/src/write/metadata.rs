//! Which of an input's tags an output gets.

use super::WriteOptions;
use crate::ffmpeg::{Dictionary, move_timecode};
use crate::{Origin, Ratio, Result};

/// Those of `tags`, which are from `origin`, that are wanted, made true of an output at `rate`.
pub fn inherit(
    tags: &Dictionary,
    origin: &Origin,
    rate: Ratio,
    options: &WriteOptions,
) -> Result<Dictionary> {
    let mut kept = tags.filtered(|key| {
        let key = key.to_ascii_lowercase();
        match options.strip_metadata {
            // Players choose a track by it.
            true => key == "language",
            false => {
                !(options.for_web
                    && ["location", "gps", "xyz"]
                        .iter()
                        .any(|word| key.contains(word)))
            }
        }
    })?;
    let seconds = origin.start.map_or(0.0, |first| first.seconds());
    let timecode = kept
        .get("timecode")
        .filter(|_| seconds > 0.0 || rate != origin.frame_rate);
    if let Some(moved) =
        timecode.and_then(|timecode| move_timecode(&timecode, origin.frame_rate, seconds, rate))
    {
        kept.set("timecode", &moved)?;
    }
    Ok(kept)
}
