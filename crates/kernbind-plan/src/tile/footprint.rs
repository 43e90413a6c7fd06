//! What each operation touches, and how far from its own element.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use kernbind_data::Grid;
use kernbind_lang::{
    Diagnostic, Edge, Line, Linear, MAX_ELEMENTS, Reach, Stage, Storage, Target, Write,
};

use super::{Delivery, Demand};
use crate::cost::{self, Parms};
use crate::error::Result;
use crate::graph::{BufferId, Contents, Graph, Output};
use crate::range::Response;
use crate::{BlockCall, Operation, Task, Value};

/// An operation on no more than this is never worth cutting.
const MOST_SMALL_BYTES: usize = 1 << 20;

/// An operation, as far as tiles depend on it.
#[derive(Clone)]
pub(super) enum Step {
    Leaf(Rc<Footprint>),
    Repeat(u32, Vec<Step>),
}

#[derive(Clone, Default)]
pub(super) struct Footprint {
    /// None, if it only hands a result to an output.
    pub operation: Option<Operation<Task>>,
    /// The number of that delivery.
    pub delivery: Option<usize>,
    /// The cells that it covers, unless it is done whole.
    pub size: Option<[usize; 3]>,
    pub touches: Vec<Touch>,
    /// How far from its own cell it writes.
    pub scatter: [usize; 3],
    /// Whether it goes around the ends of each axis, and the bindings with which the kernel itself does.
    pub is_cyclic: [bool; 3],
    pub folded: Vec<usize>,
    /// Whether doing a cell twice would show.
    pub is_core_only: bool,
    /// What keeps each axis from being cut, with its line.
    pub obstacles: [Option<Rc<str>>; 3],
    /// The same for what keeps it whole, or makes it hold all of some large data.
    pub burden: Option<Rc<str>>,
    /// The sizes of its data that does not line up with it.
    pub other_sizes: Vec<[usize; 3]>,
    /// Whether it needs a second buffer for what it writes.
    pub has_spare: bool,
    /// Whether it is bound to the first device.
    pub is_tied: bool,
    pub seconds: f64,
    pub effort: f64,
}

#[derive(Clone, Copy)]
pub(super) struct Touch {
    pub buffer: BufferId,
    pub role: Role,
    pub reads: bool,
    pub writes: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    /// It lines up with the work, and is read within this radius.
    Own([usize; 3]),
    /// It is read along these lines.
    Mapped([Line; 3]),
    Whole,
}

impl Role {
    /// That of a buffer that has both, if one can.
    pub fn and(self, other: Self) -> Option<Self> {
        match (self, other) {
            (Self::Own(one), Self::Own(other)) => {
                Some(Self::Own([0, 1, 2].map(|axis| one[axis].max(other[axis]))))
            }
            (Self::Own(_), _) | (_, Self::Own(_)) => None,
            (Self::Mapped(one), Self::Mapped(other)) => Some(Self::Mapped([0, 1, 2].map(|axis| {
                let (one, other) = (one[axis], other[axis]);
                let is_near = one.slope == other.slope && one.edge == other.edge;
                Line {
                    low: one.low.min(other.low),
                    high: if is_near {
                        one.high.max(other.high)
                    } else {
                        f64::INFINITY
                    },
                    ..one
                }
            }))),
            _ => Some(Self::Whole),
        }
    }
}

impl Step {
    /// Its operations in order, each once.
    pub fn leaves(&self) -> Vec<&Footprint> {
        match self {
            Self::Leaf(leaf) => vec![leaf],
            Self::Repeat(_, body) => body.iter().flat_map(Self::leaves).collect(),
        }
    }

    pub fn size(&self) -> Option<[usize; 3]> {
        self.leaves().iter().find_map(|leaf| leaf.size)
    }

    fn total(&self, measure: fn(&Footprint) -> f64) -> f64 {
        match self {
            Self::Leaf(leaf) => measure(leaf),
            Self::Repeat(count, body) => {
                f64::from(*count) * body.iter().map(|step| step.total(measure)).sum::<f64>()
            }
        }
    }

