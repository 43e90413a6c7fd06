//! Brings frames to a constant rate: each slot shows the frame that was on the screen at its time.

use kernbind_runtime::Queue;

use super::ReadOptions;
use crate::{Frame, Ratio, Result, Timing};

/// A frame may be late for its slot by this share of its length or the slot's, whichever is shorter.
const LEEWAY: f64 = 0.45;

pub struct Retimer {
    rate: Ratio,
    /// The rate of the frames that go in.
    source_rate: Ratio,
    /// The seconds that are wanted. An excerpt's slots count from its start.
    span: [f64; 2],
    is_excerpt: bool,
    /// The time and frame number of slot 0, once the first frame has told them.
    zero: Option<(f64, u64)>,
    next_slot: u64,
    /// The frame for the next slot, and the slot at which its turn is over.
    current: Option<(Frame, u64)>,
    following: Option<Frame>,
    /// Whether a frame with closed captions was left out.
    pub lost_captions: bool,
}

impl Retimer {
    pub fn new(source_rate: Ratio, rate: Ratio, options: &ReadOptions) -> Self {
        Self {
            rate,
            source_rate,
            span: [
                options.start_seconds.unwrap_or(f64::MIN),
                options.end_seconds.unwrap_or(f64::MAX),
            ],
            is_excerpt: options.skips(),
            zero: None,
            next_slot: 0,
            current: None,
            following: None,
            lost_captions: false,
        }
    }

    /// The number of frames that stand for `count` of those that go in.
    pub fn count(&self, count: u64) -> u64 {
        (count as f64 * self.rate.value() / self.source_rate.value()).round() as u64
    }

    /// The next slot's frame. `decode` gives those that go in.
    pub fn read(
        &mut self,
        queue: &Queue,
        mut decode: impl FnMut() -> Result<Option<Frame>>,
    ) -> Result<Option<Frame>> {
        let rate = self.rate.value();
        if self.zero.is_none() {
            self.following = decode()?;
            self.zero = self.following.as_ref().map(|first| {
                let start = first.timing.seconds().max(self.span[0]);
                let start = if self.is_excerpt {
                    start
                } else {
                    (start * rate).round() / rate
                };
                (start, self.count(first.timing.index))
            });
        }
        let Some((zero, first_index)) = self.zero else {
            return Ok(None);
        };
        loop {
            if let Some((mut frame, end)) = self.current.take() {
                if self.next_slot < end {
                    if self.next_slot + 1 < end {
                        self.current = Some((copy(&frame, queue)?, end));
                    }
                    frame.timing = Timing {
                        index: first_index + self.next_slot,
                        start: ((zero + self.next_slot as f64 / rate) * 1e6).round() as i64,
                        duration: (1e6 / rate).round() as i64,
                        tick: Ratio::MICROSECOND,
                    };
                    self.next_slot += 1;
                    return Ok(Some(frame));
                }
                self.lost_captions |= frame.captions.is_some();
            }
            let Some(frame) = self.following.take() else {
                return Ok(None);
            };
            self.following = decode()?;
            let leeway = LEEWAY * (rate / self.source_rate.value()).min(1.0);
            let slot = |seconds: f64| ((seconds - zero) * rate - leeway).ceil() as u64;
            let end = match &self.following {
                Some(next) => slot(next.timing.seconds()),
                // However short the video is, it has a frame.
                None => slot(frame.timing.end_seconds().min(self.span[1])).max(1),
            };
            self.current = Some((frame, end));
        }
    }
}

/// The same picture in buffers of its own, since kernels may draw on each repeat.
fn copy(frame: &Frame, queue: &Queue) -> Result<Frame> {
    let mut planes = Vec::new();
    for plane in &frame.planes {
        queue.copy(
            plane,
            planes.push_mut(queue.device().allocate(plane.len())?),
        )?;
    }
    Ok(Frame::new(frame.layout, planes, frame.timing))
}
