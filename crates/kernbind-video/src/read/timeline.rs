//! Gives every frame a time later than the one before, keeping the file's own wherever it is credible.

use crate::ffmpeg::{Picture, known};
use crate::{Ratio, Timing};

/// A step in time of more seconds than this may be a wrong timestamp.
const JUMP: f64 = 1.0;

/// What a decoder says of a frame's time.
#[derive(Clone, Copy)]
pub struct Stamp {
    start: Option<i64>,
    /// The start that the file gives. `start` goes by the time of decoding once that has been wrong less often.
    stated: Option<i64>,
    duration: i64,
}

/// Chooses between each picture's two timestamps. FFmpeg's own choice would rest on the videos that a decoder had before.
#[derive(Default)]
pub struct Clock {
    /// Of showing and of decoding: the latest time, and how often one was no later than the one before.
    latest: [Option<i64>; 2],
    faults: [u64; 2],
}

impl Clock {
    pub fn stamp(&mut self, picture: &Picture) -> Stamp {
        let times @ [shown, decoded] = [picture.pts(), picture.pkt_dts()].map(known);
        for (own, time) in times.into_iter().enumerate() {
            self.faults[own] += u64::from(time.is_some() && time <= self.latest[own]);
            self.latest[own] = time.or(times[1 - own]).or(self.latest[own]);
        }
        Stamp {
            start: match self.faults[0] <= self.faults[1] {
                true => shown.or(decoded),
                false => decoded.or(shown),
            },
            stated: shown,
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
    /// Whether a stamp has been found wrong.
    is_mending: bool,
}

impl Timeline {
    pub fn new(tick: Ratio, rate: Ratio, stamped: bool, first_index: u64) -> Self {
        Self {
            tick,
            rate,
            stamped,
            next_index: first_index,
            previous: None,
            is_mending: false,
        }
    }

    /// The tick at which the next frame should start.
    fn expected(&self) -> i64 {
        self.previous.map_or(0, |previous| {
            previous.start.saturating_add(previous.duration)
        })
    }

    fn start(&self, stamp: Stamp) -> Option<i64> {
        stamp.stated.filter(|_| self.is_mending).or(stamp.start)
    }

    fn is_jump(&self, from: i64, to: i64) -> bool {
        self.stamped && to.saturating_sub(from) as f64 * self.tick.value() > JUMP
    }

    /// Whether `stamp` is so late that only the frames after it can tell a pause from a mistake.
    pub fn is_doubtful(&self, stamp: Stamp) -> bool {
        self.start(stamp)
            .is_some_and(|start| self.is_jump(self.expected(), start))
    }

    /// Whether `stamp` is far behind the frame before, or far ahead of one of the `later` ones.
    pub fn is_wrong(&self, stamp: Stamp, later: impl Iterator<Item = Stamp>) -> bool {
        let Some(start) = self.start(stamp) else {
            return false;
        };
        let previous = self.previous.map(|previous| previous.start);
        let mut later = later.filter_map(|later| self.start(later));
        previous.is_some_and(|previous| self.is_jump(start, previous))
            || later.any(|later| previous < Some(later) && self.is_jump(later, start))
    }

    /// The timing of the next frame, which follows the one before if its stamp `is_wrong`.
    pub fn timing(&mut self, stamp: Stamp, is_wrong: bool) -> Timing {
        if !self.stamped {
            return Timing::regular(self.next_index, self.rate);
        }
        let earliest = self
            .previous
            .map_or(i64::MIN, |previous| previous.start.saturating_add(1));
        self.is_mending |= is_wrong;
        let start = self.start(stamp).filter(|_| !is_wrong);
        Timing {
            index: self.next_index,
            start: start.unwrap_or(self.expected()).max(earliest),
            duration: match stamp.duration {
                1.. => stamp.duration,
                _ => self.rate.inverse().rescale(1, self.tick).max(1),
            },
            tick: self.tick,
        }
    }

    /// Takes the next frame to be number `index`, after some that were left out.
    pub fn skip_to(&mut self, index: u64) {
        self.next_index = index;
    }

    /// Goes on to the frame after the one at `timing`.
    pub fn pass(&mut self, timing: Timing) {
        (self.next_index, self.previous) = (timing.index + 1, Some(timing));
    }

    /// The number of frames so far.
    pub fn count(&self) -> u64 {
        self.next_index
    }

    /// The time at which the frames so far end.
    pub fn seconds(&self) -> f64 {
        self.previous.map_or(0.0, |previous| previous.end_seconds())
    }

    /// Where the next frame would be, in words.
    pub fn position(&self) -> String {
        format!("{:.3} s (frame {})", self.seconds(), self.next_index)
    }
}