    pub fn seconds(&self) -> f64 {
        self.total(|leaf| leaf.seconds)
    }

    pub fn effort(&self) -> f64 {
        self.total(|leaf| leaf.effort)
    }

    pub fn touches(&self) -> impl Iterator<Item = Touch> {
        self.leaves()
            .into_iter()
            .flat_map(|leaf| leaf.touches.iter().copied())
    }

    /// Turns `live`, the buffers that are needed after it, into those that are needed before.
    pub fn trace(&self, live: &mut BTreeSet<BufferId>) {
        match self {
            Self::Leaf(leaf) if let Some(Operation::Swap(first, second)) = leaf.operation => {
                let were_live = [(live.remove(&first), second), (live.remove(&second), first)];
                live.extend(
                    were_live
                        .into_iter()
                        .filter_map(|(was, id)| was.then_some(id)),
                );
            }
            Self::Leaf(leaf) => {
                live.retain(|&id| {
                    !leaf
                        .touches
                        .iter()
                        .any(|own| own.buffer == id && own.writes)
                });
                live.extend(
                    leaf.touches
                        .iter()
                        .filter(|own| own.reads)
                        .map(|own| own.buffer),
                );
            }
            Self::Repeat(0, _) => {}
            Self::Repeat(_, body) => {
                let mut before = Self::live_after_a_round(body, live);
                let may_stop = self
                    .leaves()
                    .iter()
                    .any(|leaf| matches!(leaf.operation, Some(Operation::Break(..))));
                if !may_stop {
                    body.iter().rev().for_each(|step| step.trace(&mut before));
                }
                *live = before;
            }
        }
    }

    /// What is needed after a round of `body`, by the next round or as `after` the last.
    pub fn live_after_a_round(body: &[Self], after: &BTreeSet<BufferId>) -> BTreeSet<BufferId> {
        let mut live = after.clone();
        loop {
            let mut before = live.clone();
            body.iter().rev().for_each(|step| step.trace(&mut before));
            if before.is_subset(&live) {
                return live;
            }
            live.extend(before);
        }
    }
}

type Found = Rc<Result<Vec<Reach>, Diagnostic>>;

/// What is known of a whole graph.
pub(super) struct Survey<'a> {
    pub graph: &'a Graph<Task>,
    /// For each buffer, its cells of so many bytes. One that is no dense grid is one cell.
    pub grids: Vec<Grid>,
    /// An operation or a table of no more bytes is not cut.
    small: usize,
    reaches: RefCell<HashMap<(Stage, Box<Parms>), Found>>,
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

fn touch(buffer: BufferId, reads: bool, writes: bool) -> Touch {
    Touch {
        buffer,
        role: Role::Own([0; 3]),
        reads,
        writes,
    }
}

/// What `operation` does with each buffer, taking all to line up with it.
fn touches(operation: &Operation<Task>) -> Vec<Touch> {
    let all = |value: &Value, reads, writes| {
        let offsets = value.list.map(|list| touch(list.offsets, true, false));
        Vec::from_iter(
            value
                .buffers
                .iter()
                .map(|&id| touch(id, reads, writes))
                .chain(offsets),
        )
    };
    match operation {
        Operation::Work(Task::Call(call)) => (0..call.operands.len())
            .flat_map(|binding| operand_touches(call, binding))
            .collect(),
        Operation::Work(Task::Convert(values)) => {
            [all(&values[0], true, false), all(&values[1], false, true)].concat()
        }
        Operation::Work(Task::Build(own)) => {
            let parts = own
                .1
                .parts()
                .into_iter()
                .flat_map(|(_, part)| all(part, true, true));
            parts.chain(all(&own.0, true, false)).collect()
        }
        &Operation::Copy { from, to } => vec![touch(from, true, false), touch(to, false, true)],
        &Operation::Fill { buffer, .. } => vec![touch(buffer, false, true)],
        &Operation::Swap(first, second) => {
            vec![touch(first, true, true), touch(second, true, true)]
        }
        &Operation::Break(flag, _) => vec![touch(flag, true, false)],
        Operation::CheckRange(check) => {
            let mut buffers = vec![check.buffer];
            if let Response::Restore(restore) = &check.response {
                buffers.extend([restore.before.0, restore.after.0]);
            }
            buffers
                .into_iter()
                .map(|id| touch(id, true, false))
                .collect()
        }
        Operation::Choose(choice) => {
            let choices = choice.choices.iter().map(|&id| touch(id, true, false));
            choices.chain([touch(choice.buffer, false, true)]).collect()
        }
        Operation::Repeat { body, .. } | Operation::Once(body) => {
            body.iter().flat_map(touches).collect()
        }
        Operation::Advance(_) => Vec::new(),
    }
}

