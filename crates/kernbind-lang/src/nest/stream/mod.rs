//! A chain on a GPU, by register streaming. A work-item holds a few columns and slides down them, or through the
//! slices of a volume. It keeps the last few values of every step of every round in registers, and its group swaps
//! the columns at their edges through local memory, with one barrier for each line.

mod strip;
mod turn;

use std::collections::BTreeMap;

use self::strip::Strip;
use super::Nest;
use super::chain::{Chain, bordered};
use crate::generate::{Geometry, Target};
use crate::ir::Space;
use crate::kernel::Border;
use crate::ssa::{Arithmetic, Dialect, Function, Kind, Memory, Op, Value};

/// The registers that the windows may take, and the operations in one turn of the loop.
const MOST_REGISTERS: usize = 128;
const MOST_SIZE: usize = 2400;
const MOST_LOCAL_BYTES: usize = 32 << 10;
const MOST_ROUNDS: usize = 8;
/// With more operations for each byte of an element, memory is not what the steps wait for.
const MOST_WORK_PER_BYTE: usize = 12;
/// A line is loaded so many turns before it is needed.
const PREFETCH: usize = 4;
/// So many groups keep a multiprocessor busy. With several rounds, their strips overlap so far that half are better.
const GROUPS_PER_UNIT: usize = 16;

/// A field in some round, or as it is in memory.
type Stream = (usize, Option<usize>);
/// A channel of a stream, at a column and a row from the work-item's first.
type Lane = (Stream, usize, [i64; 2]);

pub(super) struct Streams<'a> {
    chain: &'a Chain,
    pub rounds: usize,
    /// Along x, and along y in a volume: a work-item's elements, and a group's work-items.
    block: [usize; 2],
    threads: [usize; 2],
    strip: usize,
    /// By how many lines each step of each round trails the front.
    lags: Vec<Vec<i64>>,
    /// For each lane, the oldest line that is read of it, counted from the newest of its stream.
    ages: BTreeMap<Lane, i64>,
}

/// For each channel that is swapped, its local memory and the elements of a block that go there.
type Cells = BTreeMap<(Stream, usize), (Memory, Vec<usize>)>;

/// One work-item's place.
struct Thread {
    /// Within its group.
    rank: [Value; 2],
    /// Where its group starts, counted in work-items if they are aligned and else in elements.
    origin: [Value; 2],
    /// The position of each of its columns and rows.
    positions: [Vec<Value>; 2],
    is_kept: Value,
    top: Value,
}

