//! Makes signed arithmetic wrap around wherever it may overflow.
//!
//! In C overflow is undefined, so the device's compiler may take `d * d` to be positive, and drop the test that a
//! guard, a `clamp` or an accessor makes of it.

use std::collections::HashSet;

use kernbind_types::Scalar;

use crate::analysis::{Interval, Ranges};
use crate::ir::{Binary, Id, Op, Program, Type, Unary, integer_of, wrap};

pub(crate) fn wrap_overflows(program: &mut Program, ranges: &Ranges) {
    let nodes = program.reached_nodes();
    // A counter that only counts would take billions of rounds to get there, and loops are optimised on that.
    let loops = nodes.iter().filter_map(|&id| match program.parts(id) {
        (Op::For(_), &[_, _, step, _]) => Some(step),
        _ => None,
    });
    let counters: HashSet<Id> = loops.flat_map(|step| program.tree(step)).collect();
    let statements = program.statements(&nodes);
    for id in nodes {
        if ranges.is_unreachable(id) || is_safe(program, ranges, id) {
            continue;
        }
        match program.parts(id) {
            (Op::Binary(operator), _) if can_overflow(*operator) => wrap_around(program, id),
            (Op::Unary(Unary::Negate), _) => wrap_around(program, id),
            (&Op::Assign(Some(operator)), &[place, value])
                if can_overflow(operator) && program[place].ty.is_integer() =>
            {
                program[id].operands[1] = unsigned(program, value);
            }
            (Op::Step { .. }, _) if !counters.contains(&id) => {
                wrap_step(program, id, statements.contains(&id))
            }
            _ => {}
        }
    }
}

fn can_overflow(operator: Binary) -> bool {
    matches!(operator, Binary::Add | Binary::Subtract | Binary::Multiply)
}

/// The type in which arithmetic on `ty` wraps around, unless it does in `ty` itself, as in vectors.
fn unsigned_type(ty: &Type) -> Option<Type> {
    match *ty {
        Type::Number(scalar @ (Scalar::I32 | Scalar::I64), 1) => {
            Some(Type::Number(integer_of(scalar.size(), true), 1))
        }
        _ => None,
    }
}

/// Whether the node is proved not to overflow. A result that may has every value of its type.
fn is_safe(program: &Program, ranges: &Ranges, id: Id) -> bool {
    let integer = program[id].ty.scalar().filter(|scalar| !scalar.is_float());
    let all = integer.map(Interval::of_type);
    let range = |id: Id| ranges.number(id).map(|number| number.range);
    match program.parts(id) {
        (&Op::Step { by, .. }, &[place]) => {
            let step = Interval::of(if by == Binary::Add { 1 } else { -1 });
            (range(place).zip(all)).is_some_and(|(old, all)| old.plus(step).is_within(all))
        }
        _ => range(id).is_some_and(|range| Some(range) != all),
    }
}

/// Has the operation `id` computed in the unsigned type, and converted back.
pub(super) fn wrap_around(program: &mut Program, id: Id) {
    let (ty, operands) = (program[id].ty.clone(), program[id].operands.clone());
    let Some(computed) = unsigned_type(&ty).filter(|_| program[operands[0]].ty == ty) else {
        return;
    };
    program.replace(id, |program, operation| {
        let operands = operands.iter().map(|&operand| unsigned(program, operand));
        program[operation].operands = operands.collect();
        program[operation].ty = computed;
        program.cast(operation, &ty)
    });
}

fn wrap_step(program: &mut Program, id: Id, is_statement: bool) {
    let (ty, span) = (program[id].ty.clone(), program[id].span);
    let (&Op::Step { by, is_postfix }, Some(computed)) = (&program[id].op, unsigned_type(&ty))
    else {
        return;
    };
    let one = program.integer(1, computed.clone(), span);
    program[id].op = Op::Assign(Some(by));
    program[id].operands.push(one);
    if is_postfix && !is_statement {
        let back = match by {
            Binary::Add => Binary::Subtract,
            _ => Binary::Add,
        };
        program.replace(id, |program, new| {
            let (new, one) = (program.cast(new, &computed), program.copy(one));
            let old = program.binary(back, new, one);
            program.cast(old, &ty)
        });
    }
}

/// `value`'s bits as an unsigned number.
fn unsigned(program: &mut Program, value: Id) -> Id {
    let Some(ty) = unsigned_type(&program[value].ty) else {
        return value;
    };
    match (program.parts(value), ty.scalar()) {
        ((Op::Convert { .. }, &[inner]), _) if program[inner].ty == ty => inner,
        ((&Op::Integer(number), _), Some(scalar)) => {
            program.integer(wrap(number, scalar), ty, program[value].span)
        }
        _ => program.cast(value, &ty),
    }
}
