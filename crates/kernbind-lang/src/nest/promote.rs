//! Scalar promotion: what an element reads and writes of its own numbers is kept in values, and stored once, last.
//!
//! Stores under different conditions then become one, which needs no mask.

use std::collections::BTreeMap;

use crate::ssa::{Affine, Arithmetic, Copier, Function, Kind, Memory, Op, Origin, Value};

/// The widest element whose other channels are stored too, so that a vector has no gaps.
const MOST_FILLED_CHANNELS: i64 = 4;

/// One of an element's own numbers.
struct Cell {
    memory: Memory,
    /// Its index, in terms of the position.
    index: Affine,
}

/// `is_gapless` says that a store which may change nothing is better than one with a mask or with gaps.
pub(crate) fn promote(element: &Function, is_gapless: bool) -> Function {
    let mut accesses = BTreeMap::<usize, Vec<Value>>::new();
    for value in element.live().nodes() {
        if let Some((memory, _)) = element[value].op.access() {
            accesses.entry(memory.buffer).or_default().push(value);
        }
    }
    let number = element.is_general().then(|| element_number(element));
    let cells = accesses
        .values()
        .filter_map(|accesses| own_cells(element, accesses, number.as_ref(), is_gapless));
    let cells = Vec::from_iter(cells.flatten());
    // Each has its value, and whether that is to be stored.
    let start = |to: &mut Function| {
        let each = |cell: &Cell| match to.buffers[cell.memory.buffer].origin {
            Origin::Filled => [to.zero(Kind::of(cell.memory.scalar)), Value::TRUE],
            _ => {
                let index = cell.index(element, to);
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
            .position(|cell| (cell.memory, cell.index.constant) == (memory, offset))?;
        let &[predicate, _, value] = site.operands else {
            return Some(site.state[number]);
        };
        let value = to.as_stored(memory, value);
        site.state[number] = to.select(predicate, value, site.state[number]);
        site.state[number + 1] = to.or(site.state[number + 1], predicate);
        Some(Value::FALSE)
    });
    for (cell, state) in cells.iter().zip(state.chunks(2)) {
        let index = cell.index(element, &mut to);
        to.store(state[1], cell.memory, index, state[0]);
    }
    to
}

impl Cell {
    fn index(&self, element: &Function, to: &mut Function) -> Value {
        let (position, terms) = (to.position(), self.index.terms.iter());
        let terms = Vec::from_iter(
            terms.map(|&(term, factor)| (to.import(element, term, position), factor)),
        );
        to.sum(to.index_kind(self.memory), &terms, self.index.constant)
    }
}

/// Where the element is in a dense grid, in terms of the nodes that `element` has for that.
fn element_number(element: &Function) -> Affine {
    let mut copy = element.clone();
    let (position, sides) = (copy.position(), copy.sides_of(element));
    let number = [1, 0].into_iter().fold(position[2], |later, axis| {
        let start = copy.binary(Arithmetic::Multiply, sides[axis], later);
        copy.binary(Arithmetic::Add, position[axis], start)
    });
    copy.affine(number)
}

/// The numbers that `accesses` of one buffer reach, if they are stored to, and are no other element's.
fn own_cells(
    element: &Function,
    accesses: &[Value],
    number: Option<&Affine>,
    is_gapless: bool,
) -> Option<Vec<Cell>> {
    let place = |&access: &Value| {
        let (op, operands) = element.parts(access);
        let (memory, index) = op
            .access()
            .filter(|_| matches!(op, Op::Read(_) | Op::Store(_)))?;
        let (form, mut factors) = (element.affine(operands[index]), [0; 3]);
        let is_by_number = number.is_some_and(|number| {
            let channels = form.terms.first().map_or(0, |term| term.1);
            let scaled = number.terms.iter().map(|term| (term.0, term.1 * channels));
            scaled.eq(form.terms.iter().copied())
        });
        for &(term, factor) in &form.terms {
            match element[term].op {
                Op::Position(axis) => factors[axis] = factor,
                _ if is_by_number => {}
                _ => return None,
            }
        }
        element
            .is_inside(memory, operands[index])
            .then_some(((memory, factors, is_by_number, form.terms), form.constant))
    };
    let (layouts, mut offsets): (Vec<_>, Vec<i64>) =
        accesses.iter().map(place).collect::<Option<_>>()?;
    let (memory, factors, is_by_number, ref terms) = layouts[0];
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
        Origin::Parameter if is_by_number => terms[0].1 <= last - first,
        Origin::Parameter => !is_injective(element, factors, last - first),
        _ => true,
    };
    if !is_stored || !is_exact || is_shared || layouts.iter().any(|layout| *layout != layouts[0]) {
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
        let is_within = is_by_number && start == 0 || i128::from(end) <= element.length(memory);
        if is_aligned && last < start + channels && is_within {
            offsets = (start..start + channels).collect();
        }
    }
    Some(
        offsets
            .into_iter()
            .map(|constant| Cell {
                memory,
                index: Affine {
                    terms: terms.clone(),
                    constant,
                },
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
