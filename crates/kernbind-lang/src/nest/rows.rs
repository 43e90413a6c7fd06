//! The nest for a CPU. A work-item takes a band of rows, or a part of a long one, or a tile.

use super::inner::parallel_loops;
use super::pace::Pace;
use super::private::PrivateArrays;
use super::reduce::{Partials, Reductions, Room};
use super::tables::{Tables, settle};
use super::walk::{Middle, Walk};
use super::{ITEM, Nest, Request};
use crate::analysis::Interval;
use crate::generate::Geometry;
use crate::ir::Space;
use crate::ssa::{Arithmetic, Dialect, Function, Kind, Op, Site, Value};

/// The bytes of a work-item's stack that hoisted tables may take, and those of reductions.
const TABLE_BYTES: usize = 64 << 10;
const TALLY_BYTES: usize = 288 << 10;
/// The work that pays for starting a work-item, in simple operations.
const ITEM_WORK: f64 = 1e5;
/// More work-items than cores even out their finishing times.
const ITEMS_PER_CORE: usize = 32;
/// Tiles of this side stay in cache, however their data is turned.
const TILE: usize = 128;
/// Runs of so many elements share no cache line, and are whole vectors.
const RUN: usize = 64;

pub(super) fn build(element: &Function, mut request: Request) -> Option<Nest> {
    let (target, tables) = (
        request.target,
        Tables::of(element, Space::Private, TABLE_BYTES),
    );
    let (general, middle, cores) = (
        &tables.element,
        Middle::of(&tables.fitting()),
        target.compute_units,
    );
    let (mut to, count) = (
        Function::new(general.buffers.clone(), [1; 3]),
        general.extent.iter().product::<usize>(),
    );
    let reductions = Reductions::of(
        general,
        &mut to,
        Room {
            space: Space::Private,
            bytes: TALLY_BYTES,
            bins: count / cores,
        },
    );
    let mut inner = Vec::new();
    let pace = match Pace::choose(
        &middle.interior.function,
        &middle.survey,
        &reductions,
        target.lanes,
    ) {
        Ok(pace) => {
            request.applied(
                super::subject(target),
                format!("{} numbers are worked on at once", pace.elements()),
            );
            pace
        }
        Err(text) => {
            if reductions.is_empty() && tables.count() == 0 {
                inner = parallel_loops(general, target.lanes);
            }
            match inner.len() {
                0 => request.missed(super::subject(target), text),
                count => request.applied(
                    super::subject(target),
                    format!("{count} loop(s) do {} rounds at once", target.lanes),
                ),
            }
            (!reductions.is_empty() || tables.count() > 0 || !inner.is_empty())
                .then_some(Pace::SCALAR)?
        }
    };
    let most = cores
        * if reductions.has_tallies() {
            2
        } else {
            ITEMS_PER_CORE
        };
    let work =
        middle.survey.work * middle.interior.function.extent.iter().product::<usize>() as f64;
    let wanted = request
        .parts
        .unwrap_or(((work / ITEM_WORK) as usize).clamp(1, most));
    let is_scattered = middle.survey.is_turned;
    let division = Division::new(
        general.extent,
        pace.rows,
        wanted,
        is_scattered && reductions.is_empty() && tables.count() == 0,
    );
    let arrays = PrivateArrays::new(general, &mut to, pace.elements());
    let (item, zero) = (
        to.index(Op::Input(ITEM.into()), division.items()),
        to.int(0),
    );
    let partials = Partials::new(&reductions, &mut to, division.items());

    to.when(partials.is_first, &mut [], |to, _| {
        let fits = tables.fill(to, Value::TRUE);
        let support = |to: &mut Function, op: &Op, site: &mut Site, lane: Option<Value>| {
            let own = to.offset(lane.unwrap_or(zero), (site.element * pace.lanes) as i64);
            settle(op, fits)
                .or_else(|| arrays.rewrite(to, op, site, own))
                .or_else(|| reductions.rewrite(to, op, site, lane))
        };
        let walk = Walk {
            general,
            middle: &middle,
            pace,
            reductions: &reductions,
            fits,
            support: &support,
            inner: (&inner, target.lanes),
        };
        reductions.clear(to, zero, 1);
        let mut totals = reductions.start(to).repeat(2);
        division.each_strip(to, item, &mut totals, |to, place, columns, totals| {
            walk.rows(to, place, columns, totals)
        });
        let totals = across_lanes(to, &reductions, &totals);
        partials.commit(to, Value::TRUE, item, &totals);
        reductions.flush(to, zero, 1);
    });
    let (is_second, is_leader) = (to.not(partials.is_first), to.equal(item, zero));
    let concludes = to.and(is_second, is_leader);
    to.when(concludes, &mut [], |to, _| {
        let totals = partials.gather(to, zero, 1);
        let sums = Vec::from_iter(
            reductions
                .finish(to, &totals)
                .into_iter()
                .map(|total| total.1),
        );
        partials.conclude(to, Value::TRUE, &sums);
    });

    request.remark_on(&tables, &reductions);
    if division.is_tiled {
        request.applied(
            "tiling",
            format!("the reads do not follow the rows, so the work goes in tiles of {TILE}×{TILE}"),
        );
    }
    Some(Nest {
        function: to,
        dialect: Dialect {
            lanes: if inner.is_empty() {
                pace.lanes
            } else {
                target.lanes
            },
            is_word_wide: false,
        },
        geometry: Geometry::line(division.items(), 1, count.div_ceil(division.items())),
        partial_bytes: partials.bytes,
    })
}

