//! Makes one launch of stencils that feed one another, and of several iterations of them: fusion through line
//! buffers, and temporal blocking.

use std::collections::HashMap;

use kernbind_lang::{Link, Pipeline, PipelineShape, Remark, Schedule, Slot, Stage, Wire};

use crate::error::Result;
use crate::graph::{BufferId, Graph};
use crate::operation::{Argument, Launch, Operation};

/// Beyond this many, a pipeline gains little and takes long to compile.
const MOST_LINKS: usize = 8;
/// Fewer iterations do not pay for temporal blocking.
const FEWEST_ITERATIONS: u32 = 4;
/// With fewer elements, no device gains anything.
const FEWEST_ELEMENTS: usize = 1 << 17;

/// Operations, followed from value to value.
#[derive(Default)]
struct Trace<'a> {
    launches: Vec<&'a Launch>,
    links: Vec<Link>,
    arguments: Vec<Argument>,
    /// What a name holds by now, unless that is what it started with.
    held: HashMap<BufferId, Held>,
    /// For each value, whether anything needs it after the last launch that named it.
    is_live: Vec<bool>,
    /// The inputs that nothing needs any more.
    spent: Vec<Held>,
    advances: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum Held {
    /// What the buffer of this name held at first.
    Initial(BufferId),
    Value(usize),
}

pub(super) fn fuse_stencils(graph: Graph) -> Result<Graph> {
    let (operations, mut graph) = graph.split();
    graph.operations = if graph.target.optimizes() && !graph.is_general {
        within(&mut graph, operations)?
    } else {
        operations
    };
    Ok(graph)
}

fn within(graph: &mut Graph, operations: Vec<Operation>) -> Result<Vec<Operation>> {
    let (mut done, mut rest) = (Vec::new(), &operations[..]);
    while let Some(first) = rest.first() {
        let mut taken = 1;
        match first {
            &Operation::Repeat { count, ref body } => {
                let (launches, left) = blocked(graph, body, count)?.unwrap_or((Vec::new(), count));
                let is_replaced = left == 0 && !launches.is_empty();
                done.extend(launches);
                if !is_replaced {
                    done.push(Operation::Repeat {
                        count: left,
                        body: within(graph, body.clone())?,
                    });
                }
            }
            _ => match fused(graph, rest)? {
                Some((launches, length)) => {
                    done.extend(launches);
                    taken = length;
                }
                None => done.push(first.clone()),
            },
        }
        rest = &rest[taken..];
    }
    Ok(done)
}

fn is_large(graph: &Graph, operation: &Operation) -> bool {
    matches!(operation, Operation::Work(launch) if {
        let domain = graph.schedules.of(launch).last_stage().placement.domain;
        domain.dimensions() > 1 && domain.count() >= FEWEST_ELEMENTS
    })
}

/// The launch for the longest start of `operations` that is worth one, and the length of that.
fn fused(graph: &mut Graph, operations: &[Operation]) -> Result<Option<(Vec<Operation>, usize)>> {
    let starts = operations
        .iter()
        .enumerate()
        .take_while(|(_, operation)| is_large(graph, operation) || operation.is_bookkeeping());
    let mut starts = Vec::from_iter(
        starts
            .filter(|(_, operation)| is_large(graph, operation))
            .map(|(number, _)| number)
            .take(MOST_LINKS),
    );
    while let [0, .., last] = starts[..] {
        let trailing = operations[last + 1..]
            .iter()
            .take_while(|operation| operation.is_bookkeeping());
        let length = last + 1 + trailing.count();
        if let Some(trace) =
            Trace::of(graph, &operations[..length], "fusion")?.filter(Trace::has_stencil)
            && let Some((pipeline, pass)) = trace.schedule(graph, 1)?
        {
            return Ok(Some((trace.launch(graph, &pipeline, pass, 1)?, length)));
        }
        starts.pop();
    }
    Ok(None)
}

/// The launches for most of `count` iterations of `body`, and how many are left.
fn blocked(
    graph: &mut Graph,
    body: &[Operation],
    count: u32,
) -> Result<Option<(Vec<Operation>, u32)>> {
    let is_plain = |operation: &Operation| is_large(graph, operation) || operation.is_bookkeeping();
    let launches = body
        .iter()
        .filter(|operation| matches!(operation, Operation::Work(_)))
        .count();
    if count < FEWEST_ITERATIONS
        || !(1..=MOST_LINKS).contains(&launches)
        || !body.iter().all(is_plain)
    {
        return Ok(None);
    }
    let Some(trace) = Trace::of(graph, body, "temporal blocking")? else {
        return Ok(None);
    };
    let Some((pipeline, pass)) = trace.schedule(graph, count)? else {
        return Ok(None);
    };
    let (body, left) = (
        trace.launch(graph, &pipeline, pass, pass.iterations)?,
        count % pass.iterations,
    );
    let mut done = vec![Operation::Repeat {
        count: count / pass.iterations,
        body,
    }];
    if left > 0 && pass.scratch_bytes.is_some() {
        done.extend(trace.launch(graph, &pipeline, pass, left)?);
        return Ok(Some((done, 0)));
    }
    Ok(Some((done, left)))
}