fn operand_touches(call: &BlockCall, binding: usize) -> Vec<Touch> {
    let usage = &call.kernel.blocks[call.block].usage[binding];
    let Some(operand) = call.operands[binding]
        .as_ref()
        .filter(|own| usage.touches() || own.write != Write::InPlace)
    else {
        return Vec::new();
    };
    let read = operand
        .value
        .buffers
        .iter()
        .copied()
        .chain(operand.value.list.map(|list| list.offsets));
    let written = operand
        .written
        .iter()
        .filter(|_| usage.writes() || operand.write != Write::InPlace);
    let written = written.map(|&id| touch(id, !matches!(operand.write, Write::Fresh(_)), true));
    read.map(|id| touch(id, true, false))
        .chain(written)
        .collect()
}

/// The most bytes that buffers of these `sizes` take at once, if those of one size are used again. Each of `slots` is
/// some buffers that are needed together, and each buffer is held from the first slot that has it to the last.
pub(super) fn peak(slots: &[Vec<BufferId>], size: impl Fn(BufferId) -> usize) -> usize {
    let mut spans = HashMap::<BufferId, [usize; 2]>::new();
    for (time, slot) in slots.iter().enumerate() {
        slot.iter()
            .for_each(|&id| spans.entry(id).or_insert([time; 2])[1] = time);
    }
    let mut changes = Vec::from_iter(
        spans
            .iter()
            .flat_map(|(&id, &[first, last])| [(size(id), first, 1), (size(id), last + 1, -1)]),
    );
    changes.sort_unstable();
    let of_size = |changes: &[(usize, usize, isize)]| {
        let counts = changes.iter().scan(0, |count, change| {
            *count += change.2;
            Some(*count)
        });
        changes[0].0 * counts.max().unwrap_or(0) as usize
    };
    changes
        .chunk_by(|one, other| one.0 == other.0)
        .map(of_size)
        .sum()
}

