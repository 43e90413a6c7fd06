//! The nest for a GPU. A work-item takes a small block of the interior, whose elements share their loads, their loops
//! and whole words of memory. The frame around the interior is shared out one element at a time.

use super::interior::{Axes, Interior};
use super::private::PrivateArrays;
use super::reduce::{Partials, Reductions, Room};
use super::survey::Survey;
use super::tables::{Tables, settle};
use super::{Nest, Request};
use crate::analysis::Interval;
use crate::generate::Geometry;
use crate::ir::Space;
use crate::ssa::{
    Arithmetic, Buffer, Combine, Copier, Dialect, Element, Function, Kind, Op, Origin, Value,
};

/// Work-items in a group.
const GROUP: usize = 256;
/// The local memory that hoisted tables may take, and those of reductions.
const TABLE_BYTES: usize = 8 << 10;
const TALLY_BYTES: usize = 20 << 10;
/// So many groups keep a multiprocessor busy.
const GROUPS_PER_UNIT: usize = 8;
/// How many values one work-item combines between two barriers.
const FAN_IN: usize = 16;
/// Turned data is crossed by groups that are so many work-items wide.
const TURNED_WIDTH: usize = 8;
/// Likewise where it gathers.
const GATHERING_WIDTH: usize = 32;

/// How the interior is divided.
#[derive(Clone, Copy)]
struct Blocks {
    /// The elements of one work-item, along x and y.
    size: [usize; 2],
    /// The work-items of a group that lie side by side, if they do not simply follow one another.
    tile_width: Option<usize>,
    /// The rounds of a loop that are done at a time.
    unrolling: usize,
}

struct Launch<'a> {
    general: &'a Function,
    interior: &'a Interior,
    blocks: Blocks,
    reductions: &'a Reductions,
    arrays: PrivateArrays,
    /// The number of the work-item, and of all.
    item: Value,
    items: usize,
}

pub(super) fn build(element: &Function, mut request: Request) -> Option<Nest> {
    let (target, count) = (request.target, element.extent.iter().product::<usize>());
    let (group, busy) = (
        1 << GROUP.min(target.max_group).ilog2(),
        GROUPS_PER_UNIT * target.compute_units,
    );
    let tables = Tables::of(element, Space::Local, TABLE_BYTES);
    let general = &tables.element;
    let interior = Interior::of(&tables.fitting(), Axes::Plane);
    let mut to = Function::new(general.buffers.clone(), [1; 3]);
    let room = Room {
        space: Space::Local,
        bytes: TALLY_BYTES,
        bins: (count / busy).max(group),
    };
    let (reductions, survey) = (
        Reductions::of(general, &mut to, room),
        Survey::of(&interior.function),
    );
    let blocks = Blocks::choose(
        &interior.function,
        &survey,
        &reductions,
        count / (busy * group / 2),
        group,
    );
    let is_worthwhile = !reductions.is_empty()
        || tables.count() > 0
        || blocks.size != [1, 1]
        || survey.carried.is_some()
        || survey.is_divergent && !survey.gathers;
    if reductions.has_results || !is_worthwhile {
        return None;
    }
    let mut groups = blocks.count(general.extent, group).div_ceil(group);
    if !reductions.is_empty() || tables.count() > 0 {
        groups = groups.min(if reductions.is_empty() {
            4 * busy
        } else {
            busy
        });
    }
    let (rank, own_group) = (
        to.index(Op::Input("get_local_id(0)".into()), group),
        to.index(Op::Input("get_group_id(0)".into()), groups),
    );
    let launch = Launch {
        general,
        interior: &interior,
        blocks,
        reductions: &reductions,
        arrays: PrivateArrays::new(general, &mut to, blocks.size[0] * blocks.size[1]),
        item: to.sum(Kind::Int, &[(own_group, group as i64), (rank, 1)], 0),
        items: groups * group,
    };
    let (partials, zero) = (Partials::new(&reductions, &mut to, groups), to.int(0));
    let is_leader = to.equal(rank, zero);

    to.when(partials.is_first, &mut [], |to, _| {
        reductions.clear(to, rank, group);
        let mut fits = tables.fill(to, is_leader);
        if tables.count() > 0 {
            fits = broadcast(to, is_leader, fits);
        } else if reductions.has_tallies() {
            to.barrier();
        }
        let mut totals = reductions.start(to);
        launch.cover(to, fits, group, &mut totals);
        let totals = reductions.finish(to, &totals);
        let totals = across_group(to, rank, group, totals);
        partials.commit(to, is_leader, own_group, &totals);
        if reductions.has_tallies() {
            to.barrier();
            reductions.flush(to, rank, group);
        }
    });
    let (is_second, is_first_group) = (to.not(partials.is_first), to.equal(own_group, zero));
    let concludes = to.and(is_second, is_first_group);
    to.when(concludes, &mut [], |to, _| {
        let totals = partials.gather(to, rank, group);
        let totals = reductions.finish(to, &totals);
        let totals = across_group(to, rank, group, totals);
        partials.conclude(to, is_leader, &totals);
    });

    request.remark_on(&tables, &reductions);
    request.applied(
        "thread coarsening",
        format!(
            "each work-item takes {}×{} elements at a time",
            blocks.size[0], blocks.size[1]
        ),
    );
    Some(Nest {
        function: to,
        dialect: Dialect {
            lanes: 1,
            is_word_wide: true,
        },
        geometry: Geometry::line(launch.items, group, count.div_ceil(launch.items)),
        partial_bytes: partials.bytes,
    })
}

