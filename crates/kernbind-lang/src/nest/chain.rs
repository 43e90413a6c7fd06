//! Launches that hand grids to one another, as steps that can be run a row apart.
//!
//! A step reads a grid at constant offsets from its element, with some border. So it is known how far each must
//! trail those that feed it, and how far beyond a tile each must go. With several rounds, the last results of one
//! are the first inputs of the next: temporal blocking.

use std::collections::{BTreeMap, BTreeSet};

use super::survey::Survey;
use crate::analysis::Interval;
use crate::generate::Linear;
use crate::kernel::Border;
use crate::ssa::{Arithmetic, Buffer, Copier, Function, Kind, Memory, Op, Value};

/// Stands for the number of the round.
pub(crate) const ROUND: &str = "kb_round";
/// A read from further away is not part of a stencil.
const LONGEST_REACH: i64 = 8;

/// The value of a grid between two launches. Its number is that of its buffer.
#[derive(Clone)]
pub(crate) struct Field {
    pub linear: Linear,
    /// Whether it must reach its buffer.
    pub is_output: bool,
    /// The input that it is to the next round.
    pub feeds: Option<usize>,
}

/// One launch, in terms of the chain's buffers. It loads fields by [`Op::Neighbour`], and stores them by channel.
pub(crate) struct Link {
    pub function: Function,
    /// For each field that it reads.
    pub borders: BTreeMap<usize, Border>,
}

/// Links that are done together, element by element.
pub(super) struct Step {
    /// As a link's, with each neighbour as three constant offsets.
    pub function: Function,
    /// For each field that it takes from an earlier step or from memory, the offsets that it reads.
    pub reads: BTreeMap<usize, BTreeSet<[i64; 3]>>,
    pub writes: BTreeSet<usize>,
    /// How far beyond a tile it must go along each axis, in the last round.
    pub halo: [i64; 3],
}

pub(crate) struct Chain {
    pub(super) buffers: Vec<Buffer>,
    pub(super) extent: [usize; 3],
    pub(super) fields: Vec<Field>,
    pub(super) steps: Vec<Step>,
    /// For each field, what lies beyond its edges.
    pub(super) borders: Vec<Border>,
    /// By how much the halo grows with each round.
    pub(super) growth: [i64; 3],
    /// Simple operations for one element in one round.
    pub(super) size: usize,
}

