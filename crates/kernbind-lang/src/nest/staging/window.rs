//! The rectangle of a buffer that a tile's loops read, whose size may be known only at the launch.

use std::collections::BTreeMap;

use crate::ir::Space;
use crate::ssa::{Affine, Arithmetic, Function, Kind, Memory, Op, Scope, Value};

/// The most numbers in an element, and the most elements or rows in one step of a loop.
const LONGEST_STEP: i64 = 4;

pub(super) struct Window {
    pub memory: Memory,
    /// The terms that the indices of all its loads have, among them the position.
    terms: Vec<(Value, i64)>,
    /// How far a step along x and along y leads.
    pub strides: [i64; 2],
    /// Each load, with the rest of its index: counters and a constant.
    pub loads: BTreeMap<Value, Affine>,
}

/// Where a window is around an element, in numbers and in rows.
#[derive(Clone, Copy)]
pub(super) struct Footprint {
    pub first: [Value; 2],
    /// By how much it is larger than the element.
    pub halo: [Value; 2],
}

/// How far a step along x and along y leads in `index`, if elements lie side by side there.
pub(super) fn strides(element: &Function, index: &Affine) -> Option<[i64; 2]> {
    let [across, down] = [0, 1].map(|axis| {
        let mut terms = index.terms.iter();
        terms
            .find(|term| element[term.0].op == Op::Position(axis))
            .map_or(0, |term| term.1)
    });
    let is_plain = |&(term, _): &(Value, i64)| {
        matches!(element[term].op, Op::Position(_)) || element.is_fixed_at_launch(term)
    };
    let has_rows = down.unsigned_abs() >= element.extent[0] as u64 && down.unsigned_abs() < 1 << 26;
    ((1..=LONGEST_STEP).contains(&across) && has_rows && index.terms.iter().all(is_plain))
        .then_some([across, down])
}

impl Window {
    /// Those that the loops of `element` read.
    pub fn all(element: &Function) -> Vec<Self> {
        let (live, mut windows) = (element.live(), Vec::<Self>::new());
        for load in live.nodes() {
            let (&Op::Load(memory), &[index]) = element.parts(load) else {
                continue;
            };
            let Affine { terms, constant } = element.affine(index);
            let (counters, terms): (Vec<_>, _) = terms
                .into_iter()
                .partition(|term| element[term.0].op == Op::Counter);
            let shared = Affine { terms, constant };
            let is_bounded = |&(counter, _): &(Value, i64)| {
                element.is_fixed_at_launch(element[counter].operands[0])
            };
            let suits = element[load].scope != Scope::ROOT
                && element.buffers[memory.buffer].space == Space::Global
                && element[load].kind.bits() == 32
                && element.index_kind(memory) == Kind::Int
                && counters.iter().all(is_bounded);
            let Some(strides) = strides(element, &shared).filter(|_| suits) else {
                continue;
            };
            let known = windows
                .iter()
                .position(|own| (own.memory, &own.terms) == (memory, &shared.terms));
            let number = known.unwrap_or_else(|| {
                windows.push(Self {
                    memory,
                    terms: shared.terms,
                    strides,
                    loads: BTreeMap::new(),
                });
                windows.len() - 1
            });
            windows[number].loads.insert(
                load,
                Affine {
                    terms: counters,
                    constant,
                },
            );
        }
        windows.retain(|window| {
            let is_short = |[numbers, rows]: [i64; 2]| {
                numbers.abs() <= LONGEST_STEP * window.strides[0] && rows.abs() <= LONGEST_STEP
            };
            window.steps().all(is_short)
        });
        windows
    }

    /// `distance` in numbers and rows.
    pub fn split(&self, distance: i64) -> [i64; 2] {
        let pitch = self.strides[1].abs();
        let rows = (distance + pitch / 2).div_euclid(pitch);
        [distance - rows * pitch, rows]
    }

    /// What each round of each loop moves its loads by.
    fn steps(&self) -> impl Iterator<Item = [i64; 2]> {
        let terms = self.loads.values().flat_map(|index| &index.terms);
        terms.map(|term| self.split(term.1))
    }

    /// Whether a loop goes along x, or along y.
    pub fn slides(&self, axis: usize) -> bool {
        self.steps().any(|step| step[axis] != 0)
    }

    /// The constant in the first load's index, rounded down to a whole element. The others' are taken relative to it.
    pub fn base(&self) -> i64 {
        let first = self.loads.values().next().map_or(0, |index| index.constant);
        first - first.rem_euclid(self.strides[0])
    }

    /// How many more rows its loads span than one, but for the loops.
    pub fn fixed_rows(&self) -> i64 {
        let rows = self
            .loads
            .values()
            .map(|index| self.split(index.constant - self.base())[1]);
        rows.clone().max().unwrap_or(0) - rows.min().unwrap_or(0)
    }

    /// That for so many rounds as `last` gives the last of, for each counter. It is whole elements wide.
    pub fn footprint(
        &self,
        to: &mut Function,
        mut last: impl FnMut(&mut Function, Value) -> Value,
    ) -> Footprint {
        let [across, down] = [0, 1].map(|axis| {
            let [low, high] =
                [(-1, Arithmetic::Min), (1, Arithmetic::Max)].map(|(sign, further)| {
                    let ends = Vec::from_iter(self.loads.values().map(|index| {
                        let steps = index
                            .terms
                            .iter()
                            .map(|&(counter, factor)| (counter, self.split(factor)[axis]));
                        let steps = steps.filter(|step| step.1.signum() == sign);
                        let terms =
                            Vec::from_iter(steps.map(|(counter, step)| (last(to, counter), step)));
                        to.sum(
                            Kind::Int,
                            &terms,
                            self.split(index.constant - self.base())[axis],
                        )
                    }));
                    ends[1..]
                        .iter()
                        .fold(ends[0], |all, &end| to.binary(further, all, end))
                });
            let unit = if axis == 0 { self.unit() } else { 1 };
            let units = to.apply(Arithmetic::ShiftRight, low, unit.ilog2());
            let low = to.sum(Kind::Int, &[(units, unit)], 0);
            [low, to.binary(Arithmetic::Subtract, high, low)]
        });
        Footprint {
            first: [across[0], down[0]],
            halo: [across[1], down[1]],
        }
    }

    pub fn element_bytes(&self) -> usize {
        self.strides[0] as usize * self.memory.scalar.size()
    }

    /// The numbers in the aligned words that its elements consist of.
    pub fn unit(&self) -> i64 {
        1 << self.strides[0].trailing_zeros()
    }

    /// The index that its loads are counted from, for the element at `position`.
    pub fn index(&self, element: &Function, to: &mut Function, position: [Value; 3]) -> Value {
        let terms = self
            .terms
            .iter()
            .map(|&(term, factor)| (to.import(element, term, position), factor));
        let terms = Vec::from_iter(terms);
        to.sum(Kind::Int, &terms, self.base())
    }
}