fn add_local(to: &mut Function, kind: Kind, length: usize) -> crate::ssa::Memory {
    let buffer = Buffer::declared(
        format!("kb_shared_{}", to.buffers.len()),
        Space::Local,
        kind.scalar(),
        length,
    );
    to.add_buffer(Buffer {
        origin: Origin::Shared,
        ..buffer
    })
}

/// The leader's `truth`, for all its group.
fn broadcast(to: &mut Function, is_leader: Value, truth: Value) -> Value {
    let (cell, zero, number) = (
        add_local(to, Kind::Int, 1),
        to.int(0),
        to.convert(truth, Kind::Int, false),
    );
    to.store(is_leader, cell, zero, number);
    to.barrier();
    let number = to.read(cell, zero);
    to.convert(number, Kind::Truth, false)
}

/// Each of `values`, combined over the group in a tree. Only its first work-item gets the result.
fn across_group(
    to: &mut Function,
    rank: Value,
    group: usize,
    mut values: Vec<(Combine, Value)>,
) -> Vec<Value> {
    let mut cells = std::collections::HashMap::new();
    for (combine, value) in &mut values {
        let kind = to[*value].kind;
        let cell = *cells
            .entry(kind)
            .or_insert_with(|| add_local(to, kind, group));
        to.store(Value::TRUE, cell, rank, *value);
        to.barrier();
        let mut length = group;
        while length > 1 {
            let share = length.min(FAN_IN);
            length /= share;
            let takes = to.is_within(rank, length);
            to.when(takes, &mut [], |to, _| {
                let own = to.pin(rank, Interval::new(0, length as i128 - 1));
                let mut parts = Vec::from_iter((0..share).map(|part| {
                    let index = to.offset(own, (part * length) as i64);
                    to.read(cell, index)
                }));
                while parts.len() > 1 {
                    parts = parts
                        .chunks(2)
                        .map(|pair| to.combine(*combine, pair[0], pair[1]))
                        .collect();
                }
                to.store(Value::TRUE, cell, own, parts[0]);
            });
            to.barrier();
        }
        *value = to.read(cell, rank);
    }
    values.into_iter().map(|(_, value)| value).collect()
}

