//! Exact fractions for frame rates and clocks, and a frame's place in time.

use std::fmt;

use crate::ffmpeg::sys;

/// A positive fraction: frames in a second, or seconds in a tick.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ratio {
    numerator: i32,
    denominator: i32,
}

impl Ratio {
    /// FFmpeg's own clock.
    pub(crate) const MICROSECOND: Self = Self {
        numerator: 1,
        denominator: 1_000_000,
    };

    /// The fraction, if it is positive.
    pub const fn new(numerator: i32, denominator: i32) -> Option<Self> {
        if numerator > 0 && denominator > 0 {
            Some(Self {
                numerator,
                denominator,
            })
        } else {
            None
        }
    }

    /// The frame rate that people mean by `rate`: 29.97 is 30000/1001.
    pub fn frame_rate(rate: f64) -> Option<Self> {
        let whole = (rate * 1.001).round();
        if (10.0..=240.0).contains(&whole) && (whole / 1.001 - rate).abs() < 0.005 {
            return Self::new(whole as i32 * 1000, 1001);
        }
        // The last convergent of its continued fraction whose terms are not too large.
        let (mut rest, mut before, mut best) = (rate, [0.0, 1.0], [1.0, 0.0]);
        loop {
            let next = [0, 1].map(|term| rest.floor() * best[term] + before[term]);
            if !next.iter().all(|term| (0.0..=1_001_000.0).contains(term)) {
                return Self::new(best[0] as i32, best[1] as i32);
            }
            (rest, before, best) = (rest.fract().recip(), best, next);
        }
    }

    /// One over this.
    pub fn inverse(self) -> Self {
        Self {
            numerator: self.denominator,
            denominator: self.numerator,
        }
    }

    /// The nearest float.
    pub fn value(self) -> f64 {
        f64::from(self.numerator) / f64::from(self.denominator)
    }

    /// Converts `ticks` of this length into ticks of length `other`.
    pub(crate) fn rescale(self, ticks: i64, other: Self) -> i64 {
        // SAFETY: a pure function of numbers.
        unsafe { sys::av_rescale_q(ticks, self.raw(), other.raw()) }
    }

    pub(crate) fn from_raw(raw: sys::AVRational) -> Option<Self> {
        Self::new(raw.num, raw.den)
    }

    pub(crate) fn raw(self) -> sys::AVRational {
        sys::AVRational {
            num: self.numerator,
            den: self.denominator,
        }
    }
}

impl fmt::Display for Ratio {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.denominator {
            1 => write!(formatter, "{}", self.numerator),
            denominator => write!(formatter, "{}/{denominator}", self.numerator),
        }
    }
}

/// When a frame is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timing {
    /// The frame's number in its video, from 0.
    pub index: u64,
    /// The tick at which it appears.
    pub start: i64,
    /// The ticks for which it stays.
    pub duration: i64,
    /// The seconds in a tick.
    pub tick: Ratio,
}

impl Timing {
    /// The timing of frame `index` at a constant `rate`.
    pub fn regular(index: u64, rate: Ratio) -> Self {
        Self {
            index,
            start: index as i64,
            duration: 1,
            tick: rate.inverse(),
        }
    }

    /// The presentation time in seconds.
    pub fn seconds(&self) -> f64 {
        self.start as f64 * self.tick.value()
    }

    /// The time in seconds at which the frame's turn is over.
    pub fn end_seconds(&self) -> f64 {
        self.start.saturating_add(self.duration) as f64 * self.tick.value()
    }
}

#[test]
fn rates_become_the_fractions_that_people_mean() {
    let meant = [
        (29.97, Some("30000/1001")),
        (25.0, Some("25")),
        (12.5, Some("25/2")),
        (0.1, Some("1/10")),
        (1.0 / 3.0, Some("1/3")),
        (7.123, Some("7123/1000")),
        (0.0, None),
        (-5.0, None),
        (1e-9, None),
        (1e9, None),
        (f64::NAN, None),
    ];
    for (rate, fraction) in meant {
        let found = Ratio::frame_rate(rate).map(|ratio| ratio.to_string());
        assert_eq!(found.as_deref(), fraction, "{rate}");
    }
}
