//! Loop rerolling: where the channels of a pixel are all treated alike, a row is one run of single numbers.
//!
//! A CPU then has no need to take the channels apart and to interleave them again.

use std::collections::HashSet;

use crate::ssa::{Copier, Function, Op, Value};

const MOST_CHANNELS: i64 = 4;

/// The function of one number of a row, and how many of those an element of `interior` has.
pub(super) fn reroll(interior: &Function) -> Option<(Function, usize)> {
    let live = interior.live();
    let effects =
        Vec::from_iter(live.nodes().into_iter().filter(|&value| {
            interior[value].op.is_ordered() && interior[value].op.access().is_some()
        }));
    let x = *live
        .nodes()
        .iter()
        .find(|&&value| interior[value].op == Op::Position(0))?;
    let is_store = |&value: &Value| {
        matches!(interior[value].op, Op::Store(_)) && interior[value].operands[0] == Value::TRUE
    };
    let channels = interior
        .affine(*interior[*effects.first()?].operands.get(1)?)
        .factor(x);
    if !(2..=MOST_CHANNELS).contains(&channels)
        || !effects.iter().all(is_store)
        || effects.len() % channels as usize != 0
    {
        return None;
    }
    let by_column = interior.dependents(&live, |value| value == x);
    for (pixel, channel) in effects
        .chunks(channels as usize)
        .flat_map(|pixel| (1..channels).map(move |channel| (pixel, channel)))
    {
        // A pair that is being compared is taken to be alike, which settles the phis.
        let (mut waiting, mut seen) = (vec![(pixel[0], pixel[channel as usize])], HashSet::new());
        while let Some((one, other)) = waiting.pop() {
            if !seen.insert((one, other))
                || one == other && !by_column[one.0] && !interior[one].op.has_effect()
            {
                continue;
            } else if one == other
                || (&interior[one].op, interior[one].scope)
                    != (&interior[other].op, interior[other].scope)
            {
                return None;
            }
            let mut pairs = Vec::from_iter(
                interior[one]
                    .operands
                    .iter()
                    .copied()
                    .zip(interior[other].operands.iter().copied()),
            );
            if let Some((_, index)) = interior[one].op.access() {
                let (first, own) = pairs.remove(index);
                let (first, own) = (interior.affine(first), interior.affine(own));
                let is_by_pixel = first.factor(x) == channels
                    && first
                        .terms
                        .iter()
                        .all(|term| term.0 == x || !by_column[term.0.0]);
                if !is_by_pixel
                    || first.terms != own.terms
                    || first.constant + channel != own.constant
                {
                    return None;
                }
            }
            waiting.extend(pairs);
        }
    }
    let [width, height, depth] = interior.extent;
    let mut to = Function::new(
        interior.buffers.clone(),
        [width * channels as usize, height, depth],
    );
    let position = to.position();
    let pixels = interior[x].range;
    let numbers = crate::analysis::Interval::new(
        pixels.low * i128::from(channels),
        (pixels.high + 1) * i128::from(channels) - 1,
    );
    to.assume(position[0], numbers);
    Copier::new(interior).copy(
        &mut to,
        &[position.into()],
        &mut [],
        &mut |to, site| match &interior[site.old].op {
            Op::Position(0) => Some(position[0]),
            Op::Store(_) => effects
                .chunks(channels as usize)
                .all(|pixel| pixel[0] != site.old)
                .then_some(Value::FALSE),
            Op::Sum(factors, constant) if interior[site.old].operands.contains(&x) => {
                let terms =
                    site.operands.iter().zip(factors).map(|(&term, &factor)| {
                        (term, if term == position[0] { 1 } else { factor })
                    });
                let (sum, range) = (
                    to.sum(interior[site.old].kind, &Vec::from_iter(terms), *constant),
                    interior[site.old].range,
                );
                Some(to.narrow(
                    sum,
                    range.plus(crate::analysis::Interval::new(0, i128::from(channels) - 1)),
                ))
            }
            _ => None,
        },
    );
    Some((to, channels as usize))
}
