//! Binds a group of steps that repeats.
//!
//! A round can be replayed only if it leaves the data as it found it: the same names, in the same
//! storage. The first round or two often convert or create something, and are planned on their own.

use kernbind_lang::Storage;
use kernbind_plan::{BufferId, Operation, Task};

use super::Binder;
use super::packing::Packing;
use super::value::ValueId;
use crate::error::{Error, Result};
use crate::pipeline::Step;

/// The most rounds that are planned one by one.
const MAX_SEPARATE_ROUNDS: u32 = 8;

/// What a round's plan depends on, of one live value.
#[derive(PartialEq)]
struct Form {
    storage: Storage,
    size: [usize; 3],
    persists: bool,
    indexes: [Option<BufferId>; 4],
    packing: Option<Packing>,
}

type Snapshot = Vec<(Form, Vec<BufferId>)>;

impl Binder<'_> {
    pub(super) fn bind_group(
        &mut self,
        name: &str,
        steps: &[Step],
        count: u32,
        then_frames: bool,
    ) -> Result<()> {
        let mut calls = steps
            .iter()
            .flat_map(Step::flattened)
            .filter_map(Step::call);
        match count {
            1 => return self.bind_steps(steps, then_frames),
            2.. if calls.any(|call| call.kernel.parsed.reshapes()) => {
                return Err(Error::usage(format!(
                    "`{name}` changes how many points or voxels there are, so it cannot repeat; name the step that is to, as in `-n STEP={count}`"
                )));
            }
            _ => {}
        }
        for round in 0..count.min(MAX_SEPARATE_ROUNDS) {
            let (before, known_steps) = (self.snapshot(), self.counters.len());
            let writes = Vec::from_iter(self.scope.live().map(|id| (id, self.values[id].writes)));
            let was_in_loop = std::mem::replace(&mut self.is_in_loop, true);
            let mut body = self.collect(|binder| binder.bind_steps(steps, false))?;
            self.is_in_loop = was_in_loop;
            // The next round builds anew the trees of what this one changed, so that it can be replayed.
            for id in self.scope.live() {
                if !writes.contains(&(id, self.values[id].writes)) {
                    self.values[id].indexes = Default::default();
                }
            }
            let remaining = count - round;
            // A step's first round takes its details from the call, and later ones from the data.
            let is_steady = remaining > 1 && self.counters.len() == known_steps;
            // A last round must be a loop too, if it may be left out.
            let may_stop =
                round > 0 && self.counters.len() == known_steps && self.flag_of(steps).is_some();
            if let Some(swaps) = (is_steady || may_stop)
                .then(|| self.swap_back(&before))
                .flatten()
            {
                body.extend(swaps);
                if let Some(flag) = self.flag_of(steps) {
                    if round > 1 {
                        self.note(format!("`{name}` changes the form of its data, so `--until` is first tested after {round} rounds"));
                    }
                    // The round before the loop may have ended it. In an outer loop there may have been none.
                    body.insert(if round > 0 { 0 } else { body.len() }, self.stop_at(flag));
                }
                self.push(Operation::Repeat {
                    count: remaining,
                    body,
                });
                return Ok(());
            }
            self.graph.operations.extend(body);
        }
        match count > MAX_SEPARATE_ROUNDS {
            true => Err(Error::usage(format!(
                "`{name}` cannot repeat, because each round changes the size or type of its data"
            ))),
            false => Ok(()),
        }
    }

    /// The detail that `--until` names, if one of `steps` writes it.
    fn flag_of(&self, steps: &[Step]) -> Option<ValueId> {
        let calls = steps
            .iter()
            .flat_map(Step::flattened)
            .filter_map(Step::call);
        let mut bindings = calls.flat_map(|call| &call.kernel.parsed.bindings);
        let flag = bindings.find(|own| own.written && self.request.ends_loops(own))?;
        self.called(&flag.data)
            .find(|&id| self.values[id].suits(flag))
    }

    fn snapshot(&self) -> Snapshot {
        let form = |id: ValueId| {
            let value = &self.values[id];
            let form = Form {
                storage: value.storage,
                size: value.size,
                persists: value.home.is_some(),
                indexes: value.indexes.identities(),
                packing: value.packing.clone(),
            };
            (form, value.buffers.clone())
        };
        self.scope.live().map(form).collect()
    }

    /// The swaps that give each value the buffers that its counterpart had `before`, if that can be done.
    fn swap_back(&mut self, before: &Snapshot) -> Option<Vec<Operation<Task>>> {
        let mut after = self.snapshot();
        if before.len() != after.len() || before.iter().zip(&after).any(|(old, new)| old.0 != new.0)
        {
            return None;
        }
        let mut swaps = Vec::new();
        for (position, (_, wanted)) in before.iter().enumerate() {
            for (plane, &wanted) in wanted.iter().enumerate() {
                let current = after[position].1[plane];
                if current != wanted {
                    swaps.push((current, wanted));
                    after
                        .iter_mut()
                        .for_each(|(_, buffers)| rename(buffers, current, wanted));
                }
            }
        }
        let is_owned = |buffer: BufferId| self.graph.buffers[buffer].owned;
        if *before != after
            || !swaps
                .iter()
                .all(|&(first, second)| is_owned(first) && is_owned(second))
        {
            return None;
        }
        for (id, (_, buffers)) in self.scope.live().zip(after) {
            self.values[id].buffers = buffers;
        }
        let swap = |(first, second)| Operation::Swap(first, second);
        Some(swaps.into_iter().map(swap).collect())
    }
}

/// Follows the contents of `buffers` through a swap of `first` and `second`.
fn rename(buffers: &mut [BufferId], first: BufferId, second: BufferId) {
    for buffer in buffers {
        if *buffer == first {
            *buffer = second;
        } else if *buffer == second {
            *buffer = first;
        }
    }
}