impl<'a> Trace<'a> {
    /// Follows `operations`, unless one of them can be in no pipeline.
    fn of(
        graph: &mut Graph,
        operations: &'a [Operation],
        subject: &'static str,
    ) -> Result<Option<Self>> {
        let mut trace = Self::default();
        let written = operations.iter().flat_map(|operation| match operation {
            Operation::Work(launch) => Vec::from_iter(
                launch
                    .arguments
                    .iter()
                    .filter(|own| matches!(own, Argument::Write(_)))
                    .filter_map(Argument::buffer),
            ),
            &Operation::Swap(first, second) => vec![first, second],
            _ => Vec::new(),
        });
        let written = Vec::from_iter(written);
        for operation in operations {
            match operation {
                Operation::Work(launch) => {
                    if let Err((stage, remark)) = trace.add(graph, launch, &written, subject)? {
                        graph.remark(&stage.kernel, &remark);
                        return Ok(None);
                    }
                }
                &Operation::Swap(first, second)
                    if [first, second].iter().all(|&name| trace.may_move(name)) =>
                {
                    let held = [(first, trace.holds(second)), (second, trace.holds(first))];
                    trace.held.extend(held);
                }
                &Operation::Advance(counter) => trace.advances.push(counter),
                _ => return Ok(None),
            }
        }
        for (link, launch) in trace.links.iter_mut().zip(&trace.launches) {
            link.iteration_stride = counts(&trace.advances, launch);
        }
        Ok(Some(trace))
    }

    fn holds(&self, name: BufferId) -> Held {
        self.held.get(&name).copied().unwrap_or(Held::Initial(name))
    }

    /// Whether what `name` holds may go to another name. A pipeline hands on only what it makes.
    fn may_move(&self, name: BufferId) -> bool {
        matches!(self.holds(name), Held::Value(_)) || self.spent.contains(&self.holds(name))
    }

    fn add(
        &mut self,
        graph: &Graph,
        launch: &'a Launch,
        written: &[BufferId],
        subject: &'static str,
    ) -> Result<Result<(), (Stage, Remark)>> {
        let plain = graph.schedules.of(launch).last_stage();
        let missed = |text: &str| {
            Ok(Err((
                plain.clone(),
                Remark::missed(subject, plain.span(), text),
            )))
        };
        let given = |slot: Slot| {
            Some(
                &launch.arguments[graph
                    .schedules
                    .slots(launch)
                    .iter()
                    .position(|&own| own == slot)?],
            )
        };
        // What is written in place is read from there too.
        let argument = |slot: Slot| match slot {
            Slot::Read { binding, plane } => given(slot).or(given(Slot::Write { binding, plane })),
            _ => given(slot),
        };
        let is_made = |binding: usize| {
            plain
                .placement
                .aliases(binding)
                .filter_map(|binding| argument(Slot::Read { binding, plane: 0 })?.buffer())
                .any(|buffer| written.contains(&buffer))
        };
        if self.links.first().is_some_and(|first| {
            first.stage.placement.domain.size() != plain.placement.domain.size()
        }) {
            return missed("this runs over other elements than the launch before it");
        }
        let stage = match plain.windowed(subject, is_made)? {
            Ok(stage) => stage,
            Err(remark) => return Ok(Err((plain.clone(), remark))),
        };
        let (mut wires, mut made) = (Vec::new(), Vec::new());
        for slot in Schedule::Single(stage.clone()).slots()? {
            let argument = argument(slot).ok_or_else(|| Launch::lacks_data(&launch.label))?;
            let is_live = argument
                .buffer()
                .is_some_and(|name| !launch.last_uses.contains(&name));
            wires.push(
                match (slot, argument.buffer().map(|name| (name, self.holds(name)))) {
                    (Slot::Write { .. }, Some((name, _))) => {
                        made.push((name, Held::Value(self.is_live.len())));
                        self.is_live.push(is_live);
                        Wire::Value(self.is_live.len() - 1)
                    }
                    (_, Some((_, Held::Value(value)))) => {
                        self.is_live[value] = is_live;
                        Wire::Value(value)
                    }
                    (_, Some((_, Held::Initial(name)))) => self.wire(Argument::Read(name)),
                    (_, None) => self.wire(argument.clone()),
                },
            );
        }
        let spent = Vec::from_iter(launch.last_uses.iter().map(|&name| self.holds(name)));
        self.spent.extend(spent);
        self.held.extend(made);
        self.links.push(Link {
            stage,
            wires,
            iteration_offset: counts(&self.advances, launch),
            iteration_stride: 0,
        });
        self.launches.push(launch);
        Ok(Ok(()))
    }

