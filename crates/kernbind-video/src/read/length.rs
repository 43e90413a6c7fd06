//! A video's frame rate and its number of frames, as far as its header tells.

use super::ReadOptions;
use crate::ffmpeg::{Demuxer, Stream, known};
use crate::{Ratio, Source};

/// What the header says of the video stream.
pub struct Stated {
    guessed_rate: Option<Ratio>,
    mean_rate: Option<Ratio>,
    /// Those of the file, and those of this stream.
    pub seconds: Option<f64>,
    own_seconds: Option<f64>,
    /// Whether the mean rate is that of frames. An AVI's is that of its clock.
    is_mean_true: bool,
}

impl Stated {
    pub fn of(demuxer: &Demuxer, video: usize, stream: &Stream) -> Self {
        let ticks = known(demuxer.raw_stream(video).duration()).filter(|ticks| *ticks > 0);
        // Matroska has a stream's length only as a tag, like 00:01:02.5.
        let tagged = || {
            let text = stream.tags.get("DURATION")?;
            text.split(':').try_fold(0.0, |sum, part| {
                Some(60.0 * sum + part.parse::<f64>().ok()?)
            })
        };
        let seconds = demuxer.duration().map(|duration| duration as f64 / 1e6);
        let own = ticks
            .map(|ticks| ticks as f64 * stream.tick.value())
            .or_else(tagged);
        Self {
            guessed_rate: demuxer.guess_frame_rate(video),
            mean_rate: stream.frame_rate,
            own_seconds: seconds.map(|whole| own.map_or(whole, |own| own.min(whole))),
            seconds,
            is_mean_true: demuxer.name() != "avi",
        }
    }

    pub fn frame_rate(&self, source: &Source, is_stamped: bool, options: &ReadOptions) -> Ratio {
        let rate = match is_stamped {
            true => self.guessed_rate.filter(|rate| rate.value() < 1000.0),
            false => options.frame_rate,
        };
        rate.or(self.mean_rate).unwrap_or_else(|| {
            if !is_stamped {
                log::info!("{source} has no usable timestamps and is taken at 25 frames a second; --fps changes that");
            }
            const { Ratio::new(25, 1).unwrap() }
        })
    }

    /// The frames in all, by the length and the usual `rate`.
    pub fn estimate(&self, rate: Ratio) -> Option<u64> {
        let mean = self.mean_rate.filter(|_| self.is_mean_true).unwrap_or(rate);
        Some((self.own_seconds? * mean.value()).round() as u64)
    }
}

/// How many frames lie in the range that `options` give, of so many in `all` at this `rate`.
pub fn in_range(all: Option<u64>, rate: Ratio, options: &ReadOptions) -> Option<u64> {
    let frame_at = |seconds: f64| (seconds * rate.value()).round() as u64;
    let ends = [all, options.end_frame, options.end_seconds.map(frame_at)];
    let first = options.start_seconds.map_or(options.first_frame, frame_at);
    Some(ends.into_iter().flatten().min()?.saturating_sub(first))
}
