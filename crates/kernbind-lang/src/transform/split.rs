//! Writes `@ixy + (int2)(a, b)` one lane at a time.
//!
//! As a sum of vectors, it keeps a GPU's compiler from seeing that neighbouring elements read the same memory.

use kernbind_types::Scalar;

use super::wrap::wrap_around;
use crate::analysis::{Interval, Ranges};
use crate::ir::{Binary, Id, Op, Program, Type};

pub(crate) fn split_positions(program: &mut Program, ranges: &Ranges) {
    let mut is_position = vec![false; program.nodes.len()];
    for id in program.reached_nodes() {
        is_position[id.0] = program[id].op == Op::Global("ixy");
        if let (&Op::Binary(operator @ (Binary::Add | Binary::Subtract)), &[left, right]) =
            program.parts(id)
            && (is_position[left.0] || is_position[right.0])
            && let (Some(left), Some(right)) = (lanes(program, left), lanes(program, right))
        {
            let sums = [0, 1].map(|lane| program.binary(operator, left[lane], right[lane]));
            let known = ranges.numbers(id);
            for (lane, sum) in sums.into_iter().enumerate() {
                let all = Interval::of_type(Scalar::I32);
                if known.get(lane).is_none_or(|known| known.range == all) {
                    wrap_around(program, sum);
                }
            }
            (program[id].op, program[id].operands) = (Op::Vector, sums.to_vec());
            is_position[id.0] = true;
        }
    }
}

/// The two `int`s of `id`, if they can be had apart at no cost.
fn lanes(program: &mut Program, id: Id) -> Option<[Id; 2]> {
    let span = program[id].span;
    // Its old parent made a conversion go without saying, which a sum would not.
    let spelled = |program: &mut Program, lane: Id| {
        if let Op::Convert { is_implicit } = &mut program[lane].op {
            *is_implicit = false;
        }
        lane
    };
    match program.parts(id) {
        (Op::Global("ixy"), _) => {
            Some(["ix", "iy"].map(|name| program.add(Op::Global(name), &[], Type::INT, span)))
        }
        (Op::Vector, &[x, y]) => Some([spelled(program, x), spelled(program, y)]),
        (Op::Convert { .. }, &[both])
            if matches!(program[both].op, Op::Integer(_) | Op::Variable(_))
                && program[both].ty == Type::INT =>
        {
            Some([program.copy(both), program.copy(both)])
        }
        _ => None,
    }
}
