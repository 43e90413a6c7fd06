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
    /// The columns in which it goes through all its strips before it takes the next.
    block: usize,
    pub is_tiled: bool,
    /// Whether strips follow one another along z, and not along y.
    pub goes_through: bool,
}

impl<'a> Division<'a> {
    /// That among about as many work-items as are `wanted`, which take `most_columns` at a time.
    pub fn new(
        element: &'a Function,
        rows: usize,
        wanted: usize,
        is_tiled: bool,
        most_columns: usize,
    ) -> Self {
        let [width, height, depth] = element.extent;
        let is_tiled = is_tiled && width.min(height) >= 4 * TILE;
        let all = height.div_ceil(rows) * depth;
        let (columns, strips) = match is_tiled && !element.is_general() {
            true => (TILE, TILE / rows),
            false => {
                let columns = width.div_ceil(wanted.div_ceil(all)).next_multiple_of(RUN);
                (columns.min(width), all.div_ceil(wanted))
            }
        };
        let counts = [width.div_ceil(columns), all.div_ceil(strips)];
        Self {
            element,
            rows,
            counts,
            shares: [columns, strips].map(|share| (!element.is_general()).then_some(share)),
            block: if is_tiled {
                TILE
            } else {
                most_columns.min(columns).next_multiple_of(RUN)
            },
            is_tiled,
            goes_through: false,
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
        let left = to.binary(Arithmetic::Subtract, all, start);
        let count = to.min(left, strips);
        let end = to.binary(Arithmetic::Add, first, columns);
        let (end, blocks) = (to.min(end, width), divided_up(to, columns, self.block));
        to.repeat(Value::TRUE, blocks, state, |to, block, state| {
            let bounds = [0, self.block as i64].map(|more| {
                let bound = to.sum(Kind::Int, &[(first, 1), (block, self.block as i64)], more);
                to.min(bound, end)
            });
            to.repeat(Value::TRUE, count, state, |to, round, state| {
                let strip = to.binary(Arithmetic::Add, start, round);
                let strip = to.pin(strip, Interval::new(0, to[all].range.high - 1));
                let place = self.place(to, strip, down);
                body(to, place, bounds, state);
            });
        });
    }

    /// The first `[y, z]` of `strip`, where a slice has so many `down`.
    fn place(&self, to: &mut Function, strip: Value, down: Value) -> [Value; 2] {
        let [_, height, depth] = to.sides_of(self.element);
        let [strip, z] = match to.constant(depth) {
            Some(1) => [strip, to.int(0)],
            _ if self.goes_through => [Arithmetic::Divide, Arithmetic::Remainder]
                .map(|operator| to.binary(operator, strip, depth)),
            _ => [Arithmetic::Remainder, Arithmetic::Divide]
                .map(|operator| to.binary(operator, strip, down)),
        };
        let last = to.sum(Kind::Int, &[(height, 1)], -(self.rows as i64));
        let y = to.apply(Arithmetic::Multiply, strip, self.rows);
        let y = to.min(y, last);
        [(y, 1), (z, 2)].map(|(at, axis)| {
            let own = Interval::new(0, self.element.extent[axis] as i128 - 1);
            if to[at].range.is_within(own) {
                at
            } else {
                to.pin(at, own)
            }
        })
    }
}

fn divided_up(to: &mut Function, value: Value, divisor: usize) -> Value {
    let raised = to.offset(value, divisor as i64 - 1);
    to.apply(Arithmetic::Divide, raised, divisor)
}
