//! Loop collapsing: a grid whose elements are only ever told apart by their number is one long row.

use crate::ssa::{Copier, Function, Op, Value};

pub(super) fn linearize(element: &Function) -> Option<Function> {
    let ([width, height, depth], live) = (element.extent, element.live());
    let steps = [1, width, width * height].map(|step| step as i64);
    let axis_of = |value: Value| match element[value].op {
        Op::Position(axis) => Some(axis),
        _ => None,
    };
    // The factor of the element's number in a sum, if that is all that it has of the position.
    let factor = |sum: Value| {
        let mut factors = [0; 3];
        for (term, factor) in element.affine(sum).terms {
            axis_of(term).inspect(|&axis| factors[axis] = factor);
        }
        let mut axes = (0..3).filter(|&axis| element.extent[axis] > 1);
        let unit = axes.next().map(|first| factors[first])?;
        axes.all(|axis| Some(factors[axis]) == unit.checked_mul(steps[axis]))
            .then_some(unit)
    };
    let has_position = |value: Value| {
        element[value]
            .operands
            .iter()
            .any(|&operand| axis_of(operand).is_some())
    };
    let is_by_number = |value: Value| {
        !has_position(value) || matches!(element[value].op, Op::Sum(..)) && factor(value).is_some()
    };
    if height * depth == 1 || element.is_general() || !live.nodes().into_iter().all(is_by_number) {
        return None;
    }
    let mut to = Function::new(element.buffers.clone(), [width * height * depth, 1, 1]);
    let position = to.position();
    Copier::new(element).copy(
        &mut to,
        &[position.into()],
        &mut [],
        &mut |to, site| match &element[site.old].op {
            Op::Position(_) => Some(Value::FALSE),
            Op::Sum(factors, constant) if has_position(site.old) => {
                let terms = site.operands.iter().copied().zip(factors.iter().copied());
                let terms = terms
                    .filter(|term| term.0 != Value::FALSE)
                    .chain([(position[0], factor(site.old)?)]);
                Some(to.sum(element[site.old].kind, &Vec::from_iter(terms), *constant))
            }
            _ => None,
        },
    );
    Some(to)
}
