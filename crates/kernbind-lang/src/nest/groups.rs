//! The nest for a GPU. A work-item takes a small block of the interior, whose elements share their loads, their loops
//! and whole words of memory. The frame around the interior is shared out one element at a time.

use super::blocks::Blocks;
use super::interior::{Axes, Interior};
use super::private::PrivateArrays;
use super::reduce::{Partials, Reductions, TableBudget};
use super::staging::{Budget, Rectangle, Staging, Worker};
use super::survey::Survey;
use super::tables::{Tables, settle};
use super::{Nest, Request};
use crate::analysis::Interval;
use crate::generate::Geometry;
use crate::ir::Space;
use crate::ssa::{Arithmetic, Combine, Copier, Dialect, Element, Function, Kind, Op, Site, Value};

/// Work-items in a group.
const GROUP: usize = 256;
/// Those that go in step.
const WARP: usize = 32;
/// The local memory that hoisted tables may take, and those of reductions.
const TABLE_BYTES: usize = 8 << 10;
const TALLY_BYTES: usize = 20 << 10;
/// What a work-item needs for a total of each kind, while the group combines them.
const TOTAL_BYTES: usize = 24;
/// So many groups keep a multiprocessor busy.
const GROUPS_PER_UNIT: usize = 8;
/// How many values one work-item combines between two barriers.
const FAN_IN: usize = 16;

struct Launch<'a> {
    general: &'a Function,
    interior: &'a Interior,
    blocks: Blocks,
    reductions: &'a Reductions,
    arrays: PrivateArrays,
    staging: &'a Option<Staging<'a>>,
    worker: Worker,
    /// The number of the work-item, and of all.
    item: Value,
    items: usize,
}

