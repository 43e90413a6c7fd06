//! Runs a loop. A long one is recorded for a few rounds and replayed, which on CUDA is one graph.

use std::collections::VecDeque;

use kernbind_plan::{Operation, Plan};
use kernbind_runtime::{Event, Recording};

use super::State;
use crate::error::Result;

/// About how many launches to record. More would take longer to record than they save.
const RECORDED_LAUNCHES: u64 = 64;
/// A recording must be replayed this often to pay for itself.
const FEWEST_REPLAYS: u32 = 4;
/// The most batches queued at once, so that memory stays level however long the loop is.
const IN_FLIGHT: usize = 4;

/// The launches in one round of `body`, if it holds nothing that a recording cannot.
fn recordable_launches(body: &[Operation]) -> Option<u64> {
    let count = |operation: &Operation| match operation {
        Operation::Work(launch) => launch.check.is_none().then_some(1),
        Operation::Swap(..) | Operation::Advance(_) | Operation::Choose(_) => Some(0),
        Operation::Repeat { count, body } => {
            Some(recordable_launches(body)?.saturating_mul((*count).into()))
        }
        Operation::Copy { .. } | Operation::Fill { .. } | Operation::Once(_) => None,
        Operation::Shade(_) | Operation::CheckRange(_) | Operation::Break(..) => None,
    };
    body.iter().try_fold(0, |total: u64, operation| {
        Some(total.saturating_add(count(operation)?))
    })
}

/// Applies the swaps of `body` to `names`.
fn permute(body: &[Operation], names: &mut [usize]) {
    for operation in body {
        match operation {
            &Operation::Swap(first, second) => names.swap(first, second),
            Operation::Repeat { count, body } => (0..*count).for_each(|_| permute(body, names)),
            _ => {}
        }
    }
}

/// How many rounds to record, if any. After them each name must stand for the buffer that it did before.
fn rounds_to_record(plan: &Plan, count: u32, body: &[Operation]) -> Option<u32> {
    let launches = recordable_launches(body)
        .filter(|launches| (1..=4 * RECORDED_LAUNCHES).contains(launches))?;
    let mut names: Vec<usize> = (0..plan.buffers.len()).collect();
    let period = (1..=12).find(|_| {
        permute(body, &mut names);
        names.is_sorted()
    })?;
    let wanted = ((RECORDED_LAUNCHES / launches) as u32)
        .max(period)
        .min(count / FEWEST_REPLAYS);
    Some(wanted / period * period).filter(|&rounds| rounds > 0)
}

impl State {
    pub(super) fn repeat(&mut self, plan: &Plan, count: u32, body: &[Operation]) -> Result<()> {
        let mut queued = VecDeque::new();
        let mut remaining = count;
        if let Some(rounds) =
            rounds_to_record(plan, count, body).filter(|_| self.recorded.is_none())
        {
            self.replay(plan, body, rounds, count / rounds, &mut queued)?;
            remaining %= rounds;
        }
        // Launches of many iterations go in small batches, so that little is left queued after a cancel.
        let longest = body.iter().fold(1, |most, operation| match operation {
            Operation::Work(launch) => launch.iterations.max(most),
            _ => most,
        });
        let batch = RECORDED_LAUNCHES.div_ceil(longest.into());
        for round in 1..=remaining {
            if self.execute(plan, body)?.is_break() {
                break;
            } else if self.recorded.is_none() && u64::from(round) % batch == 0 {
                self.throttle(&mut queued, self.queue.marker()?)?;
            }
        }
        Ok(())
    }

    /// Records `rounds` of `body`, and replays them `times` over.
    fn replay(
        &mut self,
        plan: &Plan,
        body: &[Operation],
        rounds: u32,
        times: u32,
        queued: &mut VecDeque<Event>,
    ) -> Result<()> {
        let before: Vec<i32> = self.counters.iter().map(|counter| counter.value).collect();
        self.recorded = Some(Vec::new());
        let outcome = (0..rounds).try_for_each(|_| self.execute(plan, body).map(drop));
        let recording = Recording::new(self.recorded.take().unwrap_or_default());
        let recording = outcome.and(recording.map_err(Into::into))?;
        let after = self.counters.iter().map(|counter| counter.value);
        let strides = Vec::from_iter(after.zip(before).map(|(to, from)| to.wrapping_sub(from)));
        for time in 0..times {
            // The recorded arguments are frozen, so each base moves on in their place.
            let moving = self.counters.iter_mut().zip(&strides);
            for (counter, &stride) in moving.filter(|&(_, &stride)| time > 0 && stride != 0) {
                counter.value = counter.value.wrapping_add(stride);
                if let Some((buffer, base)) = &mut counter.base {
                    *base = base.wrapping_add(stride);
                    self.queue.fill(buffer, &base.to_ne_bytes())?;
                }
            }
            // SAFETY: as for a single launch.
            self.throttle(queued, unsafe { self.queue.replay(&recording) }?)?;
        }
        Ok(())
    }

    fn throttle(&self, queued: &mut VecDeque<Event>, newest: Event) -> Result<()> {
        queued.push_back(newest);
        if queued.len() > IN_FLIGHT
            && let Some(oldest) = queued.pop_front()
        {
            crate::wait(&oldest, &self.cancel)?;
        }
        Ok(())
    }
}
