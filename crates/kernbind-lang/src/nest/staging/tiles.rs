//! Stages a tile with its halo, for loops that slide along the rows as far as a parm says.
//!
//! A work-item takes an odd number of elements in a row. Its window then slides through registers, and no two
//! work-items meet in a bank. The results go through local memory too, so that they are stored side by side.

use kernbind_types::Scalar;

use super::output::{Output, Results};
use super::window::{Footprint, Window};
use super::{Budget, MOST_SIZE, Rectangle, Worker, clamped, spans};
use crate::analysis::Interval;
use crate::ir::Space;
use crate::nest::commoning::common;
use crate::nest::survey::Survey;
use crate::ssa::{Arithmetic, Copier, Element, Function, Kind, Memory, Op, Value};

/// A work-item's elements and a group's work-items, along x and y. The first that leaves room for a halo is taken.
const SHAPES: [Shape; 4] = [
    Shape {
        block: [7, 2],
        threads: [32, 8],
    },
    Shape {
        block: [5, 1],
        threads: [32, 8],
    },
    Shape {
        block: [3, 1],
        threads: [32, 8],
    },
    Shape {
        block: [3, 1],
        threads: [16, 16],
    },
];
/// The most numbers of one window that a work-item has at a time.
const MOST_NUMBERS: usize = 20;
/// With more local memory, too few groups would fit on a multiprocessor.
const MOST_BYTES: usize = 39 << 10;
/// The halo to leave room for, in elements: along x alone, and along both axes.
const LINE_HALO: usize = 128;
const SQUARE_HALO: usize = 24;
/// The rows of a halo are fetched so many at a time.
const ROWS_AT_ONCE: usize = 8;
/// The rounds of a loop that are done at a time.
const UNROLLING: usize = 8;
/// No halo fits a longer loop. Refusing those first keeps the sums of rounds from overflowing.
const MOST_ROUNDS: usize = 1 << 12;

#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub block: [usize; 2],
    pub threads: [usize; 2],
}

/// A part of the local memory.
#[derive(Clone, Copy)]
struct Area {
    start: usize,
    pitch: usize,
    rows: usize,
}

pub(in crate::nest) struct Tiles<'a> {
    element: &'a Function,
    shape: Shape,
    windows: Vec<(Window, Area)>,
    outputs: Vec<Output<'a>>,
    cells: Memory,
}

impl Shape {
    fn side(self, axis: usize) -> usize {
        self.block[axis] * self.threads[axis]
    }

    /// The area for `window` from `start`, if so many `cells` leave enough of a halo.
    fn area(self, window: &Window, start: usize, cells: usize) -> Option<Area> {
        let numbers = window.strides[0] as usize;
        // Where a warp has two rows, the second must start in the other half of the banks.
        let pitch_for =
            |halo: usize| ((self.side(0) + halo) * numbers + 16).next_multiple_of(32) - 16;
        let least = self.side(1) + (window.fixed_rows() as usize).next_multiple_of(ROWS_AT_ONCE);
        let (pitch, rows) = match window.slides(1) {
            true => {
                let pitch = pitch_for(SQUARE_HALO);
                (
                    pitch,
                    (cells / pitch / ROWS_AT_ONCE * ROWS_AT_ONCE).min(least + SQUARE_HALO),
                )
            }
            false => {
                let halos = [1, 2, 4].map(|part| pitch_for(LINE_HALO / part));
                (
                    halos.into_iter().find(|pitch| pitch * least <= cells)?,
                    least,
                )
            }
        };
        let suits = numbers * self.block[0] * self.block[1] <= MOST_NUMBERS
            && (!window.slides(1) || rows >= least + 2 * ROWS_AT_ONCE);
        suits.then_some(Area { start, pitch, rows })
    }
}

impl<'a> Tiles<'a> {
    /// Those for `element`, unless they would not pay.
    pub fn of(
        element: &'a Function,
        survey: &Survey,
        to: &mut Function,
        budget: Budget,
    ) -> Option<Self> {
        // Tiles overlap, so an element may be done twice.
        if !survey.is_idempotent
            || survey.is_divergent
            || survey.has_private_arrays
            || budget.most_elements < 8
        {
            return None;
        }
        let (mut windows, cells) = (
            Window::all(element),
            (budget.bytes.min(MOST_BYTES) / size_of::<f32>()).checked_sub(4)?,
        );
        // A line of whole words comes as quickly from the cache.
        windows
            .retain(|window| window.slides(0) && (window.slides(1) || window.element_bytes() < 16));
        let share = cells.checked_div(windows.len())? / 4 * 4;
        let (shape, areas) = SHAPES.into_iter().find_map(|shape| {
            let mut end = 0;
            let areas = windows.iter().map(|window| {
                let area = shape.area(window, end, share)?;
                end += area.pitch * area.rows;
                Some(area)
            });
            let suits = shape.threads[0] * shape.threads[1] == budget.group_size
                && survey.size * shape.block[0] * shape.block[1] <= MOST_SIZE
                && (0..2).all(|axis| element.extent[axis] >= 2 * shape.side(axis));
            Some((shape, areas.collect::<Option<Vec<_>>>().filter(|_| suits)?))
        })?;
        let mut outputs = Output::all(element);
        let cells_of = |output: &Output| output.stores.len() * shape.side(0) * shape.side(1);
        outputs.retain(|output| cells_of(output) <= cells);
        let ends = areas.iter().map(|area| area.start + area.pitch * area.rows);
        let length = ends.chain(outputs.iter().map(cells_of)).max()?;
        Some(Self {
            element,
            shape,
            windows: windows.into_iter().zip(areas).collect(),
            outputs,
            // With room for a whole word at the end.
            cells: to.add_shared(Space::Local, Scalar::F32, length + 4),
        })
    }