impl<'a> Streams<'a> {
    /// The schedule for at most so many `rounds` at once, or why it would not pay.
    pub fn new(chain: &'a Chain, target: Target, rounds: usize) -> Result<Self, &'static str> {
        let (outer, extent) = (chain.outer_axis(), chain.extent);
        let bytes: usize = chain
            .fields
            .iter()
            .map(|field| field.linear.channels * field.linear.scalar.size())
            .sum();
        let differ =
            |field: usize, other: Border| chain.has_border(field) && chain.borders[field] != other;
        let is_mixed = |field: usize| {
            let next = chain.fields[field]
                .feeds
                .filter(|&input| chain.has_border(input));
            chain.wraps() && differ(field, Border::Wrap)
                || next.is_some_and(|input| differ(field, chain.borders[input]))
        };
        if extent.iter().product::<usize>() < 4 * super::fewest_elements(target)
            || target.max_group < 256
        {
            return Err("the data is too small to keep the device busy that way");
        } else if chain.size > MOST_WORK_PER_BYTE * bytes {
            return Err("the steps compute too much to be waiting for memory");
        } else if (0..chain.fields.len()).any(is_mixed) {
            return Err("the steps differ in their borders");
        }
        let shapes: &[_] = match outer {
            2 => &[([4, 1], [16, 16]), ([2, 1], [16, 16])],
            _ => &[([4, 1], [128, 1]), ([2, 1], [128, 1]), ([1, 1], [128, 1])],
        };
        let (fewest, most) = (
            rounds.min(2),
            rounds.min(if outer == 2 { 3 } else { MOST_ROUNDS }),
        );
        // A count that divides the iterations leaves none for another program.
        let mut counts = Vec::from_iter((fewest..=most).rev());
        counts.sort_by_key(|&count| {
            std::cmp::Reverse(2 * count + if rounds.is_multiple_of(count) { 3 } else { 0 })
        });
        let tries = shapes
            .iter()
            // Four columns pay only where they move as a word.
            .skip(usize::from(outer == 1 && !extent[0].is_multiple_of(4)))
            .flat_map(|&shape| counts.iter().map(move |&count| (shape, count)));
        for ((block, threads), rounds) in tries {
            let mut streams = Self {
                chain,
                rounds,
                block,
                threads,
                strip: 0,
                lags: Vec::new(),
                ages: BTreeMap::new(),
            };
            streams.find_ages();
            let spans = [0, 1].map(|axis| block[axis] * threads[axis]);
            let fits = (0..outer)
                .all(|axis| spans[axis] <= extent[axis] && 4 * streams.halo(axis) <= spans[axis]);
            let registers: i64 = streams
                .ages
                .iter()
                .map(|(lane, age)| age - i64::from(!streams.is_own(lane.2)))
                .sum::<i64>()
                + (PREFETCH * streams.loaded().count()) as i64;
            let size = chain.size * rounds * block[0] * block[1];
            if fits
                && registers as usize <= MOST_REGISTERS
                && size <= MOST_SIZE
                && streams.local_bytes() <= MOST_LOCAL_BYTES.min(target.local_memory)
            {
                let across = streams.count(0) * streams.count(1);
                let strips = (GROUPS_PER_UNIT / rounds.min(2) * target.compute_units * 128
                    / (across * threads[0] * threads[1]))
                    .max(1);
                // More strips even out the last groups' ends, for as long as their overlap costs next to nothing.
                let strips = strips.max(extent[outer] / (32 * streams.overlap().max(1) as usize));
                streams.strip = extent[outer]
                    .div_ceil(strips)
                    .max(4 * streams.overlap() as usize)
                    .min(extent[outer]);
                return Ok(streams);
            }
        }
        Err("the steps need too many registers, or the rows are too short")
    }

    fn is_own(&self, column: [i64; 2]) -> bool {
        (0..2).all(|axis| (0..self.block[axis] as i64).contains(&column[axis]))
    }

    /// The lanes that a work-item loads, each with the element of its block.
    fn loaded(&self) -> impl Iterator<Item = (Lane, usize)> {
        let is_loaded = |&&(stream, _, column): &&Lane| stream.1.is_none() && self.is_own(column);
        let element = |[x, y]: [i64; 2]| x as usize + y as usize * self.block[0];
        self.ages
            .keys()
            .filter(is_loaded)
            .map(move |&lane| (lane, element(lane.2)))
    }

    /// What a step reads as `field` in `round`, and by how much that trails the front.
    fn source(&self, field: usize, round: usize) -> (Stream, i64) {
        let chain = self.chain;
        let stream = match chain.feeder(field).filter(|_| round > 0) {
            Some(feeder) => (feeder, Some(round - 1)),
            None => (field, chain.writer(field).map(|_| round)),
        };
        (stream, self.lag(stream))
    }

    fn lag(&self, (field, round): Stream) -> i64 {
        round
            .zip(self.chain.writer(field))
            .map_or(0, |(round, step)| self.lags[round][step])
    }

    /// The column and row that `offsets` lead to from `element` of the block, and the line.
    fn split(&self, element: usize, offsets: [i64; 3]) -> ([i64; 2], i64) {
        let ([x, y], outer) = (
            [element % self.block[0], element / self.block[0]].map(|at| at as i64),
            self.chain.outer_axis(),
        );
        (
            [x + offsets[0], if outer == 2 { y + offsets[1] } else { 0 }],
            offsets[outer],
        )
    }

    fn find_ages(&mut self) {
        let (chain, elements) = (self.chain, self.block[0] * self.block[1]);
        for round in 0..self.rounds {
            self.lags.push(Vec::new());
            for step in &chain.steps {
                let mut reads = Vec::new();
                for (&field, offsets) in &step.reads {
                    let (stream, lag) = self.source(field, round);
                    let each = offsets
                        .iter()
                        .flat_map(|&offsets| (0..elements).map(move |element| (element, offsets)));
                    reads.extend(each.map(|(element, offsets)| {
                        (
                            stream,
                            lag,
                            self.split(element, offsets),
                            step.reach(field, chain.outer_axis()),
                        )
                    }));
                }
                // Another work-item's column comes a turn late, and a mirrored line may be as far below as its own is above.
                let lag = reads
                    .iter()
                    .map(|&(_, lag, (column, line), reach)| {
                        lag + if line < 0 { reach } else { line } + i64::from(!self.is_own(column))
                    })
                    .fold(0, i64::max);
                self.lags[round].push(lag);
                for (stream, own_lag, (column, line), _) in reads {
                    for channel in 0..chain.fields[stream.0].linear.channels {
                        let age = self.ages.entry((stream, channel, column)).or_default();
                        *age = (*age).max(lag - own_lag - line);
                    }
                }
            }
        }
        // What lies beyond the last line is made of those before it.
        for ((stream, channel, _), _) in self.ages.clone() {
            let reach = self.reach(stream.0, chain.outer_axis());
            let oldest = if self.border(stream) == Border::Mirror {
                2 * reach - 1
            } else {
                reach.min(1)
            };
            for element in 0..elements {
                let age = self
                    .ages
                    .entry((stream, channel, self.split(element, [0; 3]).0))
                    .or_default();
                *age = oldest.max(*age);
            }
        }
    }

    /// How far `field` is read along `axis`, in its own round or the next.
    fn reach(&self, field: usize, axis: usize) -> i64 {
        let inputs = [Some(field), self.chain.fields[field].feeds]
            .into_iter()
            .flatten();
        inputs
            .map(|input| self.chain.reach(input, axis))
            .fold(0, i64::max)
    }

    fn border(&self, (field, _): Stream) -> Border {
        let chain = self.chain;
        chain.borders[chain.fields[field]
            .feeds
            .filter(|_| !chain.has_border(field))
            .unwrap_or(field)]
    }

    /// The elements at each side of a group that it does not keep, in whole blocks.
    fn halo(&self, axis: usize) -> usize {
        let is_crossed = axis < self.chain.outer_axis();
        if is_crossed {
            (self.chain.halo(axis, self.rounds) as usize).next_multiple_of(self.block[axis])
        } else {
            0
        }
    }

    /// The turns that a strip takes beyond its own lines.
    fn overlap(&self) -> i64 {
        self.chain.halo(self.chain.outer_axis(), self.rounds)
            + self.lags.iter().flatten().max().unwrap_or(&0)
    }

    /// The groups along x or y.
    fn count(&self, axis: usize) -> usize {
        let (span, halo) = (self.block[axis] * self.threads[axis], self.halo(axis));
        match self.chain.wraps() {
            _ if axis >= self.chain.outer_axis() => 1,
            true => self.chain.extent[axis].div_ceil(span - 2 * halo),
            false => (self.chain.extent[axis] - 2 * halo).div_ceil(span - 2 * halo),
        }
    }

    /// The channels of streams that work-items swap, each with the elements of a block that others may read.
    fn swapped(&self) -> BTreeMap<(Stream, usize), Vec<usize>> {
        let mut reaches = BTreeMap::<_, [i64; 2]>::new();
        for &(stream, channel, column) in self.ages.keys().filter(|lane| !self.is_own(lane.2)) {
            let reach = reaches.entry((stream, channel)).or_default();
            *reach = [0, 1].map(|axis| {
                reach[axis]
                    .max(-column[axis])
                    .max(column[axis] + 1 - self.block[axis] as i64)
            });
        }
        let edge = |reach: [i64; 2]| {
            let is_near = |&element: &usize| {
                let column = self.split(element, [0; 3]).0;
                (0..2).any(|axis| {
                    column[axis] < reach[axis]
                        || column[axis] >= self.block[axis] as i64 - reach[axis]
                })
            };
            (0..self.block[0] * self.block[1]).filter(is_near).collect()
        };
        reaches
            .into_iter()
            .map(|(key, reach)| (key, edge(reach)))
            .collect()
    }

    fn local_bytes(&self) -> usize {
        let each = |((stream, _), edge): ((Stream, usize), Vec<usize>)| {
            2 * edge.len()
                * self.threads[0]
                * self.threads[1]
                * self.chain.fields[stream.0].linear.scalar.size()
        };
        self.swapped().into_iter().map(each).sum()
    }

    pub fn build(&self) -> Nest {
        let (chain, outer, group) = (
            self.chain,
            self.chain.outer_axis(),
            self.threads[0] * self.threads[1],
        );
        let groups = self.count(0) * self.count(1) * chain.extent[outer].div_ceil(self.strip);
        let mut to = Function::new(chain.buffers.clone(), [1; 3]);
        let thread = self.locate(&mut to, groups);
        let mut cells = BTreeMap::new();
        for ((stream, channel), edge) in self.swapped() {
            let scalar = chain.fields[stream.0].linear.scalar;
            let memory = to.add_shared(Space::Local, scalar, 2 * edge.len() * group);
            cells.insert((stream, channel), (memory, edge));
        }
        Strip::new(self, &thread, &cells, &mut to).cover(&mut to);
        Nest {
            function: to,
            dialect: Dialect {
                lanes: 1,
                is_word_wide: true,
            },
            geometry: Geometry::line(
                groups * group,
                group,
                self.strip * self.block[0] * self.block[1],
            ),
            partial_bytes: 0,
        }
    }

    /// What a group's start is counted in along `axis`.
    fn unit(&self, axis: usize) -> usize {
        if self.chain.extent[axis].is_multiple_of(self.block[axis]) {
            self.block[axis]
        } else {
            1
        }
    }

    /// Unless the grids wrap around, every work-item is within them: the last group overlaps the one before.
    fn locate(&self, to: &mut Function, groups: usize) -> Thread {
        let chain = self.chain;
        let rank = to.index(
            Op::Input("get_local_id(0)".into()),
            self.threads[0] * self.threads[1],
        );
        let (rank, group) = (
            to.split(rank, self.threads[0]),
            to.index(Op::Input("get_group_id(0)".into()), groups),
        );
        let [column, rest] = to.split(group, self.count(0));
        let [row, strip] = to.split(rest, self.count(1));
        let (mut origin, mut positions, mut is_kept) =
            ([column, row], [Vec::new(), Vec::new()], Value::TRUE);
        for axis in 0..chain.outer_axis() {
            let (unit, block, count) = (
                self.unit(axis),
                self.block[axis],
                chain.extent[axis] / self.unit(axis),
            );
            let [span, halo] = [block * self.threads[axis], self.halo(axis)]
                .map(|elements| (elements / unit) as i64);
            let start = to.sum(
                Kind::Int,
                &[(origin[axis], span - 2 * halo)],
                if chain.wraps() { -halo } else { 0 },
            );
            origin[axis] = if chain.wraps() {
                start
            } else {
                to.apply(Arithmetic::Min, start, count as i64 - span)
            };
            let own = to.sum(
                Kind::Int,
                &[(origin[axis], 1), (rank[axis], (block / unit) as i64)],
                0,
            );
            for element in 0..block {
                let place = to.offset(own, (element / unit) as i64);
                let place = bordered(to, Border::Wrap, place, count);
                positions[axis].push(to.sum(
                    Kind::Int,
                    &[(place, unit as i64)],
                    (element % unit) as i64,
                ));
            }
            let [first, end] =
                [(halo, 0), (span - halo, count as i64 - span)].map(|(inner, at_edge)| {
                    let (at_edge, edge) = (
                        to.int(at_edge),
                        to.int(if inner == halo { 0 } else { count }),
                    );
                    let (is_at_edge, inner) = (
                        if chain.wraps() {
                            Value::FALSE
                        } else {
                            to.equal(origin[axis], at_edge)
                        },
                        to.offset(origin[axis], inner),
                    );
                    to.select(is_at_edge, edge, inner)
                });
            for holds in [to.less_or_equal(first, own), to.less(own, end)] {
                is_kept = to.and(is_kept, holds);
            }
        }
        Thread {
            rank,
            origin,
            positions,
            is_kept,
            top: to.sum(Kind::Int, &[(strip, self.strip as i64)], 0),
        }
    }
}
