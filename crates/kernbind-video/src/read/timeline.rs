//! Gives every frame a time later than the one before, keeping the file's own wherever it has one.

use crate::ffmpeg::{Picture, known};
use crate::{Ratio, Timing};

/// What a decoder says of a frame's time.
#[derive(Clone, Copy)]
pub struct Stamp {
    start: Option<i64>,
    duration: i64,
}

impl Stamp {
    pub fn of(picture: &Picture) -> Self {
        Self {
            start: known(picture.best_effort_timestamp),
            duration: picture.ticks(),
        }
    }
}

/// Numbers and times the frames of one video.
pub struct Timeline {
    tick: Ratio,
    rate: Ratio,
    /// Whether the file's timestamps are of any use.
    stamped: bool,
    next_index: u64,
    previous: Option<Timing>,
}

impl Timeline {
    pub fn new(tick: Ratio, rate: Ratio, stamped: bool, first_index: u64) -> Self {
        Self {
            tick,
            rate,
            stamped,
            next_index: first_index,
            previous: None,
        }
    }

    /// The timing of the next frame.
    pub fn place(&mut self, stamp: Stamp) -> Timing {
        let index = self.next_index;
        let timing = if self.stamped {
            let usual = self.rate.inverse().rescale(1, self.tick).max(1);
            let start = match (stamp.start, self.previous) {
                (Some(start), Some(previous)) => start.max(previous.start.saturating_add(1)),
                (None, Some(previous)) => previous.start.saturating_add(previous.duration),
                (start, None) => start.unwrap_or(0),
            };
            Timing {
                index,
                start,
                duration: if stamp.duration > 0 {
                    stamp.duration
                } else {
                    usual
                },
                tick: self.tick,
            }
        } else {
            Timing::regular(index, self.rate)
        };
        (self.next_index, self.previous) = (index + 1, Some(timing));
        timing
    }

    /// The number of frames so far.
    pub fn count(&self) -> u64 {
        self.next_index
    }

    /// Where the next frame would be, in words.
    pub fn position(&self) -> String {
        let seconds = self.previous.map_or(0.0, |previous| previous.end_seconds());
        format!("{seconds:.3} s (frame {})", self.next_index)
    }
}