    pub fn size(&self) -> [usize; 2] {
        [0, 1].map(|axis| self.shape.side(axis))
    }

    pub fn count(&self) -> usize {
        self.grid().iter().product::<usize>() * self.element.extent[2]
    }

    fn grid(&self) -> [usize; 2] {
        [0, 1].map(|axis| self.element.extent[axis].div_ceil(self.shape.side(axis)))
    }

    /// Does all elements within `bounds` if the halos fit, and gives whether they do.
    pub fn cover(&self, to: &mut Function, worker: Worker, bounds: Rectangle) -> Value {
        let (mut fits, zero) = (spans(to, bounds, self.size()), to.int(0));
        let footprints = Vec::from_iter(self.windows.iter().map(|(window, area)| {
            let footprint = window.footprint(to, |to, counter| {
                let last = to.import(self.element, self.element[counter].operands[0], [zero; 3]);
                let is_short = to.is_within(last, MOST_ROUNDS);
                fits = to.and(fits, is_short);
                to.apply(Arithmetic::And, last, MOST_ROUNDS - 1)
            });
            let columns = (self.shape.side(0) - 1) * window.strides[0] as usize;
            let rooms = [area.pitch - columns, area.rows + 1 - self.shape.side(1)];
            for (halo, budget) in footprint.halo.into_iter().zip(rooms) {
                let has_room = to.is_within(halo, budget);
                fits = to.and(fits, has_room);
            }
            footprint
        }));
        let count = to.int(self.count());
        let count = to.select(fits, count, zero);
        to.each_of(
            worker.group,
            worker.groups,
            count,
            &mut [],
            |to, tile, _| {
                let [column, rest] = to.split(tile, self.grid()[0]);
                let [row, z] = to.split(rest, self.grid()[1]);
                // Those at the edges overlap their neighbours, so all are whole.
                let [x, y] = [(column, 0), (row, 1)].map(|(own, axis)| {
                    let side = self.shape.side(axis);
                    let start = to.apply(Arithmetic::Multiply, own, side);
                    clamped(to, start, bounds[axis], side)
                });
                to.barrier();
                for ((window, area), &footprint) in self.windows.iter().zip(&footprints) {
                    self.fetch(to, worker, (window, *area, footprint), [x, y, z]);
                }
                to.barrier();
                let thread = to.split(worker.rank, self.shape.threads[0]);
                let results = self.compute(to, thread, &footprints, [x, y, z]);
                for output in &self.outputs {
                    output.store(to, self.shape, self.cells, thread, &results, [x, y, z]);
                }
            },
        );
        fits
    }

    fn cells_for(&self, kind: Kind) -> Memory {
        Memory {
            scalar: kind.scalar(),
            ..self.cells
        }
    }

    /// Each work-item fetches some columns of the window around the tile at `corner`.
    fn fetch(
        &self,
        to: &mut Function,
        worker: Worker,
        (window, area, footprint): (&Window, Area, Footprint),
        corner: [Value; 3],
    ) {
        let ([across, down], [width, height]) = (window.strides, self.size());
        let own = window.index(self.element, to, corner);
        let terms = [
            (own, 1),
            (footprint.first[0], 1),
            (footprint.first[1], down.abs()),
        ];
        let start = to.sum(Kind::Int, &terms, down.min(0) * (height as i64 - 1));
        let start = to.pin(start, Kind::Int.range());
        let columns = to.offset(footprint.halo[0], (width as i64 - 1) * across + 1);
        let columns = to.apply(Arithmetic::Min, columns, area.pitch);
        let more = to.offset(footprint.halo[1], ROWS_AT_ONCE as i64 - 1);
        let more = to.apply(Arithmetic::Divide, more, ROWS_AT_ONCE);
        let cells = self.cells_for(Kind::of(window.memory.scalar));
        to.each_of(
            worker.rank,
            worker.group_size,
            columns,
            &mut [],
            |to, column, _| {
                let rows = |to: &mut Function, first: Value, count: usize| {
                    let values = Vec::from_iter((0..count as i64).map(|row| {
                        let index = to.sum(
                            Kind::Int,
                            &[(start, 1), (column, 1), (first, down.abs())],
                            row * down.abs(),
                        );
                        to.load(window.memory, index)
                    }));
                    for (row, value) in values.into_iter().enumerate() {
                        let terms = [(column, 1), (first, area.pitch as i64)];
                        let index =
                            to.sum(Kind::Int, &terms, (area.start + row * area.pitch) as i64);
                        to.store(Value::TRUE, cells, index, value);
                    }
                };
                let zero = to.int(0);
                rows(to, zero, height);
                to.repeat(Value::TRUE, more, &mut [], |to, round, _| {
                    to.unroll(1);
                    let first = to.sum(Kind::Int, &[(round, ROWS_AT_ONCE as i64)], height as i64);
                    rows(to, first, ROWS_AT_ONCE);
                });
            },
        );
    }

