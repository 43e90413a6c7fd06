//! The memory that a graph takes if it runs whole.

use std::collections::{BTreeSet, HashMap};

use kernbind_lang::MAX_ELEMENTS;

use super::Demand;
use super::survey::Survey;
use super::touches::{needs_spare, touches};
use crate::graph::{BufferId, Contents};
use crate::range::Response;
use crate::{Operation, Task};

/// The most bytes that buffers of these `sizes` take at once, if those of one size are used again. Each of `slots` is
/// some buffers that are needed together, and each buffer is held from the first slot that has it to the last.
pub(super) fn peak(slots: &[Vec<BufferId>], size: impl Fn(BufferId) -> usize) -> usize {
    let mut spans = HashMap::<BufferId, [usize; 2]>::new();
    for (time, slot) in slots.iter().enumerate() {
        slot.iter()
            .for_each(|&id| spans.entry(id).or_insert([time; 2])[1] = time);
    }
    let mut changes = Vec::from_iter(
        spans
            .iter()
            .flat_map(|(&id, &[first, last])| [(size(id), first, 1), (size(id), last + 1, -1)]),
    );
    changes.sort_unstable();
    let of_size = |changes: &[(usize, usize, isize)]| {
        let counts = changes.iter().scan(0, |count, change| {
            *count += change.2;
            Some(*count)
        });
        changes[0].0 * counts.max().unwrap_or(0) as usize
    };
    changes
        .chunk_by(|one, other| one.0 == other.0)
        .map(of_size)
        .sum()
}

impl Survey<'_> {
    pub fn demand(&self) -> Demand {
        fn flattened(operations: &[Operation<Task>]) -> Vec<&Operation<Task>> {
            let each = operations.iter().flat_map(|operation| match operation {
                Operation::Repeat { body, .. } | Operation::Once(body) => flattened(body),
                _ => vec![operation],
            });
            each.collect()
        }
        let (graph, bytes) = (self.graph, |id| self.bytes(id));
        let buffers =
            |operation| Vec::from_iter(touches(operation).iter().map(|touch| touch.buffer));
        let outputs = BTreeSet::from_iter(self.delivered().map(|own| own.2));
        let mut slots = Vec::from_iter(graph.operations.iter().map(buffers));
        let used = BTreeSet::from_iter(slots.iter().flatten().chain(&outputs).copied());
        let is_input = |&id: &BufferId| !matches!(graph.buffers[id].contents, Contents::Nothing);
        slots.insert(0, used.iter().copied().filter(is_input).collect());
        slots.push(
            graph
                .results
                .iter()
                .copied()
                .filter(|id| used.contains(id))
                .collect(),
        );
        let all = flattened(&graph.operations);
        let spares = all
            .iter()
            .filter(|own| matches!(own, Operation::Work(Task::Call(call)) if needs_spare(call)));
        let written = |own: &&Operation<Task>| {
            touches(own)
                .iter()
                .filter(|own| own.writes)
                .map(|own| bytes(own.buffer))
                .sum()
        };
        let is_restore = |own: &&Operation<Task>| matches!(own, Operation::CheckRange(check) if matches!(check.response, Response::Restore(_)));
        Demand {
            work: peak(&slots, bytes) + spares.map(written).max().unwrap_or(0),
            largest_buffer: used
                .iter()
                .map(|&id| {
                    if self.grids[id].cells() > MAX_ELEMENTS {
                        usize::MAX
                    } else {
                        bytes(id)
                    }
                })
                .max()
                .unwrap_or(0),
            inputs: slots[0].iter().copied().map(bytes).sum(),
            outputs: outputs.into_iter().map(bytes).sum(),
            may_retype: all.iter().any(is_restore),
        }
    }
}