    fn wire(&mut self, argument: Argument) -> Wire {
        let known = self
            .arguments
            .iter()
            .position(|other| match (other, &argument) {
                (Argument::Corner(one, axis), Argument::Corner(other, own)) => {
                    (one, axis) == (other, own)
                }
                _ => argument.buffer().is_some() && other.buffer() == argument.buffer(),
            });
        Wire::Argument(known.unwrap_or_else(|| {
            self.arguments.push(argument);
            self.arguments.len() - 1
        }))
    }

    /// Whether a link may read other elements of what one before it made.
    fn has_stencil(&self) -> bool {
        self.links.iter().any(Link::reads_made_neighbours)
    }

    /// The names that end up with a value that is needed, and those values.
    fn outputs(&self) -> Vec<(BufferId, usize)> {
        let live = self.held.iter().filter_map(|(&name, &held)| match held {
            Held::Value(value) => self.is_live[value].then_some((name, value)),
            Held::Initial(_) => None,
        });
        let mut outputs = Vec::from_iter(live);
        outputs.sort_by_key(|output| output.1);
        outputs
    }

    /// The number of the argument that is what `name` held at first.
    fn input(&self, name: BufferId) -> Option<usize> {
        self.arguments
            .iter()
            .position(|argument| argument.buffer() == Some(name))
    }

    /// The pipeline for so many `iterations`, if it pays.
    fn schedule(
        &self,
        graph: &mut Graph,
        iterations: u32,
    ) -> Result<Option<(Pipeline, PipelineShape)>> {
        let fed = self.outputs().into_iter().filter_map(|(name, value)| {
            Some((value, self.input(name).filter(|_| iterations > 1)?))
        });
        let pipeline = Pipeline {
            links: self.links.clone(),
            outputs: self.outputs().into_iter().map(|output| output.1).collect(),
            feedback: fed.collect(),
            iterations,
        };
        // Iterations that hand nothing on are each a pipeline of their own.
        if iterations > 1 && pipeline.feedback.is_empty() {
            return Ok(None);
        }
        let (stage, remark, pass) = match pipeline.pass()? {
            Ok(pass) => {
                let (stage, labels) = (&self.links[self.links.len() - 1].stage, self.label());
                let text = match iterations {
                    1 => format!("{labels} are one launch, a few rows apart"),
                    _ => format!("up to {} iterations in one pass", pass.iterations),
                };
                (
                    stage,
                    Remark::applied(pipeline.subject(), stage.span(), text),
                    Some(pass),
                )
            }
            Err((stage, remark)) => (stage, remark, None),
        };
        graph.remark(&stage.kernel, &remark);
        Ok(pass.map(|pass| (pipeline, pass)))
    }

    fn label(&self) -> String {
        Vec::from_iter(self.launches.iter().map(|launch| &*launch.label)).join(" + ")
    }

    /// The operations that do so many `iterations` of `pipeline`.
    fn launch(
        &self,
        graph: &mut Graph,
        pipeline: &Pipeline,
        pass: PipelineShape,
        iterations: u32,
    ) -> Result<Vec<Operation>> {
        let (mut arguments, mut after) = (self.arguments.clone(), Vec::new());
        for (name, _) in self.outputs() {
            let written = match self.input(name) {
                Some(_) => graph.add_scratch("spare", graph.buffers[name].bytes),
                None => name,
            };
            after.extend((written != name).then_some(Operation::Swap(name, written)));
            arguments.push(Argument::Write(written));
        }
        if let Some(bytes) = pass.scratch_bytes {
            arguments.extend([
                Argument::Write(graph.add_scratch("rings", bytes)),
                Argument::Value(iterations.to_ne_bytes().to_vec()),
            ]);
        }
        let launch = Operation::Work(Launch {
            label: self.label(),
            program: graph
                .schedules
                .add(Schedule::Pipelined(pipeline.clone()))?
                .0,
            arguments,
            iterations,
            last_uses: Vec::new(),
            ..self.launches[0].clone()
        });
        let advances = (0..iterations)
            .flat_map(|_| &self.advances)
            .map(|&counter| Operation::Advance(counter));
        Ok([launch].into_iter().chain(after).chain(advances).collect())
    }
}

/// How many of `advances` are of the counter that `launch` reads.
fn counts(advances: &[usize], launch: &Launch) -> u32 {
    let is_own = |counter: &&usize| {
        launch
            .arguments
            .iter()
            .any(|own| matches!(own, Argument::Iteration(own) if own == *counter))
    };
    advances.iter().filter(is_own).count() as u32
}