    /// The function of the block that starts at its position. The input of each window's number says where in
    /// the local memory that is, in the window's units. An output is stored at its place in the block.
    fn block(&self, buffers: &Function) -> Function {
        let (element, [columns, rows]) = (self.element, self.shape.block);
        let mut block = Function::new(buffers.buffers.clone(), element.extent);
        let [x, y, z] = block.position();
        let elements = Vec::from_iter((0..columns * rows).map(|number| {
            Element::from([
                block.offset(x, (number % columns) as i64),
                block.offset(y, (number / columns) as i64),
                z,
            ])
        }));
        let all = Interval::new(0, buffers.length(self.cells) - 5);
        Copier::new(element).copy(&mut block, &elements, &mut [], &mut |to, site| {
            for output in &self.outputs {
                if let Some(number) = output.stores.iter().position(|&store| store == site.old) {
                    let place = to.int(site.element * output.stores.len() + number);
                    to.store(Value::TRUE, output.memory, place, site.operands[2]);
                    return Some(Value::FALSE);
                }
            }
            let mut windows = self.windows.iter().enumerate();
            let (number, (window, area)) =
                windows.find(|(_, own)| own.0.loads.contains_key(&site.old))?;
            let moved = |distance: i64| {
                let [numbers, rows] = window.split(distance);
                numbers + rows * area.pitch as i64
            };
            let own = &window.loads[&site.old];
            let start = to.add(&Op::Input(start_of(number).into()), &[], Kind::Int);
            let counters = own
                .terms
                .iter()
                .map(|&(counter, factor)| (site.copies[counter.0], moved(factor)));
            let constant = moved(own.constant - window.base())
                + (site.element % columns) as i64 * window.strides[0]
                + (site.element / columns) as i64 * moved(window.strides[1]);
            let index = to.sum(
                Kind::Int,
                &Vec::from_iter(counters.chain([(start, window.unit())])),
                constant,
            );
            let index = to.narrow(index, all);
            let value = to.load(self.cells_for(element[site.old].kind), index);
            Some(to.narrow(value, element[site.old].range))
        });
        common(&block)
    }

    /// Does the block of `thread`, and gives what it has for each output, by its buffer and its place in the block.
    fn compute(
        &self,
        to: &mut Function,
        thread: [Value; 2],
        footprints: &[Footprint],
        corner: [Value; 3],
    ) -> Results {
        let (block, size) = (self.block(to), self.shape.block.map(|side| side as i64));
        let [x, y] = [0, 1].map(|axis| {
            to.sum(
                Kind::Int,
                &[(corner[axis], 1), (thread[axis], size[axis])],
                0,
            )
        });
        let starts = Vec::from_iter(self.windows.iter().zip(footprints).map(
            |((window, area), footprint)| {
                let ([across, down], pitch) = (window.strides, area.pitch as i64);
                let steps = [size[0] * across, size[1] * down.signum() * pitch];
                let terms = [
                    (thread[0], steps[0]),
                    (thread[1], steps[1]),
                    (footprint.first[0], -1),
                    (footprint.first[1], -pitch),
                ];
                let above = if down < 0 {
                    self.shape.side(1) as i64 - 1
                } else {
                    0
                };
                let start = to.sum(Kind::Int, &terms, area.start as i64 + above * pitch);
                let units = to.apply(Arithmetic::ShiftRight, start, window.unit().ilog2());
                // This keeps the loads behind the barrier.
                to.pin(units, Kind::Int.range())
            },
        ));
        let (mut results, copier) = (Results::new(), Copier::new(&block).hinting(UNROLLING));
        copier.copy(
            to,
            &[[x, y, corner[2]].into()],
            &mut [],
            &mut |to, site| match *site.op {
                Op::Input(ref name) => (0..starts.len())
                    .find(|&number| **name == *start_of(number))
                    .map(|number| starts[number]),
                Op::Store(memory) if self.outputs.iter().any(|output| output.memory == memory) => {
                    results.insert(
                        (memory.buffer, to.constant(site.operands[1])? as usize),
                        site.operands[2],
                    );
                    Some(Value::FALSE)
                }
                _ => None,
            },
        );
        results
    }
}

fn start_of(window: usize) -> String {
    format!("kb_window_{window}")
}
