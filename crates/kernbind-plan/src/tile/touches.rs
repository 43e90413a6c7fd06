//! What each operation does with each buffer.

use kernbind_lang::Write;

use super::step::{Role, Touch};
use crate::graph::BufferId;
use crate::range::Response;
use crate::{BlockCall, Operation, Task, Value};

pub(super) fn touch(buffer: BufferId, reads: bool, writes: bool) -> Touch {
    Touch {
        buffer,
        role: Role::Own([0; 3]),
        reads,
        writes,
    }
}

/// What `operation` does with each buffer, taking all to line up with it.
pub(super) fn touches(operation: &Operation<Task>) -> Vec<Touch> {
    let all = |value: &Value, reads, writes| {
        let offsets = value.list.map(|list| touch(list.offsets, true, false));
        Vec::from_iter(
            value
                .buffers
                .iter()
                .map(|&id| touch(id, reads, writes))
                .chain(offsets),
        )
    };
    match operation {
        Operation::Work(Task::Call(call)) => (0..call.operands.len())
            .flat_map(|binding| operand_touches(call, binding))
            .collect(),
        Operation::Work(Task::Convert(values)) => {
            [all(&values[0], true, false), all(&values[1], false, true)].concat()
        }
        Operation::Work(Task::Build(own)) => {
            let parts = own
                .1
                .parts()
                .into_iter()
                .flat_map(|(_, part)| all(part, true, true));
            parts.chain(all(&own.0, true, false)).collect()
        }
        Operation::Shade(shading) => Vec::from_iter(
            shading
                .clone()
                .buffers_mut()
                .into_iter()
                .map(|&mut id| touch(id, true, true)),
        ),
        &Operation::Copy { from, to } => vec![touch(from, true, false), touch(to, false, true)],
        &Operation::Fill { buffer, .. } => vec![touch(buffer, false, true)],
        &Operation::Swap(first, second) => {
            vec![touch(first, true, true), touch(second, true, true)]
        }
        &Operation::Break(flag, _) => vec![touch(flag, true, false)],
        Operation::CheckRange(check) => {
            let mut buffers = vec![check.buffer];
            if let Response::Restore(restore) = &check.response {
                buffers.extend([restore.before.0, restore.after.0]);
            }
            buffers
                .into_iter()
                .map(|id| touch(id, true, false))
                .collect()
        }
        Operation::Choose(choice) => {
            let choices = choice.choices.iter().map(|&id| touch(id, true, false));
            choices.chain([touch(choice.buffer, false, true)]).collect()
        }
        Operation::Repeat { body, .. } | Operation::Once(body) => {
            body.iter().flat_map(touches).collect()
        }
        Operation::Advance(_) => Vec::new(),
    }
}

pub(super) fn operand_touches(call: &BlockCall, binding: usize) -> Vec<Touch> {
    let usage = &call.kernel.blocks[call.block].usage[binding];
    let Some(operand) = call.operands[binding]
        .as_ref()
        .filter(|own| usage.touches() || own.write != Write::InPlace)
    else {
        return Vec::new();
    };
    let read = operand
        .value
        .buffers
        .iter()
        .copied()
        .chain(operand.value.list.map(|list| list.offsets));
    let written = operand
        .written
        .iter()
        .filter(|_| usage.writes() || operand.write != Write::InPlace);
    let written = written.map(|&id| touch(id, !matches!(operand.write, Write::Fresh(_)), true));
    read.map(|id| touch(id, true, false))
        .chain(written)
        .collect()
}

/// Whether `call` reads what it writes in place at other elements, and so writes a second buffer.
pub(super) fn needs_spare(call: &BlockCall) -> bool {
    let usage = &call.kernel.blocks[call.block].usage;
    let mut operands = call.operands.iter().zip(usage);
    operands.any(|(operand, usage)| {
        operand
            .as_ref()
            .is_some_and(|own| own.write == Write::InPlace)
            && usage.could_race(true)
    })
}
