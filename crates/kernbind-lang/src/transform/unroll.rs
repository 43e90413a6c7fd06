//! Unrolls short loops of a fixed length. A CPU's compiler vectorises only an innermost loop, and that should be the row's.

use crate::analysis::Ranges;
use crate::ir::{Id, Op, Program};
use crate::remark::Remarks;

/// The most copies of a loop's body that unrolling may make, nested loops included.
const MAX_COPIES: u64 = 125;
/// The most nodes that those copies may add up to.
const MAX_NODES: u64 = 16_000;

pub(crate) fn unroll(program: &mut Program, ranges: &Ranges, remarks: &mut Remarks) {
    // For each node: its size, and the most copies that the fixed loops within it make of anything.
    let mut measures = vec![(0, 1); program.nodes.len()];
    for id in program.user_nodes() {
        let within = program[id]
            .operands
            .iter()
            .map(|operand: &Id| measures[operand.0]);
        let (size, mut copies) = within.fold((1u64, 1u64), |(size, copies), own| {
            (size + own.0, copies.max(own.1))
        });
        let trips = ranges
            .trips(id)
            .filter(|trips| trips.is_fixed)
            .and_then(|trips| trips.most);
        let span = program[id].span;
        if let (Op::For(hints), Some(trips)) = (&mut program[id].op, trips) {
            copies = copies.saturating_mul(trips);
            if hints.is_empty() && copies <= MAX_COPIES && copies * size <= MAX_NODES {
                hints.push("unroll".to_owned());
                remarks.applied(
                    "unrolling",
                    span,
                    format!("this loop goes round {trips} time(s)"),
                );
            } else if hints.is_empty() {
                remarks.missed(
                    "unrolling",
                    span,
                    format!("this loop would make {copies} copies of its body"),
                );
            }
        }
        measures[id.0] = (size, copies);
    }
}
