//! Shares the elements of a launch among a CPU's work-items.

use crate::analysis::Interval;
use crate::ssa::{Arithmetic, Function, Kind, Value};

/// Tiles of this side stay in cache, however their data is turned.
pub(super) const TILE: usize = 128;
/// Runs of so many elements share no cache line, and are whole vectors.
const RUN: usize = 64;

/// Each work-item has some of the columns of some strips of rows.
pub(super) struct Division<'a> {
    element: &'a Function,
    /// The rows in a strip. The last of a slice may overlap the one before.
    rows: usize,
    /// The work-items along a row, and across the strips.
    counts: [usize; 2],
    /// The columns and the strips of each, unless they are worked out at the launch.
    shares: [Option<usize>; 2],
    pub is_tiled: bool,
}

impl<'a> Division<'a> {
    /// That among about as many work-items as are `wanted`, none of which has more than `most_columns`.
    pub fn new(
        element: &'a Function,
        rows: usize,
        wanted: usize,
        is_tiled: bool,
        most_columns: usize,
    ) -> Self {
        let [width, height, depth] = element.extent;
        let is_tiled = is_tiled && width.min(height) >= 4 * TILE && !element.is_general();
        let all = height.div_ceil(rows) * depth;
        let (columns, strips) = match is_tiled {
            true => (TILE, TILE / rows),
            false => {
                let blocks = if element.is_general() {
                    1
                } else {
                    width.div_ceil(most_columns)
                };
                let across = wanted.div_ceil(all).max(blocks);
                let columns = width.div_ceil(across).next_multiple_of(RUN);
                (columns.min(width), all.div_ceil(wanted.div_ceil(blocks)))
            }
        };
        let counts = [width.div_ceil(columns), all.div_ceil(strips)];
        Self {
            element,
            rows,
            counts,
            shares: [columns, strips].map(|share| (!element.is_general()).then_some(share)),
            is_tiled,
        }
    }

    pub fn items(&self) -> usize {
        self.counts[0] * self.counts[1]
    }

    /// Runs `body` on the first `[y, z]` and the columns of each strip of `item`.
    pub fn each_strip(
        &self,
        to: &mut Function,
        item: Value,
        state: &mut [Value],
        body: impl FnOnce(&mut Function, [Value; 2], [Value; 2], &mut [Value]),
    ) {
        let [width, height, depth] = to.sides_of(self.element);
        let down = divided_up(to, height, self.rows);
        let all = to.binary(Arithmetic::Multiply, down, depth);
        let runs = divided_up(to, width, self.counts[0] * RUN);
        let worked_out = [
            to.apply(Arithmetic::Multiply, runs, RUN),
            divided_up(to, all, self.counts[1]),
        ];
        let [columns, strips] =
            [0, 1].map(|axis| self.shares[axis].map_or(worked_out[axis], |share| to.int(share)));
        let [column, band] = to.split(item, self.counts[0]);
        let [first, start] = [(column, columns), (band, strips)]
            .map(|(number, share)| to.binary(Arithmetic::Multiply, number, share));
        let end = to.binary(Arithmetic::Add, first, columns);
        let [first, end] = [first, end].map(|bound| to.min(bound, width));
        let left = to.binary(Arithmetic::Subtract, all, start);
        let count = to.min(left, strips);
        to.repeat(Value::TRUE, count, state, |to, round, state| {
            let strip = to.binary(Arithmetic::Add, start, round);
            let strip = to.pin(strip, Interval::new(0, to[all].range.high - 1));
            let [strip, z] = match to.constant(depth) {
                Some(1) => [strip, to.int(0)],
                _ => [Arithmetic::Remainder, Arithmetic::Divide]
                    .map(|operator| to.binary(operator, strip, down)),
            };
            let last = to.sum(Kind::Int, &[(height, 1)], -(self.rows as i64));
            let y = to.apply(Arithmetic::Multiply, strip, self.rows);
            let y = to.min(y, last);
            let [y, z] = [(y, 1), (z, 2)].map(|(at, axis)| {
                let own = Interval::new(0, self.element.extent[axis] as i128 - 1);
                if to[at].range.is_within(own) {
                    at
                } else {
                    to.pin(at, own)
                }
            });
            body(to, [y, z], [first, end], state);
        });
    }
}

fn divided_up(to: &mut Function, value: Value, divisor: usize) -> Value {
    let raised = to.offset(value, divisor as i64 - 1);
    to.apply(Arithmetic::Divide, raised, divisor)
}
