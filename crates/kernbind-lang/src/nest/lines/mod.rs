//! A chain on a CPU, through line buffers. A work-item slides down a band of rows, or of slices, and each step
//! keeps only its last few in a ring that stays in cache. Bands overlap, so that none waits for another.

mod sweep;

use self::sweep::Sweep;
use super::chain::{Chain, ROUND, Step, bordered, neighbour};
use super::{ITEM, Nest};
use crate::generate::{Geometry, Target};
use crate::ir::Space;
use crate::kernel::Border;
use crate::ssa::{Arithmetic, Buffer, Copier, Dialect, Function, Kind, Memory, Op, Origin, Value};

/// The parameters: the rings of all work-items, and how many rounds to do.
pub(crate) const RINGS: &str = "kb_rings";
pub(crate) const ROUNDS: &str = "kb_rounds";

/// Smaller data stays in cache from one launch to the next anyway.
const SMALLEST_BYTES: usize = 4 << 20;
/// What one core's rings may take, so that they stay in its own cache.
const RING_BYTES: usize = 896 << 10;
/// Those of a volume hold slices, of which few would fit.
const VOLUME_RING_BYTES: usize = 1344 << 10;
const MOST_ROUNDS: usize = 12;
/// With more operations for each byte of an element, memory is not what the steps wait for.
const MOST_WORK_PER_BYTE: usize = 24;
/// A band is at least this many times as tall as what it computes a second time.
const BAND_TO_OVERLAP: usize = 4;
/// A short step takes several vectors at a time, up to so many simple operations.
const MOST_WORK_AT_ONCE: usize = 100;
const CACHE_LINE: usize = 64;

/// Where a row is for the steps: along the outer axis, where it may be beyond the edge, and within the block of rows.
const OUTER: &str = "kb_outer";
const MIDDLE: &str = "kb_middle";
const IS_KEPT: &str = "kb_is_kept";

/// The lines that one field keeps in each round. Each channel has rows of its own.
#[derive(Clone, Copy)]
struct Ring {
    /// In bytes, among a round's rings.
    start: usize,
    lines: usize,
}

pub(super) struct Lines<'a> {
    chain: &'a Chain,
    target: Target,
    /// By how many lines each step trails the front in the first round, and by how many more in each round after.
    lags: Vec<i64>,
    delay: i64,
    pub rounds: usize,
    /// A work-item's lines along the outer axis, and in a volume its rows.
    band: usize,
    block: usize,
}