/// If `element` `is_improved` already, any nest beats the plain entry.
pub(super) fn build(element: &Function, is_improved: bool, mut request: Request) -> Option<Nest> {
    let (target, count) = (request.target, element.extent.iter().product::<usize>());
    let (group, busy) = (
        1 << GROUP.min(target.max_group).ilog2(),
        GROUPS_PER_UNIT * target.compute_units,
    );
    let (tables, general, interior) = hoist_and_split(element);
    let general = &general;
    let mut to = Function::new(general.buffers.clone(), [1; 3]);
    let room = TableBudget {
        space: Space::Local,
        bytes: TALLY_BYTES.min(
            target
                .local_memory
                .saturating_sub(2 * TABLE_BYTES + TOTAL_BYTES * group),
        ),
        bins: (count / busy).max(group),
    };
    let (reductions, survey) = (
        Reductions::of(general, &mut to, room),
        Survey::of(&interior.function),
    );
    let budget = Budget {
        group_size: group,
        most_elements: count / (busy * group / 2),
        bytes: target
            .local_memory
            .saturating_sub(local_bytes_taken(&to, &reductions, group)),
    };
    let staging = Staging::of(&interior.function, &survey, &mut to, budget);
    let (blocks, each) = match &staging {
        Some(Staging::Broadcast(own)) => (Blocks::single(own.unrolling), own.each),
        _ => (
            Blocks::choose(
                &interior.function,
                &survey,
                &reductions,
                budget.most_elements,
                group,
            ),
            1,
        ),
    };
    // A plain entry goes down the columns as well.
    let is_shaped =
        survey.is_turned || survey.gathers || survey.narrowest.is_some_and(|size| size < 4);
    let is_worthwhile = is_improved
        || !reductions.is_empty()
        || tables.count() > 0
        || staging.is_some()
        || blocks.size != [1, 1] && is_shaped
        || survey.carried.is_some()
        || survey.is_divergent && !survey.gathers;
    if reductions.has_results || !is_worthwhile {
        return None;
    }
    let mut groups = blocks.count(general.extent, group).div_ceil(group * each);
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
        arrays: PrivateArrays::new(general, &mut to, blocks.size[0] * blocks.size[1] * each),
        staging: &staging,
        worker: Worker {
            rank,
            group_size: group,
            group: own_group,
            groups,
        },
        item: to.sum(Kind::Int, &[(own_group, group as i64), (rank, 1)], 0),
        items: groups * group,
    };
    let (partials, zero) = (Partials::new(&reductions, &mut to, groups), to.int(0));
    let is_leader = to.equal(rank, zero);

    to.when(partials.is_first, &mut [], |to, _| {
        reductions.clear(to, rank, group);
        // The warps take turns, since the work-items of one could only wait for each other.
        let fits = tables.fill(to, |to, entry| {
            let worker = to.apply(Arithmetic::Multiply, entry, WARP);
            let worker = to.apply(Arithmetic::And, worker, group - 1);
            to.equal(worker, rank)
        });
        if tables.count() > 0 || reductions.has_tallies() {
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

    request.remark_on(&interior, &tables, &reductions);
    remark(&mut request, staging.as_ref(), &survey, blocks, each);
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

/// The local memory that `to` has so far, and that a group needs to add up its totals.
fn local_bytes_taken(to: &Function, reductions: &Reductions, group: usize) -> usize {
    let taken = to
        .buffers
        .iter()
        .filter(|buffer| buffer.space == Space::Local)
        .map(|buffer| buffer.bytes);
    let for_totals = if reductions.is_empty() {
        0
    } else {
        TOTAL_BYTES * group
    };
    taken.sum::<usize>() + for_totals
}

/// Says how the elements are shared out, where a work-item takes `each` blocks.
fn remark(
    request: &mut Request,
    staging: Option<&Staging>,
    survey: &Survey,
    blocks: Blocks,
    each: usize,
) {
    if let Some(staging) = staging {
        request.applied("staging", staging.describe());
    }
    if survey.is_turned && blocks.is_tiled() {
        request.applied(
            "tiling",
            "the reads do not follow the rows, so a group takes a tile",
        );
    }
    let [columns, rows] = [blocks.size[0] * each, blocks.size[1]];
    if columns * rows > 1 {
        request.applied(
            "thread coarsening",
            format!("each work-item takes {columns}×{rows} elements at a time"),
        );
    }
}

/// The tables of `element`, the function of any element, and the interior.
fn hoist_and_split(element: &Function) -> (Tables, Function, Interior) {
    let tables = Tables::of(element, Space::Local, TABLE_BYTES);
    let (mut general, mut interior) = (
        tables.element.clone(),
        Interior::of(&tables.fitting(), Axes::Plane),
    );
    if tables.count() > 0 {
        return (tables, general, interior);
    }
    // A loop that stops at the edges goes through the same rounds only in the interior.
    let tables = Tables::of(&interior.function, Space::Local, TABLE_BYTES);
    if tables.count() > 0 {
        interior.function = tables.fitting();
        general.buffers.clone_from(&interior.function.buffers);
    }
    (tables, general, interior)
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
            .or_insert_with(|| to.add_shared(Space::Local, kind.scalar(), group));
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

impl Launch<'_> {
    fn cover(&self, to: &mut Function, fits: Value, group: usize, totals: &mut [Value]) {
        let (extent, size, zero) = (self.general.extent, self.blocks.size, to.int(0));
        // The interior, in whole blocks.
        let bounds = [0, 1].map(|axis| {
            let end = to.int(extent[axis]);
            let [low, high] = self
                .interior
                .bounds(to, axis, [zero; 3], [zero, end], &|_, _, _| None);
            let (raised, high) = (
                to.offset(low, size[axis] as i64 - 1),
                to.select(fits, high, low),
            );
            let [low, high] =
                [raised, high].map(|bound| to.apply(Arithmetic::Divide, bound, size[axis]));
            [to.min(low, high), high]
        });
        let in_elements = [0, 1].map(|axis| {
            bounds[axis].map(|bound| to.sum(Kind::Int, &[(bound, size[axis] as i64)], 0))
        });
        let is_done = match self.staging {
            Some(Staging::Tiles(tiles)) => tiles.cover(to, self.worker, in_elements),
            Some(Staging::Broadcast(own)) => {
                own.cover(
                    to,
                    self.worker,
                    in_elements,
                    totals,
                    |to, elements, totals| self.copy_interior(to, elements, totals),
                );
                Value::TRUE
            }
            None => Value::FALSE,
        };
        let count = to.int(self.blocks.count(extent, group));
        let count = to.select(is_done, zero, count);
        to.each_of(self.item, self.items, count, totals, |to, block, totals| {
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
                self.copy_interior(to, &elements, totals);
            });
        });
        self.frame(to, in_elements, fits, totals);
    }

    /// Does the elements outside `bounds`: in each slice the rows above and below, and then the ends of the others.
    fn frame(
        &self,
        to: &mut Function,
        [[left, right], [top, bottom]]: Rectangle,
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
                let (copier, elements) = (Copier::new(self.general), [position.into()]);
                self.copy(to, copier, &elements, totals, &|_, site| {
                    settle(site.op, fits)
                });
            },
        );
    }

    fn copy_interior(&self, to: &mut Function, elements: &[Element], totals: &mut [Value]) {
        let broadcast = match self.staging {
            Some(Staging::Broadcast(own)) => Some(own),
            _ => None,
        };
        let copier = Copier::new(&self.interior.function)
            .unrolling(self.blocks.unrolling)
            .hinting(self.blocks.hint)
            .converging(broadcast.map_or(&[], |own| &own.loops));
        self.copy(to, copier, elements, totals, &|to, site| {
            broadcast?.rewrite(to, site, self.worker)
        });
    }

    fn copy(
        &self,
        to: &mut Function,
        copier: Copier,
        elements: &[Element],
        totals: &mut [Value],
        rewrite: &dyn Fn(&mut Function, &Site) -> Option<Value>,
    ) {
        let mut parts = self.reductions.identities(to);
        copier.copy(to, elements, &mut parts, &mut |to, mut site| {
            let (op, own) = (site.op, to.int(site.element));
            rewrite(to, &site)
                .or_else(|| self.arrays.rewrite(to, op, &site, own))
                .or_else(|| self.reductions.rewrite(to, op, &mut site, None))
        });
        self.reductions.fold(to, totals, &parts);
    }
}