/// A link's number, and what keeps it out of a chain.
pub(crate) type Refusal = (usize, &'static str);

impl Step {
    /// How far it reads `field` along `axis`.
    pub fn reach(&self, field: usize, axis: usize) -> i64 {
        let offsets = self.reads.get(&field).into_iter().flatten();
        offsets.map(|offset| offset[axis].abs()).max().unwrap_or(0)
    }
}

impl Chain {
    pub fn new(buffers: Vec<Buffer>, fields: Vec<Field>, links: &[Link]) -> Result<Self, Refusal> {
        let (extent, mut borders) = (links[0].function.extent, vec![None; fields.len()]);
        let (mut steps, mut size) = (Vec::<Step>::new(), 0);
        // What the last step has made so far, by field and channel.
        let mut made = BTreeMap::<(usize, i128), Value>::new();
        for (number, link) in links.iter().enumerate() {
            let (function, reads) =
                with_offsets(link, &mut borders).map_err(|text| (number, text))?;
            let survey = Survey::of(&function);
            if survey.has_private_arrays {
                return Err((number, "this has a large private array"));
            }
            size += survey.work as usize;
            let is_apart = |step: &Step| {
                reads.iter().any(|(field, offsets)| {
                    step.writes.contains(field) && offsets.iter().any(|&offset| offset != [0; 3])
                })
            };
            if steps.last().is_none_or(is_apart) {
                made.clear();
                let (reads, writes) = Default::default();
                steps.push(Step {
                    function: Function::new(buffers.clone(), extent),
                    reads,
                    writes,
                    halo: [0; 3],
                });
            }
            let last = steps.len() - 1;
            let step = &mut steps[last];
            for (field, offsets) in reads
                .into_iter()
                .filter(|(field, _)| !step.writes.contains(field))
            {
                step.reads.entry(field).or_default().extend(offsets);
            }
            let position = step.function.position();
            Copier::new(&function).copy(
                &mut step.function,
                &[position.into()],
                &mut [],
                &mut |to, site| match function[site.old].op {
                    Op::Load(memory) if let Op::Neighbour(channel) = to[site.operands[0]].op => {
                        made.get(&(memory.buffer, channel as i128)).copied()
                    }
                    Op::Store(memory) => {
                        step.writes.insert(memory.buffer);
                        made.insert(
                            (memory.buffer, to.constant(site.operands[1])?),
                            site.operands[2],
                        );
                        None
                    }
                    _ => None,
                },
            );
        }
        let borders = borders
            .into_iter()
            .map(|border| border.unwrap_or(Border::Clamp))
            .collect();
        let mut chain = Self {
            buffers,
            extent,
            fields,
            steps,
            borders,
            growth: [0; 3],
            size,
        };
        chain.find_halos();
        Ok(chain)
    }

    fn find_halos(&mut self) {
        for number in (0..self.steps.len()).rev() {
            let writes = &self.steps[number].writes;
            let needs = |axis: usize| {
                writes
                    .iter()
                    .flat_map(|&field| {
                        self.readers(field)
                            .map(move |(_, reader)| reader.halo[axis] + reader.reach(field, axis))
                    })
                    .max()
            };
            self.steps[number].halo = [0, 1, 2].map(|axis| needs(axis).unwrap_or(0));
        }
        self.growth = [0, 1, 2].map(|axis| {
            let each = self.feedback().flat_map(|(writer, input)| {
                self.readers(input)
                    .map(move |(_, reader)| (reader.halo[axis] + reader.reach(input, axis), writer))
            });
            each.map(|(needed, writer)| needed - self.steps[writer].halo[axis])
                .fold(0, i64::max)
        });
    }

    pub(super) fn writer(&self, field: usize) -> Option<usize> {
        self.steps
            .iter()
            .position(|step| step.writes.contains(&field))
    }

    pub(super) fn readers(&self, field: usize) -> impl Iterator<Item = (usize, &Step)> {
        self.steps
            .iter()
            .enumerate()
            .filter(move |(_, step)| step.reads.contains_key(&field))
    }

    /// How far any step reads `field` along `axis`.
    pub(super) fn reach(&self, field: usize, axis: usize) -> i64 {
        self.readers(field)
            .map(|(_, step)| step.reach(field, axis))
            .fold(0, i64::max)
    }

    /// Whether `field` is ever read beyond its edges.
    pub(super) fn has_border(&self, field: usize) -> bool {
        (0..3).any(|axis| self.reach(field, axis) > 0)
    }

    /// Each step whose result is an input to the next round, and that input.
    pub(super) fn feedback(&self) -> impl Iterator<Item = (usize, usize)> {
        self.fields
            .iter()
            .enumerate()
            .filter_map(|(field, own)| Some((self.writer(field)?, own.feeds?)))
    }

    /// The field that stands for `input` after the first round.
    pub(super) fn feeder(&self, input: usize) -> Option<usize> {
        self.fields
            .iter()
            .position(|field| field.feeds == Some(input))
    }

    /// The axis that the steps slide along.
    pub(super) fn outer_axis(&self) -> usize {
        if self.extent[2] > 1 { 2 } else { 1 }
    }

    pub(super) fn wraps(&self) -> bool {
        self.borders.contains(&Border::Wrap)
    }

    /// How a line or a row beyond an edge is brought back onto the grid.
    pub(super) fn edge(&self) -> Border {
        match self.wraps() {
            true => Border::Wrap,
            false => Border::Clamp,
        }
    }

    /// How far beyond a tile the first of so many `rounds` reads along `axis`.
    pub(super) fn halo(&self, axis: usize, rounds: usize) -> i64 {
        let each = self.steps.iter().flat_map(|step| {
            step.reads
                .keys()
                .map(move |&field| step.halo[axis] + step.reach(field, axis))
        });
        each.max().unwrap_or(0) + (rounds as i64 - 1) * self.growth[axis]
    }

    /// Whether any step reads a neighbour of what a step has made.
    pub fn has_stencil(&self) -> bool {
        self.steps.len() > 1 || self.growth != [0; 3]
    }

    /// Where a channel of the element at `position` is in the buffer of `field`.
    pub(super) fn place(
        &self,
        to: &mut Function,
        field: usize,
        position: [Value; 3],
        channel: usize,
    ) -> (Memory, Value) {
        let linear = self.fields[field].linear;
        let memory = Memory {
            buffer: field,
            scalar: linear.scalar,
        };
        let terms = Vec::from_iter(position.into_iter().zip(linear.strides));
        (
            memory,
            to.sum(
                to.index_kind(memory),
                &terms,
                linear.offset + channel as i64,
            ),
        )
    }
}

/// The element that stands in for `index` along an axis of so many, where that is at most a few beyond the edge.
pub(super) fn bordered(to: &mut Function, border: Border, index: Value, count: usize) -> Value {
    let (zero, last, count) = (to.int(0), to.int(count - 1), count as i64);
    let (is_before, is_behind) = (to.less(index, zero), to.less(last, index));
    let [before, behind] = match border {
        Border::Wrap => [count, -count].map(|turn| to.offset(index, turn)),
        Border::Mirror => [-1, 2 * count - 1].map(|pivot| to.sum(Kind::Int, &[(index, -1)], pivot)),
        Border::Clamp | Border::Constant => [index; 2],
    };
    let moved = to.select(is_behind, behind, index);
    let moved = to.select(is_before, before, moved);
    let raised = to.max(moved, zero);
    to.min(raised, last)
}

/// The offsets and the channel of the neighbour whose index is `index`.
pub(super) fn neighbour(function: &Function, index: Value) -> Option<([i64; 3], usize)> {
    let (&Op::Neighbour(channel), offsets) = function.parts(index) else {
        return None;
    };
    Some((
        [0, 1, 2].map(|axis| function.constant(offsets[axis]).unwrap_or(0) as i64),
        channel,
    ))
}

type Reads = BTreeMap<usize, BTreeSet<[i64; 3]>>;

/// The function of `link` with its neighbours as offsets, and those. `borders` learns what lies beyond each field.
fn with_offsets(
    link: &Link,
    borders: &mut [Option<Border>],
) -> Result<(Function, Reads), &'static str> {
    let (function, mut reads, mut refusal) = (&link.function, Reads::new(), None);
    let (result, _) = Copier::new(function).rewritten(|_| Vec::new(), &mut |to, site| {
        let &Op::Load(memory) = &function[site.old].op else {
            return None;
        };
        let (op @ Op::Neighbour(_), coordinates) = function.parts(function[site.old].operands[0])
        else {
            return None;
        };
        let mut offsets = [0; 3];
        for axis in (0..3).filter(|&axis| function.extent[axis] > 1) {
            match Coordinate::of(function, coordinates[axis], axis)
                .and_then(|own| own.offset(function.extent[axis], link.borders[&memory.buffer]))
            {
                Some((0, _)) => {}
                Some((offset, border))
                    if *borders[memory.buffer].get_or_insert(border) == border =>
                {
                    offsets[axis] = offset
                }
                Some(_) => refusal = Some("a grid is read with several borders"),
                None => {
                    refusal = Some("this reads a grid at an offset that is not a small constant")
                }
            }
        }
        reads.entry(memory.buffer).or_default().insert(offsets);
        let offsets = offsets.map(|offset| to.int(offset));
        let index = to.add(op, &offsets, Kind::Int);
        Some(to.load(memory, index))
    });
    refusal.map_or(Ok((result, reads)), Err)
}