impl Blocks {
    /// `most` is how many elements a work-item may have, for the device to stay busy.
    fn choose(
        interior: &Function,
        survey: &Survey,
        reductions: &Reductions,
        most: usize,
        group: usize,
    ) -> Self {
        let ([width, height, _], step) = (interior.extent, survey.widest.max(1));
        let most = most.min(1600 / survey.size.max(1)).clamp(1, 16);
        // Words can only be used where every row starts with one.
        let word = |columns: usize| width >= 8 * columns && (height == 1 || width % columns == 0);
        let across = |wanted: usize| {
            (0..=wanted.min(most).ilog2())
                .map(|power| 1 << power)
                .rfind(|&columns| columns == 1 || word(columns))
                .unwrap_or(1)
        };
        let down = |wanted: usize| wanted.min(most).min(height / 4).max(1);
        let size = match survey.narrowest {
            _ if survey.is_divergent || survey.has_private_arrays => [1, 1],
            _ if survey.is_turned && height > 1 => {
                [across(4), down(4).min(if width % 4 == 0 { 4 } else { 8 })]
            }
            _ if survey.carried.is_some() => [1, down(8 / survey.carried.unwrap_or(1).clamp(1, 2))],
            Some(1 | 2) => {
                let columns = across(if step % 3 == 0 { 4 } else { (8 / step).max(2) });
                [columns, down((most / columns).min(4))]
            }
            _ if !reductions.is_empty() => {
                let columns = across(if height == 1 { 8 } else { 4 });
                [columns, down((most / columns).min(4))]
            }
            _ if survey.gathers => [1, down(4)],
            _ => [1, 1],
        };
        // Neighbours in both directions read the same lines, and leave a loop at about the same time.
        let tile_width = match () {
            () if survey.is_turned || survey.is_divergent => Some(TURNED_WIDTH),
            () => survey.gathers.then_some(GATHERING_WIDTH),
        };
        let tile_width = tile_width.filter(|&tile| tile < group && height * tile >= 4 * group);
        let unrolling = match survey.carried {
            Some(_) if survey.size < 60 && height == 1 => 8,
            Some(_) if survey.size < 60 && survey.slides_down => 4,
            _ => 1,
        };
        Self {
            size,
            tile_width,
            unrolling,
        }
    }

    /// How many there are along x and y, in whole tiles.
    fn grid(&self, extent: [usize; 3], group: usize) -> [usize; 2] {
        let tile = self
            .tile_width
            .map_or([1, 1], |width| [width, group / width]);
        [0, 1].map(|axis| {
            extent[axis]
                .div_ceil(self.size[axis])
                .next_multiple_of(tile[axis])
        })
    }

    fn count(&self, extent: [usize; 3], group: usize) -> usize {
        self.grid(extent, group).iter().product::<usize>() * extent[2]
    }

    /// Where number `block` is among them, and its z.
    fn locate(
        &self,
        to: &mut Function,
        block: Value,
        extent: [usize; 3],
        group: usize,
    ) -> [Value; 3] {
        let ([across, down], [width, height]) = (
            self.grid(extent, group),
            self.tile_width
                .map_or([1, 1], |width| [width, group / width]),
        );
        let [within, tile] = to.split(block, width * height);
        let ([column, row], [tile_column, rest]) =
            (to.split(within, width), to.split(tile, across / width));
        let [tile_row, z] = to.split(rest, down / height);
        let [x, y] = [(tile_column, width, column), (tile_row, height, row)]
            .map(|(tile, side, within)| to.sum(Kind::Int, &[(tile, side as i64), (within, 1)], 0));
        [x, y, z]
    }
}

