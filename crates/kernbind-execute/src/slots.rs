//! Runs several frames together, each in a slot with buffers of its own.
//!
//! A card takes some hundreds of microseconds to turn from one driver to another and back, which is more than most
//! frames' work. So each stretch of a plan that stays with one driver is done for several frames before the next.

use kernbind_plan::Operation;
use kernbind_runtime::Buffer;

use super::{Executor, State};

const MOST_SLOTS: usize = 8;
/// The most bytes that the slots may have together. Frames so large take far longer than a turn.
const MOST_BYTES: usize = 1 << 30;

/// What a frame has to itself, while another is being worked on.
#[derive(Clone, Default)]
pub(super) struct Slot {
    buffers: Vec<Option<Buffer>>,
    iterations: Vec<i32>,
}

pub(super) fn shades(operation: &Operation) -> bool {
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
    fn exchange(&mut self, slot: usize) {
        let slot = &mut self.slots[slot];
        std::mem::swap(&mut self.buffers, &mut slot.buffers);
        for (counter, iteration) in self.counters.iter_mut().zip(&mut slot.iterations) {
            std::mem::swap(&mut counter.value, iteration);
        }
    }

    pub(super) fn turn_to(&mut self, slot: usize) {
        if slot != self.slot {
            self.exchange(self.slot);
            self.exchange(slot);
            self.slot = slot;
        }
    }
}

impl Executor {
    /// Adds slots, if the plan has shaders and no frame depends on the one before. A frame's results then come later.
    pub fn add_slots(&mut self) {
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
        let slot = Slot {
            buffers: shared.collect(),
            iterations: vec![0; self.state.counters.len()],
        };
        self.state.slots = vec![slot; (MOST_BYTES / bytes.max(1)).min(MOST_SLOTS)];
    }

    /// How many frames [`run`](Self::run) takes at once.
    pub fn slots(&self) -> usize {
        self.state.slots.len().max(1)
    }

    /// Makes `slot` the one whose outputs are taken.
    pub fn turn_to(&mut self, slot: usize) {
        self.state.turn_to(slot);
    }

    /// Makes `slot` the one that is supplied. It starts with the inputs of the frame before, which may stay the same.
    pub fn start_frame_in(&mut self, slot: usize) {
        if slot == self.state.slot {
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
        self.state.turn_to(slot);
        inputs
            .into_iter()
            .for_each(|(id, buffer)| self.state.buffers[id] = buffer);
    }
}
