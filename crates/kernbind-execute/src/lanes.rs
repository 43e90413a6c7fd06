//! Runs several frames together, each in a lane with buffers of its own.
//!
//! A card takes some hundreds of microseconds to turn from one driver to another and back, which is more than most
//! frames' work. So each stretch of a plan that stays with one driver is done for several frames before the next.

use kernbind_plan::Operation;
use kernbind_runtime::Buffer;

use super::{Executor, Moment, State};
use crate::error::Result;
use crate::timed;

const MOST_LANES: usize = 4;
/// The most bytes that the lanes may have together. Frames so large take far longer than a turn.
const MOST_BYTES: usize = 1 << 30;

/// What a frame has to itself, while another is being worked on.
#[derive(Clone, Default)]
pub(super) struct Lane {
    buffers: Vec<Option<Buffer>>,
    iterations: Vec<i32>,
}

fn shades(operation: &Operation) -> bool {
    match operation {
        Operation::Repeat { body, .. } => body.iter().any(shades),
        other => matches!(other, Operation::Shade(_)),
    }
}

/// Whether it leaves something that a later frame, or the executor, goes by.
fn remembers(operation: &Operation) -> bool {
    match operation {
        Operation::Repeat { body, .. } => body.iter().any(remembers),
        Operation::Work(launch) => launch.check.is_some(),
        other => matches!(other, Operation::Once(_) | Operation::CheckRange(_)),
    }
}

impl State {
    fn exchange(&mut self, lane: usize) {
        let lane = &mut self.lanes[lane];
        std::mem::swap(&mut self.buffers, &mut lane.buffers);
        for (counter, iteration) in self.counters.iter_mut().zip(&mut lane.iterations) {
            std::mem::swap(&mut counter.value, iteration);
        }
    }

    fn turn_to(&mut self, lane: usize) {
        if lane != self.lane {
            self.exchange(self.lane);
            self.exchange(lane);
            self.lane = lane;
        }
    }
}

impl Executor {
    /// Adds lanes, if the plan has shaders and no frame depends on the one before. A frame's results then come later.
    pub fn add_lanes(&mut self) {
        let (operations, planned) = (&self.plan.operations, &self.plan.buffers);
        if !operations.iter().any(shades)
            || operations.iter().any(remembers)
            || planned.iter().any(|own| own.persists)
        {
            return;
        }
        let bytes: usize = planned
            .iter()
            .filter(|own| own.owned)
            .map(|own| own.bytes)
            .sum();
        let shared = planned
            .iter()
            .zip(&self.state.buffers)
            .map(|(own, buffer)| buffer.clone().filter(|_| !own.owned));
        let lane = Lane {
            buffers: shared.collect(),
            iterations: vec![0; self.state.counters.len()],
        };
        self.state.lanes = vec![lane; (MOST_BYTES / bytes.max(1)).min(MOST_LANES)];
    }

    /// How many frames [`run`](Self::run) takes at once.
    pub fn lanes(&self) -> usize {
        self.state.lanes.len().max(1)
    }

    /// Makes `lane` the one whose outputs are taken.
    pub fn turn_to(&mut self, lane: usize) {
        self.state.turn_to(lane);
    }

    /// Makes `lane` the one that is supplied. It starts with the inputs of the frame before, which may stay the same.
    pub fn start_frame_in(&mut self, lane: usize) {
        if lane == self.state.lane {
            return;
        }
        let ids = self
            .plan
            .interface
            .inputs
            .iter()
            .flatten()
            .filter(|&&id| !self.plan.buffers[id].owned);
        let inputs = Vec::from_iter(ids.map(|&id| (id, self.state.buffers[id].clone())));
        self.state.turn_to(lane);
        inputs
            .into_iter()
            .for_each(|(id, buffer)| self.state.buffers[id] = buffer);
    }

    /// Queues the work of a frame at each of `moments`, in the lanes from the first on.
    pub fn run(&mut self, moments: &[Moment]) -> Result<()> {
        for lane in 0..moments.len() {
            self.state.turn_to(lane);
            self.state
                .counters
                .iter_mut()
                .for_each(|counter| counter.value = 0);
        }
        self.go_on(moments)
    }

    /// The same, with each `@Iteration` going on from where it is.
    pub(super) fn go_on(&mut self, moments: &[Moment]) -> Result<()> {
        let is_naming = |operation: &Operation| {
            matches!(operation, Operation::Swap(..) | Operation::Advance(_))
        };
        let mut is_shading = false;
        let stretches = self.plan.operations.chunk_by(|first, second| {
            is_shading = if is_naming(first) {
                is_shading
            } else {
                shades(first)
            };
            is_naming(second) || shades(second) == is_shading
        });
        timed(&mut self.seconds.compute, || {
            for stretch in stretches {
                for (lane, &moment) in moments.iter().enumerate() {
                    self.state.turn_to(lane);
                    self.state.moment = moment;
                    _ = self.state.execute(&self.plan, stretch)?;
                }
            }
            Ok::<_, crate::Error>(())
        })?;
        self.state.frames += moments.len() as u64;
        self.state.findings.verdict()
    }
}
