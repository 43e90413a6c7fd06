//! Shrinks a launch to the elements that do anything, as after `if (@elemnum != 0) return;`.

use crate::ssa::{Copier, Function, Op, Scope, Value};

/// Leaving out fewer than one element in so many gains nothing.
const LEAST_GAIN: usize = 4;

pub(super) fn confine(element: &Function) -> Option<Function> {
    let (live, mut extent) = (element.live(), [1; 3]);
    for value in live.nodes() {
        if element[value].op.has_effect() {
            let loops = element
                .enclosing(element[value].scope)
                .filter_map(|scope| live.loops[scope.0]);
            let outermost = loops
                .chain([value])
                .find(|&own| element[own].scope == Scope::ROOT)?;
            let conjuncts = element.conjuncts(*element[outermost].operands.first()?);
            extent = [0, 1, 2].map(|axis| {
                let ends = conjuncts
                    .iter()
                    .filter_map(|&truth| end(element, truth, axis));
                extent[axis].max(ends.fold(element.extent[axis], usize::min))
            });
        }
    }
    let mut to = element.blank();
    for (axis, length) in extent.into_iter().enumerate() {
        // A side that is known only at the launch has two elements at least.
        if element.sides[axis].is_none() || length <= 2 {
            (to.extent[axis], to.sides[axis]) = (length, None);
        }
    }
    let count = |function: &Function| function.extent.iter().product::<usize>();
    (count(&to) * LEAST_GAIN <= count(element)).then_some(())?;
    let position = to.position();
    Copier::new(element).copy(&mut to, &[position.into()], &mut [], &mut |_, _| None);
    Some(to)
}

/// The position along `axis` from which on `truth` does not hold, if there is one.
fn end(element: &Function, truth: Value, axis: usize) -> Option<usize> {
    let (value, most) = match element.parts(truth) {
        (Op::Equal, &[value, limit]) => (value, element.constant(limit)?),
        (Op::Less, &[value, limit]) => (value, element.constant(limit)? - 1),
        (Op::Not, &[opposite]) if let (Op::Less, &[limit, value]) = element.parts(opposite) => {
            (value, element.constant(limit)?)
        }
        _ => return None,
    };
    let mut rest = element.exact(value);
    let own = rest
        .terms
        .iter()
        .position(|term| element[term.0].op == Op::Position(axis) && term.1 > 0)?;
    let (_, factor) = rest.terms.remove(own);
    let room = most - element.bounds(&rest.terms, rest.constant).low;
    usize::try_from(room.max(0) / i128::from(factor) + 1).ok()
}