/// Whether `call` reads what it writes in place at other elements, and so writes a second buffer.
fn needs_spare(call: &BlockCall) -> bool {
    let usage = &call.kernel.blocks[call.block].usage;
    let mut operands = call.operands.iter().zip(usage);
    operands.any(|(operand, usage)| {
        operand
            .as_ref()
            .is_some_and(|own| own.write == Write::InPlace)
            && usage.could_race(true)
    })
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
    fn delivered(&self) -> impl Iterator<Item = (usize, usize, BufferId)> {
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

    pub fn demand(&self) -> Demand {
        fn flattened(operations: &[Operation<Task>]) -> Vec<&Operation<Task>> {
            let each = operations.iter().flat_map(|operation| match operation {
                Operation::Repeat { body, .. } | Operation::Once(body) => flattened(body),
                _ => vec![operation],
            });
            each.collect()
        }
        let (graph, bytes) = (self.graph, |id| self.bytes(id));
        let buffers =
            |operation| Vec::from_iter(touches(operation).iter().map(|touch| touch.buffer));
        let outputs = BTreeSet::from_iter(self.delivered().map(|own| own.2));
        let mut slots = Vec::from_iter(graph.operations.iter().map(buffers));
        let used = BTreeSet::from_iter(slots.iter().flatten().chain(&outputs).copied());
        let is_input = |&id: &BufferId| !matches!(graph.buffers[id].contents, Contents::Nothing);
        slots.insert(0, used.iter().copied().filter(is_input).collect());
        slots.push(
            graph
                .results
                .iter()
                .copied()
                .filter(|id| used.contains(id))
                .collect(),
        );
        let all = flattened(&graph.operations);
        let spares = all
            .iter()
            .filter(|own| matches!(own, Operation::Work(Task::Call(call)) if needs_spare(call)));
        let written = |own: &&Operation<Task>| {
            touches(own)
                .iter()
                .filter(|own| own.writes)
                .map(|own| bytes(own.buffer))
                .sum()
        };
        let is_restore = |own: &&Operation<Task>| matches!(own, Operation::CheckRange(check) if matches!(check.response, Response::Restore(_)));
        Demand {
            work: peak(&slots, bytes) + spares.map(written).max().unwrap_or(0),
            largest_buffer: used
                .iter()
                .map(|&id| {
                    if self.grids[id].cells() > MAX_ELEMENTS {
                        usize::MAX
                    } else {
                        bytes(id)
                    }
                })
                .max()
                .unwrap_or(0),
            inputs: slots[0].iter().copied().map(bytes).sum(),
            outputs: outputs.into_iter().map(bytes).sum(),
            may_retype: all.iter().any(is_restore),
        }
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

    fn call(&self, call: &BlockCall, targets: &[Target]) -> Result<Footprint> {
        let (stage, size, kernel) = (call.stage(targets[0]), call.domain.size(), &call.kernel);
        let parms = call
            .site
            .iter()
            .flat_map(|site| site.parms.iter().flatten());
        let parms: Box<Parms> = parms
            .map(|(parm, _)| (parm.binding, parm.bytes.clone()))
            .collect();
        let operands = || {
            call.operands
                .iter()
                .enumerate()
                .filter_map(|(binding, own)| Some((binding, own.as_ref()?)))
        };
        let is_aligned =
            |binding: usize, value: &Value| kernel.is_aligned(binding, value.size, call.domain);
        let mut leaf = Footprint {
            is_tied: !targets[1..].iter().all(|&target| stage.holds_for(target)),
            seconds: cost::seconds(&stage, &parms),
            effort: cost::most_operations(&stage, &parms),
            has_spare: needs_spare(call),
            ..whole(
                (0..call.operands.len())
                    .flat_map(|binding| operand_touches(call, binding))
                    .collect(),
            )
        };
        let mut held = operands().flat_map(|(_, own)| own.value.buffers.iter().chain(&own.written));
        if call.domain.count() <= 1 || !held.any(|&id| self.bytes(id) > self.small) {
            return Ok(leaf);
        }
        let key = (stage.clone(), parms);
        let known = self.reaches.borrow().get(&key).cloned();
        let found = known.map_or_else(|| stage.reach(&key.1).map(Rc::new), Ok)?;
        self.reaches.borrow_mut().insert(key, found.clone());
        let explain =
            |problem: &Diagnostic| Some(Rc::<str>::from(kernel.explain(problem).to_string()));
        let reaches = match &*found {
            Ok(reaches) => reaches,
            Err(obstacle) => {
                return Ok(Footprint {
                    burden: explain(obstacle),
                    ..leaf
                });
            }
        };
        let unbounded = |reach: &Reach, axis: usize| {
            let (name, axis) = (&kernel.bindings[reach.binding].name, ["x", "y", "z"][axis]);
            let help = "bound its distance from the element's own position, as with `clamp(step, -8, 8)`; `border=WRAP` goes around the edges";
            explain(
                &Diagnostic::at(
                    reach.span,
                    format!("this may reach any element of `{name}` along {axis}"),
                )
                .help(help),
            )
        };

        (leaf.size, leaf.is_core_only) =
            (Some(size), targets[0].check || stage.has_side_effects()?);
        let (mut scatters, mut touches) = ([None; 3], Vec::<Touch>::new());
        for (binding, operand) in operands() {
            let (value, declared, mut own) = (
                &operand.value,
                &kernel.bindings[binding],
                operand_touches(call, binding),
            );
            let reaches = reaches.iter().filter(|reach| reach.binding == binding);
            let at_binding = |text: &str| {
                explain(&Diagnostic::at(
                    declared.span,
                    format!("`{}` {text}", declared.name),
                ))
            };
            let mut role = Role::Whole;
            if is_aligned(binding, value) {
                let mut radius = [0; 3];
                for (reach, axis) in reaches
                    .flat_map(|reach| (0..3).map(move |axis| (reach, axis)))
                    .filter(|own| size[own.1] > 1)
                {
                    let Line {
                        low, high, edge, ..
                    } = reach.axes[axis];
                    let own = (-low).max(high).floor().clamp(0.0, size[axis] as f64) as usize;
                    if 2 * own + 1 >= size[axis] && leaf.obstacles[axis].is_none() {
                        leaf.obstacles[axis] = unbounded(reach, axis);
                    }
                    let far = if reach.writes {
                        &mut leaf.scatter
                    } else {
                        &mut radius
                    };
                    far[axis] = far[axis].max(own);
                    scatters[axis] = scatters[axis].or((reach.writes && own > 0).then_some(reach));
                    leaf.is_cyclic[axis] |= matches!(edge, Edge::Wraps | Edge::Folds);
                    leaf.folded.extend((edge == Edge::Folds).then_some(binding));
                }
                role = Role::Own(radius);
                if own.iter().any(|own| self.grids[own.buffer].size != size) {
                    leaf.obstacles = [(); 3]
                        .map(|()| at_binding("lies as a pointer needs it, and so cannot be cut"));
                }
            } else {
                leaf.other_sizes.push(value.size);
                let is_large = own.iter().any(|own| self.bytes(own.buffer) > self.small);
                let is_plain = kernel.blocks[call.block].usage[binding].raw.is_none()
                    && own
                        .iter()
                        .all(|own| !own.writes && self.grids[own.buffer].size == value.size);
                let lines = reaches
                    .clone()
                    .map(|reach| Role::Mapped(reach.axes))
                    .reduce(|one, other| one.and(other).unwrap_or(Role::Whole));
                role = lines.filter(|_| is_large && is_plain).unwrap_or(role);
                leaf.is_core_only |= own.iter().any(|own| own.writes);
                let mut lines = reaches.flat_map(|reach| (0..3).map(move |axis| (reach, axis)));
                let wide = lines.find(|&(reach, axis)| {
                    value.size[axis] > 1
                        && super::cut::span(reach.axes[axis], 1) >= value.size[axis]
                });
                leaf.burden = leaf.burden.or(match wide {
                    _ if !is_large => None,
                    Some((reach, axis)) => unbounded(reach, axis),
                    None => at_binding("does not line up with the work, so all of it must be held")
                        .filter(|_| role == Role::Whole),
                });
            }
            own.iter_mut().for_each(|own| own.role = role);
            for new in own {
                let Some(old) = touches.iter_mut().find(|old| old.buffer == new.buffer) else {
                    touches.push(new);
                    continue;
                };
                match old.role.and(new.role) {
                    Some(role) => {
                        *old = Touch {
                            role,
                            reads: old.reads || new.reads,
                            writes: old.writes || new.writes,
                            ..new
                        }
                    }
                    None => {
                        leaf.obstacles =
                            [(); 3].map(|()| at_binding("is also bound as another kind of data"))
                    }
                }
            }
        }
        for (axis, reach) in scatters
            .into_iter()
            .enumerate()
            .filter(|_| leaf.is_core_only)
        {
            let text =
                "this writes to other elements, in a kernel that must do each element only once";
            leaf.obstacles[axis] = leaf.obstacles[axis]
                .take()
                .or(reach.and_then(|reach| explain(&Diagnostic::at(reach.span, text))));
        }
        Ok(Footprint { touches, ..leaf })
    }
}

/// The footprint of an operation that is not cut.
fn whole(mut touches: Vec<Touch>) -> Footprint {
    touches.iter_mut().for_each(|own| own.role = Role::Whole);
    Footprint {
        touches,
        ..Footprint::default()
    }
}