impl Launch<'_> {
    fn cover(&self, to: &mut Function, fits: Value, group: usize, totals: &mut [Value]) {
        let (extent, size, zero) = (self.general.extent, self.blocks.size, to.int(0));
        // The interior, in whole blocks.
        let bounds = [0, 1].map(|axis| {
            let end = to.int(extent[axis]);
            let [low, high] = self.interior.bounds(to, axis, [zero; 3], [zero, end]);
            let (raised, high) = (
                to.offset(low, size[axis] as i64 - 1),
                to.select(fits, high, low),
            );
            let [low, high] =
                [raised, high].map(|bound| to.apply(Arithmetic::Divide, bound, size[axis]));
            [to.min(low, high), high]
        });
        to.each(
            self.item,
            self.items,
            self.blocks.count(extent, group),
            totals,
            |to, block, totals| {
                let (place, mut is_inside) =
                    (self.blocks.locate(to, block, extent, group), Value::TRUE);
                for (own, [low, high]) in place.into_iter().zip(bounds) {
                    for holds in [to.less_or_equal(low, own), to.less(own, high)] {
                        is_inside = to.and(is_inside, holds);
                    }
                }
                to.when(is_inside, totals, |to, totals| {
                    let [column, row] = [0, 1].map(|axis| {
                        to.pin(
                            place[axis],
                            Interval::new(
                                to[bounds[axis][0]].range.low,
                                to[bounds[axis][1]].range.high - 1,
                            ),
                        )
                    });
                    let element = |number: usize| {
                        let x = to.sum(
                            Kind::Int,
                            &[(column, size[0] as i64)],
                            (number % size[0]) as i64,
                        );
                        Element::from([
                            x,
                            to.sum(
                                Kind::Int,
                                &[(row, size[1] as i64)],
                                (number / size[0]) as i64,
                            ),
                            place[2],
                        ])
                    };
                    let elements = Vec::from_iter((0..size[0] * size[1]).map(element));
                    self.copy(to, &self.interior.function, &elements, Value::TRUE, totals);
                });
            },
        );
        let bounds = [0, 1].map(|axis| {
            bounds[axis].map(|bound| to.sum(Kind::Int, &[(bound, size[axis] as i64)], 0))
        });
        self.frame(to, bounds, fits, totals);
    }

    /// Does the elements outside `bounds`: in each slice the rows above and below, and then the ends of the others.
    fn frame(
        &self,
        to: &mut Function,
        [[left, right], [top, bottom]]: [[Value; 2]; 2],
        fits: Value,
        totals: &mut [Value],
    ) {
        let [width, height, depth] = self.general.extent;
        let [columns, rows] = [(left, right), (top, bottom)]
            .map(|(low, high)| to.sum(Kind::Int, &[(high, 1), (low, -1)], 0));
        let (ends, in_rows) = (
            to.sum(Kind::Int, &[(columns, -1)], width as i64),
            to.sum(
                Kind::Int,
                &[(rows, -(width as i64))],
                (width * height) as i64,
            ),
        );
        let in_ends = to.binary(Arithmetic::Multiply, rows, ends);
        let in_slice = to.binary(Arithmetic::Add, in_rows, in_ends);
        let count = to.apply(Arithmetic::Multiply, in_slice, depth);
        let divide = |to: &mut Function, number: Value, divisor: Value| {
            let divisor = to.apply(Arithmetic::Max, divisor, 1);
            [Arithmetic::RemainderUnsigned, Arithmetic::DivideUnsigned]
                .map(|operator| to.binary(operator, number, divisor))
        };
        to.each_of(
            self.item,
            self.items,
            count,
            totals,
            |to, number, totals| {
                let [number, z] = if depth > 1 {
                    divide(to, number, in_slice)
                } else {
                    [number, to.int(0)]
                };
                let (is_in_rows, among_ends, width_value) = (
                    to.less(number, in_rows),
                    to.binary(Arithmetic::Subtract, number, in_rows),
                    to.int(width),
                );
                let ([x, row], [end, y]) = (
                    divide(to, number, width_value),
                    divide(to, among_ends, ends),
                );
                let [row, end] =
                    [(row, top, rows), (end, left, columns)].map(|(own, low, skipped)| {
                        let (is_before, behind) =
                            (to.less(own, low), to.binary(Arithmetic::Add, own, skipped));
                        to.select(is_before, own, behind)
                    });
                let y = to.binary(Arithmetic::Add, y, top);
                let position = [
                    to.select(is_in_rows, x, end),
                    to.select(is_in_rows, row, y),
                    z,
                ];
                let position = [0, 1, 2].map(|axis| {
                    to.pin(
                        position[axis],
                        Interval::new(0, self.general.extent[axis] as i128 - 1),
                    )
                });
                self.copy(to, self.general, &[position.into()], fits, totals);
            },
        );
    }

    fn copy(
        &self,
        to: &mut Function,
        source: &Function,
        elements: &[Element],
        fits: Value,
        totals: &mut [Value],
    ) {
        let mut parts = self.reductions.identities(to);
        let unrolling = if std::ptr::eq(source, &self.interior.function) {
            self.blocks.unrolling
        } else {
            1
        };
        Copier::new(source).unrolling(unrolling).copy(
            to,
            elements,
            &mut parts,
            &mut |to, mut site| {
                let (op, own) = (site.op, to.int(site.element));
                settle(op, fits)
                    .or_else(|| self.arrays.rewrite(to, op, &site, own))
                    .or_else(|| self.reductions.rewrite(to, op, &mut site, None))
            },
        );
        self.reductions.fold(to, totals, &parts);
    }
}
