//! What is known of a whole graph: its buffers as grids, and its operations as steps.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use kernbind_data::Grid;
use kernbind_lang::{Diagnostic, Linear, Reach, Stage, Storage, Target, Write};

use super::Delivery;
use super::step::{Footprint, Step, Touch, whole};
use super::touches::{touch, touches};
use crate::cost::Parms;
use crate::error::Result;
use crate::graph::{BufferId, Graph, Output};
use crate::{Operation, Task, Value};

/// An operation on no more than this is never worth cutting.
const MOST_SMALL_BYTES: usize = 1 << 20;

type Found = Rc<Result<Vec<Reach>, Diagnostic>>;

/// What is known of a whole graph.
pub(super) struct Survey<'a> {
    pub graph: &'a Graph<Task>,
    /// For each buffer, its cells of so many bytes. One that is no dense grid is one cell.
    pub grids: Vec<Grid>,
    /// An operation or a table of no more bytes is not cut.
    pub small: usize,
    pub reaches: RefCell<HashMap<(Stage, Box<Parms>), Found>>,
}

fn cells(value: &Value, storage: Storage) -> Option<Grid> {
    let Storage::Linear(linear) = storage else {
        return None;
    };
    let dense = Linear::dense(linear.scalar, linear.channels, value.size);
    let is_dense = (linear.strides, linear.offset, linear.planar) == (dense.strides, 0, false)
        && value.list.is_none();
    is_dense.then_some(Grid {
        size: value.size,
        channels: linear.channels * linear.scalar.size(),
    })
}

/// Each buffer that `operations` work on, with its cells if it is a dense grid.
fn layouts(operations: &[Operation<Task>]) -> Vec<(BufferId, Option<Grid>)> {
    let of_value = |value: &Value| {
        Vec::from_iter(
            value
                .buffers
                .iter()
                .map(|&id| (id, cells(value, value.storage))),
        )
    };
    let of_operation = |operation: &Operation<Task>| match operation {
        Operation::Work(Task::Call(call)) => {
            Vec::from_iter(call.operands.iter().flatten().flat_map(|operand| {
                let storage = if let Write::Fresh(storage) = operand.write {
                    storage
                } else {
                    operand.value.storage
                };
                let written = operand
                    .written
                    .iter()
                    .map(move |&id| (id, cells(&operand.value, storage)));
                of_value(&operand.value).into_iter().chain(written)
            }))
        }
        Operation::Work(Task::Convert(values)) => values.iter().flat_map(of_value).collect(),
        Operation::Repeat { body, .. } | Operation::Once(body) => layouts(body),
        _ => Vec::new(),
    };
    operations.iter().flat_map(of_operation).collect()
}

impl<'a> Survey<'a> {
    /// `room` is what may be held at once.
    pub fn new(graph: &'a Graph<Task>, room: usize) -> Self {
        let mut known = HashMap::new();
        for (id, grid) in layouts(&graph.operations) {
            let own = known.entry(id).or_insert(grid);
            *own = own.filter(|_| *own == grid);
        }
        for output in &graph.interface.outputs {
            let Output::Data(output) = output else {
                continue;
            };
            for (field, resident) in output.document.fields.iter().zip(&output.residents) {
                let Some(resident) = resident else { continue };
                let grid = field.grid.unwrap_or(Grid::of_any(&resident.shape));
                (known.entry(resident.buffer)).or_insert(Some(Grid {
                    channels: grid.channels * resident.scalar.size(),
                    ..grid
                }));
            }
        }
        let grid = |(id, buffer): (usize, &crate::BufferPlan)| {
            let own = known.get(&id).copied().flatten();
            own.filter(|own| own.cells() * own.channels == buffer.bytes && buffer.bytes > 0)
                .unwrap_or(Grid::flat(1, 1, buffer.bytes))
        };
        let largest = graph
            .buffers
            .iter()
            .map(|buffer| buffer.bytes)
            .max()
            .unwrap_or(0);
        Self {
            graph,
            grids: graph.buffers.iter().enumerate().map(grid).collect(),
            small: MOST_SMALL_BYTES.min(room / 32).min(largest / 4),
            reaches: RefCell::default(),
        }
    }

    pub fn bytes(&self, buffer: BufferId) -> usize {
        self.graph.buffers[buffer].bytes
    }

    /// The buffers that outputs take, each with its output and field.
    pub fn delivered(&self) -> impl Iterator<Item = (usize, usize, BufferId)> {
        self.graph
            .interface
            .outputs
            .iter()
            .enumerate()
            .flat_map(|(number, output)| {
                let residents = if let Output::Data(data) = output {
                    &data.residents[..]
                } else {
                    &[]
                };
                let fields = residents.iter().enumerate();
                fields.filter_map(move |(field, resident)| {
                    Some((number, field, resident.as_ref()?.buffer))
                })
            })
    }

    /// `operations` as steps, for devices of `targets`. A still has only a first frame.
    pub fn steps(&self, operations: &[Operation<Task>], targets: &[Target]) -> Result<Vec<Step>> {
        let mut steps = Vec::new();
        for operation in operations {
            match operation {
                Operation::Repeat { count: 0, .. } => {}
                Operation::Repeat { count, body } => {
                    steps.push(Step::Repeat(*count, self.steps(body, targets)?))
                }
                Operation::Once(body) => steps.extend(self.steps(body, targets)?),
                _ => {
                    let mut leaf = match operation {
                        Operation::Work(Task::Call(call)) => self.call(call, targets)?,
                        Operation::Work(Task::Build(_))
                        | Operation::Shade(_)
                        | Operation::Break(..)
                        | Operation::Choose(_) => whole(touches(operation)),
                        _ => self.elementwise(touches(operation)),
                    };
                    leaf.operation = Some(operation.clone());
                    steps.push(Step::Leaf(leaf.into()));
                }
            }
        }
        Ok(steps)
    }

    /// Hands each result to its output once it is final, or at the end if it is small.
    pub fn add_deliveries(&self, steps: &mut Vec<Step>) -> Vec<Delivery> {
        let deliver = |(number, (output, field, buffer))| {
            let leaf = Footprint {
                delivery: Some(number),
                ..self.elementwise(vec![touch(buffer, true, false)])
            };
            let writes = |step: &Step| step.touches().any(|own| own.buffer == buffer && own.writes);
            let place = steps
                .iter()
                .rposition(writes)
                .filter(|_| leaf.size.is_some());
            steps.insert(
                place.map_or(steps.len(), |last| last + 1),
                Step::Leaf(leaf.into()),
            );
            Delivery {
                output,
                field,
                buffer,
                block: self.grids[buffer].size,
            }
        };
        self.delivered().enumerate().map(deliver).collect()
    }

    /// The footprint of an operation that takes each cell alone.
    fn elementwise(&self, touches: Vec<Touch>) -> Footprint {
        let size = touches.first().map(|first| self.grids[first.buffer].size);
        let is_large = touches
            .iter()
            .any(|own| self.bytes(own.buffer) > self.small)
            && size != Some([1; 3]);
        match is_large
            && touches
                .iter()
                .all(|own| Some(self.grids[own.buffer].size) == size)
        {
            true => Footprint {
                size,
                touches,
                ..Footprint::default()
            },
            false => whole(touches),
        }
    }
}
