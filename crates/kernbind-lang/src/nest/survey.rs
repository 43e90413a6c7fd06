//! What the shape of a nest depends on, read off the function of one element.

use crate::analysis::USUAL_TRIP_COUNT;
use crate::ir::Space;
use crate::ssa::{Arithmetic, Function, Kind, Op, Scope, Value};

/// A table of so many bytes stays in cache.
const SMALL_TABLE: usize = 256 << 10;
/// A step along x of more bytes than this leaves the cache line.
const CACHE_LINE: i64 = 64;

#[derive(Default)]
pub(super) struct Survey {
    /// Simple operations that differ along a row, each counted once however often its loop goes round.
    pub size: usize,
    /// The same with the rounds.
    pub work: f64,
    /// The most values that differ between elements in a loop whose rounds do not.
    pub carried: Option<usize>,
    /// Whether the elements of a row leave a loop at different times.
    pub is_divergent: bool,
    /// The size of the narrowest numbers that elements load or store side by side, and of the widest element.
    pub narrowest: Option<usize>,
    pub widest: usize,
    /// Whether a step along x is far in some buffer where a step along y is near.
    pub is_turned: bool,
    /// Whether it halves x, as the chroma of video does.
    pub halves: bool,
    /// Whether doing an element twice does no harm.
    pub is_idempotent: bool,
    pub has_private_arrays: bool,
    /// Whether a loop with no other in it reads one row after another, or one slice after another.
    pub slides_down: bool,
    pub slides_through: bool,
    /// Whether it loads from places that it works out in floats, or finds in the data.
    pub gathers: bool,
    /// Whether it needs functions of OpenCL's beyond those that are single instructions.
    pub has_calls: bool,
}

/// How often each scope is taken to run for one element.
pub(super) fn rounds(function: &Function, live: &crate::ssa::Live) -> Vec<f64> {
    let own = |scope: Scope| {
        let range = (function.counter_of(live, scope))
            .map(|counter| function[counter].range)
            .filter(|range| range.high < 1 << 30);
        if scope == Scope::ROOT {
            1.0
        } else {
            range.map_or(USUAL_TRIP_COUNT, |range| range.high as f64 + 1.0)
        }
    };
    (0..live.blocks.len())
        .map(|scope| function.enclosing(Scope(scope)).map(own).product())
        .collect()
}

impl Survey {
    pub fn of(element: &Function) -> Self {
        let live = element.live();
        let (rounds, mut survey) = (rounds(element, &live), Self::default());
        let by_column = element.dependents(&live, |value| {
            matches!(element[value].op, Op::Position(0) | Op::Neighbour(..))
                || element.reads_own_array(value)
        });
        let by_row = element.dependents(&live, |value| element[value].op == Op::Position(1));
        let is_computed = element.dependents(&live, |value| {
            by_column[value.0]
                && (element[value].kind.is_float() || element[value].op.access().is_some())
        });
        let (mut read, mut written) = (Vec::new(), Vec::new());
        let factor = |index: Value, axis: usize| {
            let mut terms = element.affine(index).terms.into_iter();
            terms
                .find(|term| element[term.0].op == Op::Position(axis))
                .map_or(0, |term| term.1.saturating_abs())
        };
        for value in live.nodes() {
            let (node, (op, operands)) = (&element[value], element.parts(value));
            let cost = if op.access().is_some() {
                2
            } else {
                op.cost(node.kind)
            };
            let is_index = node.kind == Kind::Int && !node.is_data && matches!(op, Op::Sum(..));
            survey.size += if by_column[value.0] && !is_index {
                cost
            } else {
                0
            };
            survey.work += op.cost(node.kind) as f64 * rounds[node.scope.0];
            match *op {
                Op::Loop(_) if by_column[value.0] => survey.is_divergent = true,
                Op::Loop(body) => {
                    let phis = live.blocks[body.0]
                        .iter()
                        .filter(|&&phi| element[phi].op == Op::Phi && by_column[phi.0]);
                    survey.carried = survey.carried.max(Some(phis.count()));
                }
                Op::Binary(Arithmetic::ShiftRight) => {
                    survey.halves |= node.kind == Kind::Int && factor(operands[0], 0) == 1
                }
                Op::Sum(..)
                    if !live.blocks[node.scope.0]
                        .iter()
                        .any(|&inner| matches!(element[inner].op, Op::Loop(_))) =>
                {
                    let slides = |axis: usize| {
                        operands.iter().any(|&term| {
                            element[term].op == Op::Counter
                                && element[term].scope == node.scope
                                && element.affine(value).factor(term).abs() == factor(value, axis)
                        })
                    };
                    survey.slides_down |= slides(1);
                    survey.slides_through |= slides(2);
                }
                Op::Call(ref call) => survey.has_calls |= !call.is_instruction(),
                _ => {}
            }
            let Some((memory, index)) = op.access() else {
                continue;
            };
            if element.buffers[memory.buffer].space == Space::Private {
                survey.has_private_arrays |= op.has_effect();
                continue;
            }
            let is_loaded = !matches!(op, Op::Store(_));
            read.extend(is_loaded.then_some(memory.buffer));
            written.extend(op.has_effect().then_some(memory.buffer));
            let (index, size) = (operands[index], memory.scalar.size() as i64);
            let terms = element.affine(index).terms;
            survey.has_calls |= memory.scalar == kernbind_types::Scalar::F16;
            let buffer = &element.buffers[memory.buffer];
            let may_be_large = buffer.count.is_some() && buffer.space == Space::Global;
            survey.gathers |= (may_be_large || buffer.bytes > SMALL_TABLE) && is_computed[index.0];
            let step_of = |depends: &[bool]| {
                terms
                    .iter()
                    .filter(|term| depends[term.0.0] && !is_computed[term.0.0])
                    .map(|&(term, factor)| match element[term].op {
                        Op::Binary(Arithmetic::Multiply) if element.is_general() => i64::MAX,
                        _ => factor.saturating_abs().saturating_mul(size),
                    })
                    .max()
            };
            let (across, down) = (step_of(&by_column), step_of(&by_row));
            survey.is_turned |=
                across > Some(CACHE_LINE) && down.is_some_and(|down| down <= CACHE_LINE);
            if let Some(step) = across.filter(|&step| step <= CACHE_LINE) {
                survey.narrowest = Some(survey.narrowest.unwrap_or(usize::MAX).min(size as usize));
                survey.widest = survey.widest.max(step as usize);
            }
        }
        survey.is_idempotent = !read.iter().any(|buffer| written.contains(buffer));
        survey
    }
}
