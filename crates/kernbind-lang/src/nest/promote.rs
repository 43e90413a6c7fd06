//! Scalar promotion: what an element reads and writes of its own numbers is kept in values, and stored once, last.
//!
//! Stores under different conditions then become one, which needs no mask.

use std::collections::BTreeMap;

use crate::ssa::{Copier, Function, Kind, Memory, Op, Origin, Value};

/// The widest element whose other channels are stored too, so that a vector has no gaps.
const MOST_FILLED_CHANNELS: i64 = 4;

/// One of an element's own numbers.
struct Cell {
    memory: Memory,
    /// The factor of each axis in its index, and the constant.
    factors: [i64; 3],
    offset: i64,
}

/// `is_gapless` says that a store which may change nothing is better than one with a mask or with gaps.
pub(crate) fn promote(element: &Function, is_gapless: bool) -> Function {
    let mut accesses = BTreeMap::<usize, Vec<Value>>::new();
    for value in element.live().nodes() {
        if let Some((memory, _)) = element[value].op.access() {
            accesses.entry(memory.buffer).or_default().push(value);
        }
    }
    let cells = accesses
        .values()
        .filter_map(|accesses| own_cells(element, accesses, is_gapless));
    let cells = Vec::from_iter(cells.flatten());
    // Each has its value, and whether that is to be stored.
    let start = |to: &mut Function| {
        let each = |cell: &Cell| match to.buffers[cell.memory.buffer].origin {
            Origin::Filled => [to.zero(Kind::of(cell.memory.scalar)), Value::TRUE],
            _ => {
                let index = cell.index(to);
                [
                    to.load(cell.memory, index),
                    if is_gapless {
                        Value::TRUE
                    } else {
                        Value::FALSE
                    },
                ]
            }
        };
        cells.iter().flat_map(each).collect()
    };
    let (mut to, state) = Copier::new(element).rewritten(start, &mut |to, site| {
        let (memory, index) = element[site.old].op.access()?;
        let offset = element.affine(element[site.old].operands[index]).constant;
        let number = 2 * cells
            .iter()
            .position(|cell| (cell.memory, cell.offset) == (memory, offset))?;
        let &[predicate, _, value] = site.operands else {
            return Some(site.state[number]);
        };
        let value = to.as_stored(memory, value);
        site.state[number] = to.select(predicate, value, site.state[number]);
        site.state[number + 1] = to.or(site.state[number + 1], predicate);
        Some(Value::FALSE)
    });
    for (cell, state) in cells.iter().zip(state.chunks(2)) {
        let index = cell.index(&mut to);
        to.store(state[1], cell.memory, index, state[0]);
    }
    to
}

impl Cell {
    fn index(&self, to: &mut Function) -> Value {
        let terms = Vec::from_iter(to.position().into_iter().zip(self.factors));
        to.sum(to.index_kind(self.memory), &terms, self.offset)
    }
}

/// The numbers that `accesses` of one buffer reach, if they are stored to, and are no other element's.
fn own_cells(element: &Function, accesses: &[Value], is_gapless: bool) -> Option<Vec<Cell>> {
    let place = |&access: &Value| {
        let (op, operands) = element.parts(access);
        let (memory, index) = op
            .access()
            .filter(|_| matches!(op, Op::Read(_) | Op::Store(_)))?;
        let (form, mut factors) = (element.affine(operands[index]), [0; 3]);
        for (term, factor) in form.terms {
            let Op::Position(axis) = element[term].op else {
                return None;
            };
            factors[axis] = factor;
        }
        element
            .is_inside(memory, operands[index])
            .then_some(((memory, factors), form.constant))
    };
    let (layouts, mut offsets): (Vec<_>, Vec<i64>) =
        accesses.iter().map(place).collect::<Option<_>>()?;
    let (memory, factors) = layouts[0];
    offsets.sort_unstable();
    offsets.dedup();
    let [first, last] = [offsets[0], offsets[offsets.len() - 1]];
    let is_stored = accesses
        .iter()
        .any(|&access| element[access].op == Op::Store(memory));
    // A half would have to be rounded before it is read again.
    let is_read = accesses
        .iter()
        .any(|&access| element[access].op == Op::Read(memory));
    let is_exact = memory.scalar != kernbind_types::Scalar::F16
        || !is_read && element.buffers[memory.buffer].origin == Origin::Filled;
    let is_shared = match element.buffers[memory.buffer].origin {
        // A window has the element's own numbers at its start.
        Origin::Filled => false,
        Origin::Parameter => !is_injective(element, factors, last - first),
        _ => true,
    };
    if !is_stored || !is_exact || is_shared || layouts.iter().any(|&layout| layout != layouts[0]) {
        return None;
    }
    let channels = factors[0].abs();
    if is_gapless
        && (2..=MOST_FILLED_CHANNELS).contains(&channels)
        && element.buffers[memory.buffer].origin != Origin::Filled
    {
        let start = first - first.rem_euclid(channels);
        let end = (0..3)
            .map(|axis| factors[axis].max(0) * (element.extent[axis] as i64 - 1))
            .sum::<i64>()
            + start
            + channels;
        let is_aligned = factors.iter().all(|factor| factor % channels == 0);
        if is_aligned && last < start + channels && i128::from(end) <= element.length(memory) {
            offsets = (start..start + channels).collect();
        }
    }
    Some(
        offsets
            .into_iter()
            .map(|offset| Cell {
                memory,
                factors,
                offset,
            })
            .collect(),
    )
}

/// Whether no two elements share a number, when each has those up to `span` beyond its first.
fn is_injective(element: &Function, factors: [i64; 3], mut span: i64) -> bool {
    let mut axes = Vec::from_iter((0..3).filter(|&axis| element.extent[axis] > 1));
    axes.sort_by_key(|&axis| factors[axis].abs());
    axes.into_iter().all(|axis| {
        let is_clear = factors[axis].abs() > span;
        span += factors[axis].abs() * (element.extent[axis] as i64 - 1);
        is_clear
    })
}
