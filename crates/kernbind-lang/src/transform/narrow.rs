//! Computes `int at = stride * get_global_id(0) + …` in `int` throughout, where no part can overflow.
//!
//! Cut down from `size_t` the sum is the same, but the device's compiler must fear that it wrapped, and a CPU
//! would gather what lies side by side.

use kernbind_types::Scalar;

use crate::analysis::{Interval, Ranges};
use crate::ir::{Binary, Id, Op, Program, Type, recurse, wrap};

pub(crate) fn narrow_indices(program: &mut Program, ranges: &Ranges) {
    for id in program.reached_nodes() {
        if let (Op::Convert { .. }, &[sum]) = program.parts(id)
            && program[id].ty == Type::INT
            && matches!(program[sum].op, Op::Binary(_))
            && [Type::ULONG, Type::LONG].contains(&program[sum].ty)
            && range_in_int(program, ranges, sum).is_some()
        {
            program.replace(id, |program, _| in_int(program, sum));
        }
    }
}

fn is_ring_operation(op: &Op) -> bool {
    matches!(
        op,
        Op::Binary(Binary::Add | Binary::Subtract | Binary::Multiply)
    )
}

/// The `int` that `id` was converted from, or else `id`.
fn term(program: &Program, id: Id) -> Id {
    match program.parts(id) {
        (Op::Convert { .. }, &[inner]) if program[inner].ty == Type::INT => inner,
        _ => id,
    }
}

/// The range of a 64-bit expression when its terms are taken as `int`s, if every step stays within that type.
fn range_in_int(program: &Program, ranges: &Ranges, id: Id) -> Option<Interval> {
    let range = match program.parts(id) {
        (op @ &Op::Binary(operator), &[left, right])
            if is_ring_operation(op) && program[left].ty.is_integer() =>
        {
            let (left, right) = recurse(|| {
                Some((
                    range_in_int(program, ranges, left)?,
                    range_in_int(program, ranges, right)?,
                ))
            })?;
            match operator {
                Binary::Add => left.plus(right),
                Binary::Subtract => left.plus(right.times(Interval::of(-1))),
                _ => left.times(right),
            }
        }
        (&Op::Integer(value), _) => Interval::of(wrap(value, Scalar::I64)),
        _ => ranges.number(term(program, id))?.range,
    };
    range
        .is_within(Interval::of_type(Scalar::I32))
        .then_some(range)
}

fn in_int(program: &mut Program, id: Id) -> Id {
    match program.parts(id) {
        (op @ &Op::Binary(operator), &[left, right])
            if is_ring_operation(op) && program[left].ty.is_integer() =>
        {
            let [left, right] = [left, right].map(|side| recurse(|| in_int(program, side)));
            program.binary(operator, left, right)
        }
        (&Op::Integer(value), _) => {
            program.integer(wrap(value, Scalar::I32), Type::INT, program[id].span)
        }
        _ => program.cast(term(program, id), &Type::INT),
    }
}
