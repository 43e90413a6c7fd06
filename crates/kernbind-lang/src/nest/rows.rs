//! The nest for a CPU. A work-item takes a band of rows, or a part of a long one, or a tile.

use super::division::{Division, TILE};
use super::inner::parallel_loops;
use super::pace::Pace;
use super::private::PrivateArrays;
use super::reduce::{Partials, Reductions, TableBudget};
use super::tables::{Tables, settle};
use super::walk::{Middle, Walk};
use super::{ITEM, Nest, Request};
use crate::generate::Geometry;
use crate::ir::Space;
use crate::ssa::{Dialect, Function, Op, Site, Value};

/// The bytes of a work-item's stack that hoisted tables may take, and those of reductions.
const TABLE_BYTES: usize = 64 << 10;
const TALLY_BYTES: usize = 288 << 10;
/// A loop down the rows reads no more than so many bytes of each, which then stay in cache for the next strip.
const WIDEST_BLOCK: usize = 8 << 10;
/// The work that pays for starting a work-item, in simple operations.
const ITEM_WORK: f64 = 1e5;
/// More work-items than cores even out their finishing times.
const ITEMS_PER_CORE: usize = 32;

/// If `element` `is_improved` already, any nest beats the plain entry.
pub(super) fn build(element: &Function, is_improved: bool, request: Request) -> Option<Nest> {
    let tables = Tables::of(element, Space::Private, TABLE_BYTES);
    build_with(element, &tables, is_improved, request)
}

fn build_with(
    element: &Function,
    tables: &Tables,
    is_improved: bool,
    mut request: Request,
) -> Option<Nest> {
    let target = request.target;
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
        TableBudget {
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
            } else if reductions.is_empty()
                && tables.are_within(&parallel_loops(element, target.lanes))
            {
                // A table is read in order, round by round. Vectors work its values out sooner than that.
                return build_with(element, &Tables::none(element), is_improved, request);
            }
            match inner.len() {
                0 => request.missed(super::subject(target), text),
                count => request.applied(
                    super::subject(target),
                    format!("{count} loop(s) do {} rounds at once", target.lanes),
                ),
            }
            (is_improved || !reductions.is_empty() || tables.count() > 0 || !inner.is_empty())
                .then_some(Pace::SCALAR)?
        }
    };
    let most = cores
        * if reductions.has_tallies() {
            2
        } else if general.is_general() {
            ITEMS_PER_CORE / 4
        } else {
            ITEMS_PER_CORE
        };
    let work =
        middle.survey.work * middle.interior.function.extent.iter().product::<usize>() as f64;
    let wanted = request
        .parts
        .unwrap_or(((work / ITEM_WORK) as usize).clamp(1, most));
    let is_scattered = middle.survey.is_turned || middle.survey.gathers;
    let mut division = Division::new(
        general,
        pace.rows,
        wanted,
        is_scattered && reductions.is_empty() && tables.count() == 0,
        if middle.survey.slides_down || middle.survey.slides_through {
            WIDEST_BLOCK / (middle.survey.widest * middle.channels).max(1)
        } else {
            usize::MAX
        },
    );
    // So many whole slices would not stay in cache, but a row of each does.
    division.goes_through = middle.survey.slides_through && !middle.survey.slides_down;
    let arrays = PrivateArrays::new(general, &mut to, pace.elements());
    let (item, zero) = (
        to.index(Op::Input(ITEM.into()), division.items()),
        to.int(0),
    );
    let partials = Partials::new(&reductions, &mut to, division.items());

    to.when(partials.is_first, &mut [], |to, _| {
        let fits = tables.fill(to, |_, _| Value::TRUE);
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

    request.remark_on(&middle.interior, tables, &reductions);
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
