//! Divides vectors of integers lane by lane.
//!
//! Where a quotient goes into a longer vector, as in `v.zx = w / 7` or in any store of an `int3`, the compiler
//! lengthens the divisor with undefined lanes, and then takes the whole quotient to be undefined.

use crate::ir::{Binary, Id, Op, Program, Type};

pub(super) fn divide_by_lanes(program: &mut Program) {
    for id in program.reached_nodes() {
        if !(program[id].ty.is_vector() && program[id].ty.is_integer()) {
            continue;
        }
        match program.parts(id) {
            (&Op::Binary(operator @ (Binary::Divide | Binary::Remainder)), &[left, right])
                if !is_literal(program, id) =>
            {
                program.replace(id, |program, _| quotient(program, operator, left, right))
            }
            (
                &Op::Assign(Some(operator @ (Binary::Divide | Binary::Remainder))),
                &[place, right],
            ) => program.replace(id, |program, _| {
                let mut effects = Vec::new();
                find_once(program, place, &mut effects);
                let left = program.copy(place);
                let value = quotient(program, operator, left, right);
                let assignment = program.assign(place, value);
                program.sequence(effects, assignment)
            }),
            _ => {}
        }
    }
}

/// Whether `id` is made of numbers alone, so that it may be a constant's value.
fn is_literal(program: &Program, id: Id) -> bool {
    let mut leaves = program.tree(id);
    leaves.retain(|&node| program[node].operands.is_empty());
    (leaves.iter()).all(|&leaf| matches!(program[leaf].op, Op::Integer(_) | Op::Float(_)))
}

/// Moves what has effects out of `place`, so that it can be named twice.
fn find_once(program: &mut Program, mut place: Id, effects: &mut Vec<Id>) {
    while let (Op::Swizzle(_), &[whole]) = program.parts(place) {
        place = whole;
    }
    if program.has_effects(place) {
        program.replace(place, |program, place| {
            let address = program.address_of(place);
            let address = program.spill("place", address, effects);
            program.dereference(address)
        });
    }
}

fn quotient(program: &mut Program, operator: Binary, left: Id, right: Id) -> Id {
    let (ty, span, mut effects) = (program[left].ty.clone(), program[left].span, Vec::new());
    let Type::Number(scalar, count) = ty else {
        return program.binary(operator, left, right);
    };
    let own = Type::Number(scalar, 1);
    let computed = if scalar.size() < 4 { &Type::INT } else { &own };
    let sides = [("dividend", left), ("divisor", right)]
        .map(|(name, side)| program.spill(name, side, &mut effects));
    let lanes = Vec::from_iter((0..count).map(|lane| {
        let [left, right] = sides.map(|side| {
            let side = program.copy(side);
            let number = program.add(Op::Swizzle(vec![lane]), &[side], own.clone(), span);
            program.cast(number, computed)
        });
        let result = program.binary(operator, left, right);
        program.cast(result, &own)
    }));
    let all = program.add(Op::Vector, &lanes, ty, span);
    program.sequence(effects, all)
}