impl<'a> Lines<'a> {
    /// The schedule for at most so many `rounds` at once, or why it would not pay.
    pub fn new(chain: &'a Chain, target: Target, rounds: usize) -> Result<Self, &'static str> {
        let (outer, mut lags) = (chain.outer_axis(), Vec::<i64>::new());
        for step in &chain.steps {
            let each = step
                .reads
                .keys()
                .filter_map(|&field| Some(lags[chain.writer(field)?] + step.reach(field, outer)));
            lags.push(each.max().unwrap_or(0));
        }
        let waits = chain.feedback().flat_map(|(writer, input)| {
            chain
                .readers(input)
                .map(move |(reader, step)| (writer, reader, step.reach(input, outer)))
        });
        let delay = waits
            .map(|(writer, reader, reach)| lags[writer] + reach - lags[reader])
            .fold(0, i64::max);
        let [width, height, _] = chain.extent;
        let bytes: usize = chain
            .fields
            .iter()
            .map(|field| field.linear.channels * field.linear.scalar.size())
            .sum();
        if bytes * chain.extent.iter().product::<usize>() < 2 * SMALLEST_BYTES {
            return Err("the data is small enough to stay in cache");
        } else if chain.size > MOST_WORK_PER_BYTE * bytes {
            return Err("the steps compute too much to be waiting for memory");
        } else if width < 8 * target.lanes {
            return Err("the rows are too short");
        }
        let mut lines = Self {
            chain,
            target,
            lags,
            delay,
            rounds: 1,
            band: 0,
            block: 1,
        };
        let fewest = if rounds > 1 { 2 } else { 1 };
        for rounds in (fewest..=rounds.min(MOST_ROUNDS)).rev() {
            let overlap = [1, 2].map(|axis| BAND_TO_OVERLAP * chain.halo(axis, rounds) as usize);
            lines.rounds = rounds;
            let blocks = if outer == 2 {
                height / overlap[0].max(2)
            } else {
                1
            };
            for blocks in 1..=blocks {
                lines.block = if outer == 2 {
                    height.div_ceil(blocks)
                } else {
                    1
                };
                // Where the overlap allows, more work-items than cores even out their finishing times.
                let most = chain.extent[outer] / overlap[outer - 1].max(1);
                let bands = (target.compute_units.div_ceil(blocks)
                    * (most * blocks / (8 * target.compute_units)).clamp(1, 4))
                .min(most);
                lines.band = chain.extent[outer].div_ceil(bands.max(1));
                if lines.bytes()
                    <= if outer == 2 {
                        VOLUME_RING_BYTES
                    } else {
                        RING_BYTES
                    }
                    && bands * blocks >= target.compute_units
                {
                    return Ok(lines);
                }
            }
        }
        Err("the rows are too long, or too few")
    }

    fn has_rounds(&self) -> bool {
        self.rounds > 1
    }

    /// The rows in one line of a ring.
    fn rows(&self) -> usize {
        if self.chain.outer_axis() == 2 {
            self.block + 2 * self.chain.halo(1, self.rounds) as usize
        } else {
            1
        }
    }

    /// The bytes of one row of a ring. With an odd number of cache lines, rows do not compete for the same sets.
    fn pitch(&self, field: usize) -> usize {
        ((self.chain.extent[0] * self.chain.fields[field].linear.scalar.size())
            .div_ceil(CACHE_LINE)
            | 1)
            * CACHE_LINE
    }

    /// The ring of each field that has one, and the bytes of all in one round.
    fn rings(&self) -> (Vec<Option<Ring>>, usize) {
        let (chain, outer, mut bytes) = (self.chain, self.chain.outer_axis(), 0);
        let rings = (0..chain.fields.len()).map(|field| {
            let lag = self.lags[chain.writer(field)?];
            let oldest = |read: usize, delay: i64| {
                chain.readers(read).map(move |(reader, step)| {
                    self.lags[reader] + delay + step.reach(read, outer) - lag
                })
            };
            let later = chain.fields[field]
                .feeds
                .filter(|_| self.has_rounds())
                .into_iter()
                .flat_map(|input| oldest(input, self.delay));
            let ring = Ring {
                start: bytes,
                lines: oldest(field, 0).chain(later).max()? as usize + 1,
            };
            bytes +=
                ring.lines * self.rows() * chain.fields[field].linear.channels * self.pitch(field);
            Some(ring)
        });
        (rings.collect(), bytes)
    }

    /// Those of one work-item. What comes before the first round has rings too.
    fn bytes(&self) -> usize {
        self.rings().1 * (self.rounds + usize::from(self.has_rounds()))
    }

    fn counts(&self) -> [usize; 2] {
        let (extent, outer) = (self.chain.extent, self.chain.outer_axis());
        [
            if outer == 2 {
                extent[1].div_ceil(self.block)
            } else {
                1
            },
            extent[outer].div_ceil(self.band),
        ]
    }

    pub fn scratch_bytes(&self) -> usize {
        (self.bytes() * self.counts().iter().product::<usize>()).max(1)
    }

    pub fn build(&self) -> Nest {
        let (chain, outer, items) = (
            self.chain,
            self.chain.outer_axis(),
            self.counts().iter().product(),
        );
        let mut buffers = chain.buffers.clone();
        // The rings are written as one buffer and read as another, since a step never reads what it writes.
        let rings = Buffer::declared(
            RINGS.to_owned(),
            Space::Global,
            kernbind_types::Scalar::U8,
            self.scratch_bytes(),
        );
        buffers.extend(vec![
            Buffer {
                origin: Origin::Parameter,
                ..rings
            };
            2
        ]);
        let mut to = Function::new(buffers, [1; 3]);
        let (item, zero) = (to.index(Op::Input(ITEM.into()), items), to.int(0));
        let rounds = if self.has_rounds() {
            to.index(Op::Input(ROUNDS.into()), self.rounds + 1)
        } else {
            to.int(1)
        };
        let [block, band] = to.split(item, self.counts()[0]);
        let tile = [
            (block, self.block, chain.extent[1]),
            (band, self.band, chain.extent[outer]),
        ]
        .map(|(number, size, count)| {
            let first = to.sum(Kind::Int, &[(number, size as i64)], 0);
            let end = to.offset(first, size as i64);
            [first, to.apply(Arithmetic::Min, end, count)]
        });
        let lead = chain.halo(outer, self.rounds) + self.delay;
        let trail = self.lags.iter().max().unwrap_or(&0)
            + (self.rounds as i64 - 1) * self.delay
            + chain.halo(outer, 1);
        let fronts = to.sum(
            Kind::Int,
            &[(tile[1][1], 1), (tile[1][0], -1)],
            lead + trail,
        );
        let inputs = Vec::from_iter(chain.feedback().filter(|_| self.has_rounds()));
        let functions = (inputs.iter().map(|&(_, input)| self.copy_in(&to, input)))
            .chain(chain.steps.iter().map(|step| self.lower(&to, step)));
        let functions = Vec::from_iter(functions);
        to.repeat(Value::TRUE, fronts, &mut [], |to, front, _| {
            let (front, before) = (
                to.sum(Kind::Int, &[(tile[1][0], 1), (front, 1)], -lead),
                to.offset(zero, -1),
            );
            let sweep = Sweep {
                lines: self,
                tile,
                front,
                rounds,
            };
            for (&(writer, _), function) in inputs.iter().zip(&functions) {
                sweep.step(to, function, writer, before);
            }
            to.repeat(Value::TRUE, rounds, &mut [], |to, round, _| {
                functions[inputs.len()..]
                    .iter()
                    .enumerate()
                    .for_each(|(step, function)| sweep.step(to, function, step, round));
            });
        });
        Nest {
            function: to,
            dialect: Dialect {
                lanes: self.target.lanes,
                is_word_wide: false,
            },
            geometry: Geometry::line(
                items,
                1,
                chain.extent.iter().product::<usize>().div_ceil(items),
            ),
            partial_bytes: 0,
        }
    }

    /// Where a channel of `field` is in its ring, at column `x` and the `offsets` from the row, `ago` rounds ago.
    fn in_ring(
        &self,
        to: &mut Function,
        [field, channel]: [usize; 2],
        x: Value,
        [middle, line]: [Value; 2],
        ago: i64,
    ) -> Option<(Memory, Value)> {
        let ((rings, bytes), linear) = (self.rings(), self.chain.fields[field].linear);
        let (ring, size, pitch) = (rings[field]?, linear.scalar.size(), self.pitch(field));
        let (item, round) = (
            to.index(Op::Input(ITEM.into()), self.counts().iter().product()),
            self.round(to),
        );
        let [own_row, own_line] =
            [MIDDLE, OUTER].map(|name| to.add(&Op::Input(name.into()), &[], Kind::Int));
        let row = to.binary(Arithmetic::Add, own_row, middle);
        let row = bordered(to, Border::Clamp, row, self.rows());
        let line = to.sum(Kind::Int, &[(own_line, 1), (line, 1)], 1 << 20);
        let line = to.apply(Arithmetic::RemainderUnsigned, line, ring.lines);
        let round = to.offset(round, i64::from(self.has_rounds()) - ago);
        let round = bordered(
            to,
            Border::Clamp,
            round,
            self.rounds + usize::from(self.has_rounds()),
        );
        let steps = [
            (item, self.bytes()),
            (round, bytes),
            (line, self.rows() * linear.channels * pitch),
            (row, linear.channels * pitch),
            (x, size),
        ];
        let memory = Memory {
            buffer: self.chain.buffers.len(),
            scalar: linear.scalar,
        };
        let terms = steps.map(|(value, step)| (value, (step / size) as i64));
        Some((
            memory,
            to.sum(
                to.index_kind(memory),
                &terms,
                ((ring.start + channel * pitch) / size) as i64,
            ),
        ))
    }

    fn round(&self, to: &mut Function) -> Value {
        to.add(&Op::Input(ROUND.into()), &[], Kind::Int)
    }

    /// The function that brings `input` from memory, as if a round before the first had made it.
    fn copy_in(&self, launch: &Function, input: usize) -> Function {
        let mut to = Function::new(launch.buffers.clone(), self.chain.extent);
        let (position, zero) = (to.position(), to.int(0));
        for channel in 0..self.chain.fields[input].linear.channels {
            let (memory, index) = self.chain.place(&mut to, input, position, channel);
            let (value, feeder) = (to.load(memory, index), self.chain.feeder(input));
            if let Some((ring, index)) = feeder.and_then(|field| {
                self.in_ring(&mut to, [field, channel], position[0], [zero; 2], 0)
            }) {
                to.store(Value::TRUE, ring, index, value);
            }
        }
        to
    }

    /// The function of `step`, with each field in its ring or its buffer.
    fn lower(&self, launch: &Function, step: &Step) -> Function {
        let (chain, outer) = (self.chain, self.chain.outer_axis());
        let mut to = Function::new(launch.buffers.clone(), chain.extent);
        let (position, zero) = (to.position(), to.int(0));
        Copier::new(&step.function).copy(&mut to, &[position.into()], &mut [], &mut |to, site| {
            match step.function[site.old].op {
                Op::Load(Memory { buffer: field, .. }) => {
                    let ((offsets, channel), border) =
                        (neighbour(to, site.operands[0])?, chain.borders[field]);
                    let moved = [0, 1, 2].map(|axis| to.offset(position[axis], offsets[axis]));
                    let at =
                        [0, 1, 2].map(|axis| bordered(to, border, moved[axis], chain.extent[axis]));
                    // A ring holds what lies beyond an edge that wraps.
                    let mut apart = |axis: usize| {
                        to.binary(
                            Arithmetic::Subtract,
                            if border == Border::Wrap {
                                moved[axis]
                            } else {
                                at[axis]
                            },
                            position[axis],
                        )
                    };
                    let apart = [if outer == 2 { apart(1) } else { zero }, apart(outer)];
                    let (source, ago) = chain
                        .feeder(field)
                        .filter(|_| self.has_rounds())
                        .map_or((field, 0), |feeder| (feeder, 1));
                    if let Some((ring, index)) =
                        self.in_ring(to, [source, channel], at[0], apart, ago)
                    {
                        return Some(to.read(
                            Memory {
                                buffer: ring.buffer + 1,
                                ..ring
                            },
                            index,
                        ));
                    }
                    let (memory, index) = chain.place(to, field, at, channel);
                    Some(to.load(memory, index))
                }
                Op::Store(Memory { buffer: field, .. }) => {
                    let (channel, value) =
                        (to.constant(site.operands[1])? as usize, site.operands[2]);
                    if let Some((ring, index)) =
                        self.in_ring(to, [field, channel], position[0], [zero; 2], 0)
                    {
                        to.store(Value::TRUE, ring, index, value);
                    }
                    if chain.fields[field].is_output {
                        let ((memory, index), is_kept) = (
                            chain.place(to, field, position, channel),
                            to.add(&Op::Input(IS_KEPT.into()), &[], Kind::Truth),
                        );
                        to.store(is_kept, memory, index, value);
                    }
                    Some(Value::FALSE)
                }
                _ => None,
            }
        });
        to
    }
}