/// The position along one axis, or its negation, plus a constant, and perhaps brought back within `limits`.
#[derive(Clone, Copy)]
struct Coordinate {
    sign: i128,
    constant: i128,
    limits: Interval,
    /// Whether by whole turns, rather than by clamping.
    wraps: bool,
}

impl Coordinate {
    fn of(function: &Function, value: Value, axis: usize) -> Option<Self> {
        let (op, operands) = function.parts(value);
        let inner = |operand: Value| Self::of(function, operand, axis);
        let limit = operands.get(1).and_then(|&right| function.constant(right));
        let unlimited = Interval::new(-1 << 40, 1 << 40);
        match (op, limit) {
            (&Op::Position(own), _) if own == axis => Some(Self {
                sign: 1,
                constant: 0,
                limits: unlimited,
                wraps: false,
            }),
            (Op::Sum(factors, constant), _)
                if let [factor @ (1 | -1)] = factors[..]
                    && constant.abs() < 1 << 28 =>
            {
                let (own, factor, constant) = (
                    inner(operands[0])?,
                    i128::from(factor),
                    i128::from(*constant),
                );
                let limits = own
                    .limits
                    .times(Interval::of(factor))
                    .plus(Interval::of(constant));
                Some(Self {
                    sign: own.sign * factor,
                    constant: own.constant * factor + constant,
                    limits,
                    ..own
                })
            }
            (Op::Binary(operator @ (Arithmetic::Min | Arithmetic::Max)), Some(limit)) => {
                let own = inner(operands[0])
                    .filter(|own| !own.wraps && Interval::of(limit).is_within(own.limits))?;
                let side = if *operator == Arithmetic::Min {
                    Interval::new(own.limits.low, limit)
                } else {
                    Interval::new(limit, own.limits.high)
                };
                Some(Self {
                    limits: side,
                    ..own
                })
            }
            (
                Op::Binary(operator @ (Arithmetic::Remainder | Arithmetic::And)),
                Some(limit @ 1..),
            ) => {
                let is_mask = *operator == Arithmetic::And;
                let is_turned = if is_mask {
                    limit & (limit + 1) == 0
                } else {
                    function[operands[0]].range.low >= 0
                };
                let own = inner(operands[0])
                    .filter(|own| is_turned && own.limits.high - own.limits.low == 1 << 41)?;
                Some(Self {
                    limits: Interval::new(0, limit - i128::from(!is_mask)),
                    wraps: true,
                    ..own
                })
            }
            _ => None,
        }
    }

    /// Its offset on an axis of `count` elements, and the border that it then has, if the binding's is `border`.
    fn offset(self, count: usize, border: Border) -> Option<(i64, Border)> {
        let (count, whole) = (count as i128, Interval::new(0, count as i128 - 1));
        let offset = if self.wraps {
            (self.constant + count / 2).rem_euclid(count) - count / 2
        } else {
            self.constant
        };
        let reached = whole.plus(Interval::of(offset));
        let border = match border {
            _ if self.wraps => (self.limits == whole).then_some(Border::Wrap)?,
            _ if !reached.is_within(self.limits) => {
                (reached.meet(self.limits) == reached.meet(whole)).then_some(Border::Clamp)?
            }
            Border::Constant => Border::Clamp,
            _ => border,
        };
        (self.sign == 1 && offset.abs() <= i128::from(LONGEST_REACH).min(count / 4))
            .then_some((offset as i64, border))
    }
}
