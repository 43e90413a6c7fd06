//! Brings frames to a constant rate: each slot shows the frame that was on the screen at its time.

use kernbind_runtime::Queue;

use crate::{Frame, Ratio, Result, Timing};

/// A frame may be late for its slot by this share of its length or the slot's, whichever is shorter.
const LEEWAY: f64 = 0.45;

pub struct Retimer {
    rate: Ratio,
    /// The rate of the frames that go in.
    source_rate: Ratio,
    /// The frame for the next slot, and the slot at which its turn is over.
    current: Option<(Frame, i64)>,
    following: Option<Frame>,
    /// The next slot, once the first frame has told it.
    next: Option<Timing>,
    /// Whether a frame with closed captions was left out.
    pub lost_captions: bool,
}

impl Retimer {
    pub fn new(source_rate: Ratio, rate: Ratio) -> Self {
        Self {
            rate,
            source_rate,
            current: None,
            following: None,
            next: None,
            lost_captions: false,
        }
    }

    /// The number of frames that stand for `count` of those that go in.
    pub fn count(&self, count: u64) -> u64 {
        (count as f64 * self.rate.value() / self.source_rate.value()).round() as u64
    }

    /// The first slot that is not before `seconds`.
    fn slot(&self, seconds: f64) -> i64 {
        let leeway = LEEWAY * (self.rate.value() / self.source_rate.value()).min(1.0);
        (seconds * self.rate.value() - leeway).ceil() as i64
    }

    /// The next slot's frame. `decode` gives those that go in.
    pub fn read(
        &mut self,
        queue: &Queue,
        mut decode: impl FnMut() -> Result<Option<Frame>>,
    ) -> Result<Option<Frame>> {
        if self.next.is_none() {
            self.following = decode()?;
        }
        loop {
            if let (Some((mut frame, end)), Some(timing)) = (self.current.take(), self.next) {
                if timing.start < end {
                    if timing.start + 1 < end {
                        self.current = Some((copy(&frame, queue)?, end));
                    }
                    frame.timing = timing;
                    self.next = Some(Timing {
                        index: timing.index + 1,
                        start: timing.start + 1,
                        ..timing
                    });
                    return Ok(Some(frame));
                }
                self.lost_captions |= frame.captions.is_some();
            }
            let Some(frame) = self.following.take() else {
                return Ok(None);
            };
            self.following = decode()?;
            let end = self.following.as_ref().map(|next| next.timing.seconds());
            let end = self.slot(end.unwrap_or(frame.timing.end_seconds()));
            if self.next.is_none() {
                // The first frame is always shown.
                let start = self.slot(frame.timing.seconds()).min(end - 1);
                self.next = Some(Timing {
                    start,
                    ..Timing::regular(self.count(frame.timing.index), self.rate)
                });
            }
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
