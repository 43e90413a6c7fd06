//! Makes the graph of one tile of a sweep, and plans it.

use kernbind_lang::{Corner, Linear, Storage, Tile, Window, Write};

use super::cut::Cut;
use super::phases::{Chosen, Planner};
use super::step::{Footprint, Role, Step};
use super::{Part, Port, Sweep};
use crate::error::Result;
use crate::graph::{BufferId, Contents, DataOutput, Graph, Output};
use crate::range::Response;
use crate::{BlockCall, Operation, Outlook, Plan, Task, Value};

/// What turns the operations of the whole job into those of a tile.
struct Shrinker<'a> {
    cut: &'a Cut,
    part: &'a dyn Fn(BufferId) -> Part,
}

impl Planner<'_> {
    pub(super) fn sweep(
        &mut self,
        Chosen {
            draft,
            choice,
            live,
        }: Chosen,
    ) -> Result<Sweep> {
        let (cut, whole, grids) = (choice.cut, self.survey.graph, &self.survey.grids);
        let part = |id: BufferId| match draft.roles.get(&id).filter(|_| cut.tiles() > 1) {
            Some(Role::Own(_)) => Part::Tile,
            _ => draft
                .windows()
                .position(|own| own.0 == id && cut.tiles() > 1)
                .map_or(Part::Whole, Part::Window),
        };
        let port = |buffer| Port {
            buffer,
            part: part(buffer),
        };
        let [loads, saves] = draft
            .ports(&live)
            .map(|buffers| Vec::from_iter(buffers.into_iter().map(port)));
        let mut plans = Vec::new();
        for &target in &self.targets[..choice.devices] {
            let mut graph = Graph::new(target);
            graph.operations = Shrinker {
                cut: &cut,
                part: &part,
            }
            .operations(&draft.steps);
            for (id, buffer) in whole.buffers.iter().enumerate() {
                let size = match part(id) {
                    Part::Tile => cut.size(),
                    Part::Window(number) => cut.window_size(number),
                    Part::Whole => grids[id].size,
                };
                let is_shared = part(id) == Part::Whole && cut.tiles() > 1;
                let contents = if loads.iter().any(|port| port.buffer == id) {
                    Contents::Supplied
                } else {
                    Contents::Nothing
                };
                let bytes = size.iter().product::<usize>() * grids[id].channels;
                graph.add_buffer(
                    &buffer.label,
                    bytes,
                    contents,
                    !is_shared || draft.written.contains(&id),
                );
                graph.buffers[id].persists = is_shared && draft.written.contains(&id);
            }
            graph.results = saves.iter().map(|port| port.buffer).collect();
            graph.interface.inputs = loads.iter().map(|port| vec![port.buffer]).collect();
            graph.interface.outputs = vec![Output::Data(DataOutput::of_buffers(
                &graph,
                &graph.results,
            )?)];
            graph.interface.counters = whole.interface.counters;
            let mut plan = Plan::new(graph, Outlook::FRAMES)?;
            self.notes.append(&mut plan.notes);
            plans.push(plan);
        }
        if draft.leaves().any(|leaf| leaf.is_tied) {
            self.notes.push(
                "a kernel's text differs between the devices, so its tiles all go to the first"
                    .to_owned(),
            );
        }
        let deliveries = Vec::from_iter(draft.leaves().filter_map(|leaf| leaf.delivery));
        for &number in &deliveries {
            let delivery = &mut self.deliveries[number];
            if part(delivery.buffer) == Part::Tile {
                delivery.block = cut.core;
            }
        }
        Ok(Sweep {
            cut,
            plans,
            loads,
            saves,
            keeps: live,
            deliveries,
        })
    }
}

fn resized(linear: Linear, size: [usize; 3]) -> Linear {
    Linear {
        strides: Linear::dense(linear.scalar, linear.channels, size).strides,
        ..linear
    }
}

fn resize_storage(storage: &mut Storage, size: [usize; 3]) {
    if let Storage::Linear(linear) = storage {
        *linear = resized(*linear, size);
    }
}

fn resize(value: &mut Value, size: [usize; 3]) {
    value.size = size;
    resize_storage(&mut value.storage, size);
}

impl Shrinker<'_> {
    fn operations(&self, steps: &[Step]) -> Vec<Operation<Task>> {
        let operation = |step: &Step| match step {
            Step::Repeat(count, body) => Some(Operation::Repeat {
                count: *count,
                body: self.operations(body),
            }),
            Step::Leaf(leaf) => leaf
                .operation
                .clone()
                .map(|operation| self.operation(operation, leaf)),
        };
        steps.iter().filter_map(operation).collect()
    }

    fn operation(&self, mut operation: Operation<Task>, leaf: &Footprint) -> Operation<Task> {
        let (size, is_cut) = (self.cut.size(), self.cut.tiles() > 1);
        match &mut operation {
            Operation::Work(Task::Call(call)) if is_cut => self.call(call, leaf),
            Operation::Work(Task::Convert(values)) if is_cut => {
                values.iter_mut().for_each(|value| resize(value, size))
            }
            Operation::CheckRange(check) => {
                let Response::Restore(restore) = &mut check.response else {
                    return operation;
                };
                // Every tile must have the type that was planned.
                restore.stands_alone = false;
                if is_cut {
                    (restore.before.1, restore.after.1) = (
                        resized(restore.before.1, size),
                        resized(restore.after.1, size),
                    );
                    restore.extent = size;
                }
            }
            _ => {}
        }
        operation
    }

    fn call(&self, call: &mut BlockCall, leaf: &Footprint) {
        let folded = Vec::from_iter(
            leaf.folded
                .iter()
                .filter_map(|&binding| Some(call.operands[binding].as_ref()?.identity)),
        );
        for (binding, operand) in call.operands.iter_mut().enumerate() {
            let Some(operand) = operand else { continue };
            let (origin, size) = match operand.value.buffers.first().map(|&id| (self.part)(id)) {
                _ if call
                    .kernel
                    .is_aligned(binding, operand.value.size, call.domain) =>
                {
                    (Corner::Tile, self.cut.size())
                }
                Some(Part::Window(number)) => {
                    (Corner::Window(number), self.cut.window_size(number))
                }
                _ => continue,
            };
            operand.window = Some(Window {
                whole: operand.value.size,
                origin,
                is_folded: folded.contains(&operand.identity),
            });
            resize(&mut operand.value, size);
            if let Write::Fresh(storage) = &mut operand.write {
                resize_storage(storage, size);
            }
        }
        call.tile = Some(Tile {
            whole: self.cut.whole,
            is_cyclic: self.cut.is_cyclic,
            is_core_only: leaf.is_core_only,
        });
        call.domain = call.domain.resized(self.cut.size());
    }
}