/// One value for each total, of those of the lanes and those of the rows' ends.
fn across_lanes(to: &mut Function, reductions: &Reductions, totals: &[Value]) -> Vec<Value> {
    let (in_lanes, alone) = totals.split_at(totals.len() / 2);
    let both = reductions
        .finish(to, in_lanes)
        .into_iter()
        .zip(reductions.finish(to, alone));
    Vec::from_iter(both.map(|((combine, lanes), (_, alone))| {
        let lanes = to.add(&Op::Across(combine), &[lanes], to[lanes].kind);
        to.combine(combine, lanes, alone)
    }))
}

/// How the elements are shared among work-items: each has so many columns of so many strips.
struct Division {
    extent: [usize; 3],
    /// The rows in a strip. The last of a slice may overlap the one before.
    rows: usize,
    columns: usize,
    strips: usize,
    is_tiled: bool,
}

impl Division {
    fn new(
        extent @ [width, height, depth]: [usize; 3],
        rows: usize,
        wanted: usize,
        is_tiled: bool,
    ) -> Self {
        let (is_tiled, all) = (
            is_tiled && width.min(height) >= 4 * TILE,
            height.div_ceil(rows) * depth,
        );
        let (columns, strips) = match is_tiled {
            true => (TILE, TILE / rows),
            false => (
                width.div_ceil(wanted.div_ceil(all)).next_multiple_of(RUN),
                all.div_ceil(wanted),
            ),
        };
        Self {
            extent,
            rows,
            columns: columns.min(width),
            strips,
            is_tiled,
        }
    }

    /// The work-items along a row, and the strips in a slice.
    fn counts(&self) -> [usize; 2] {
        [
            self.extent[0].div_ceil(self.columns),
            self.extent[1].div_ceil(self.rows),
        ]
    }

    fn items(&self) -> usize {
        self.counts()[0] * (self.counts()[1] * self.extent[2]).div_ceil(self.strips)
    }

    /// Runs `body` on the first `[y, z]` and the columns of each strip of `item`.
    fn each_strip(
        &self,
        to: &mut Function,
        item: Value,
        state: &mut [Value],
        body: impl FnOnce(&mut Function, [Value; 2], [Value; 2], &mut [Value]),
    ) {
        let ([width, height, depth], [across, down]) = (self.extent, self.counts());
        let [column, band] = to.split(item, across);
        let first = to.apply(Arithmetic::Multiply, column, self.columns);
        let (end, left) = (
            to.offset(first, self.columns as i64),
            to.sum(
                Kind::Int,
                &[(band, -(self.strips as i64))],
                (down * depth) as i64,
            ),
        );
        let (end, strips) = (
            to.apply(Arithmetic::Min, end, width),
            to.apply(Arithmetic::Min, left, self.strips),
        );
        to.repeat(Value::TRUE, strips, state, |to, round, state| {
            let strip = to.sum(Kind::Int, &[(band, self.strips as i64), (round, 1)], 0);
            let strip = to.pin(strip, Interval::new(0, (down * depth) as i128 - 1));
            let [strip, z] = to.split(strip, down);
            let y = to.apply(Arithmetic::Multiply, strip, self.rows);
            let y = to.apply(Arithmetic::Min, y, height - self.rows);
            body(to, [y, z], [first, end], state);
        });
    }
}
