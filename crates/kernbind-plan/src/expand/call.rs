//! One block of a kernel on its operands, and the launches that do it.

use std::collections::btree_map::{BTreeMap, Entry};
use std::sync::{Arc, Mutex, PoisonError};

use kernbind_data::Transform;
use kernbind_lang::{
    Domain, Kernel, Options, Place, Placement, Schedule, Slot, Stage, Target, Tile, Window, Write,
};

use crate::error::Result;
use crate::graph::{BufferId, Graph};
use crate::operation::{Argument, CheckPlan, Launch, Operation, Parm, Scan};
use crate::value::Value;

#[derive(Clone)]
pub struct BlockCall {
    pub label: String,
    pub kernel: Arc<Kernel>,
    pub block: usize,
    /// For each binding, its data.
    pub operands: Vec<Option<Operand>>,
    pub domain: Domain,
    /// The user's step, unless the planner makes this call itself.
    pub site: Option<Site>,
    /// Then the values of its parms, which are its last bindings.
    pub parms: Vec<Argument>,
    /// What `domain` is a part of, if anything.
    pub tile: Option<Tile>,
}

#[derive(Clone)]
pub struct Site {
    /// For each binding, its value if it is a parm, and whether it counts as given.
    pub parms: Vec<Option<(Parm, bool)>>,
    /// Which iteration counter is its own.
    pub counter: usize,
    /// The start and length of each workset, if the domain has them.
    pub worksets: Vec<[usize; 2]>,
}

#[derive(Clone)]
pub struct Operand {
    /// Equal for bindings of the same data.
    pub identity: usize,
    pub value: Value,
    /// Where a grid lies, if it has a place.
    pub to_world: Option<Transform>,
    pub write: Write,
    /// The buffers that take the writes.
    pub written: Vec<BufferId>,
    /// What `value` is a part of, if anything.
    pub window: Option<Window>,
}

impl Operand {
    pub fn in_place(identity: usize, value: Value) -> Self {
        Self {
            identity,
            write: Write::InPlace,
            written: value.buffers.clone(),
            value,
            to_world: None,
            window: None,
        }
    }

    fn place(&self, identity: usize) -> Place {
        let to_world = self.to_world.unwrap_or(Transform::IDENTITY);
        Place {
            identity,
            size: self.value.size,
            storage: self.value.storage,
            write: self.write,
            window: self.window,
            entries: self.value.list.map(|list| list.entries),
            transforms: [
                to_world.0,
                to_world.inverse().unwrap_or(Transform::IDENTITY).0,
            ],
        }
    }
}

/// One of the planner's own kernels. It is parsed once, so that plans can share its code.
pub(crate) fn internal_kernel(
    name: &'static str,
    source: &str,
    options: Options,
) -> Result<Arc<Kernel>> {
    type Key = (&'static str, Vec<String>, Vec<String>);
    static PARSED: Mutex<BTreeMap<Key, Arc<Kernel>>> = Mutex::new(BTreeMap::new());
    let mut parsed = PARSED.lock().unwrap_or_else(PoisonError::into_inner);
    Ok(
        match parsed.entry((name, options.bindings.clone(), options.defines.clone())) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(free) => free
                .insert(Arc::new(Kernel::parse(name, source, &options)?))
                .clone(),
        },
    )
}

/// The launch of one of the planner's own kernels, unless it has nothing to do.
pub(crate) fn internal_launch(
    graph: &mut Graph,
    label: String,
    kernel: Arc<Kernel>,
    operands: impl IntoIterator<Item = Operand>,
    domain: Domain,
) -> Result<Vec<Operation>> {
    let call = BlockCall {
        label,
        kernel,
        block: 0,
        operands: operands.into_iter().map(Some).collect(),
        domain,
        site: None,
        tile: None,
        parms: Vec::new(),
    };
    call.launches(graph)
}

impl BlockCall {
    /// What its code is specialised for.
    pub fn stage(&self, mut target: Target) -> Stage {
        target.check &= self.site.is_some();
        let place = |operand: &Option<Operand>| {
            let operand = operand.as_ref()?;
            // Numbered within the call, so that equal calls share their code.
            let mut all = self.operands.iter().flatten();
            let identity = all.position(|other| other.identity == operand.identity)?;
            Some(operand.place(identity))
        };
        let is_given = |binding: usize| {
            self.operands[binding].is_some() || self.parm(binding).is_some_and(|&(_, given)| given)
        };
        let placement = Placement {
            places: self.operands.iter().map(place).collect(),
            bound: (0..self.operands.len()).map(is_given).collect(),
            domain: self.domain,
            target,
            stand_ins: Vec::new(),
            tile: self.tile,
        };
        Stage {
            kernel: self.kernel.clone(),
            block: self.block,
            placement,
        }
    }

    fn parm(&self, binding: usize) -> Option<&(Parm, bool)> {
        self.site.as_ref()?.parms[binding].as_ref()
    }

    /// One launch, or one for each workset.
    pub(super) fn launches(&self, graph: &mut Graph) -> Result<Vec<Operation>> {
        let worksets = match (self.domain, &self.site) {
            (domain, _) if domain.count() == 0 => return Ok(Vec::new()),
            (Domain::Worksets(_), Some(site)) => site.worksets.iter().copied().map(Some).collect(),
            _ => vec![None],
        };
        let stage = self.stage(graph.target);
        self.kernel.check_counts(&stage.placement)?;
        let schedule = Schedule::Single(stage);
        let (program, slots) = graph.schedules.add(schedule)?;
        let checked = self.site.as_ref().filter(|_| graph.target.check);
        let launch = |workset: Option<[usize; 2]>| {
            let arguments = slots.iter().map(|&slot| self.argument(slot, workset));
            let arguments: Option<_> = arguments.collect();
            Ok(Operation::Work(Launch {
                label: self.label.clone(),
                program,
                arguments: arguments.ok_or_else(|| Launch::lacks_data(&self.label))?,
                workset: workset.map(|[_, length]| length),
                iterations: 1,
                last_uses: Vec::new(),
                check: checked.map(|site| self.check_plan(site.counter)),
            }))
        };
        worksets.into_iter().map(launch).collect()
    }

    fn argument(&self, slot: Slot, workset: Option<[usize; 2]>) -> Option<Argument> {
        let operand = |binding: usize| self.operands[binding].as_ref();
        let integer = Argument::integer;
        let counter = || Some(self.site.as_ref()?.counter);
        Some(match slot {
            Slot::Read { binding, plane } => Argument::Read(operand(binding)?.value.buffers[plane]),
            Slot::Write { binding, plane } => Argument::Write(operand(binding)?.written[plane]),
            Slot::Offsets(binding) => Argument::Read(operand(binding)?.value.list?.offsets),
            Slot::RampLength(binding) => integer(operand(binding)?.value.count()),
            Slot::Parm(binding) if self.site.is_none() => {
                self.parms[binding + self.parms.len() - self.operands.len()].clone()
            }
            Slot::Parm(binding) => Argument::Parm(self.parm(binding)?.0.clone()),
            Slot::Time(scalar) => Argument::Time(scalar),
            Slot::TimeStep(scalar) => Argument::TimeStep(scalar),
            Slot::Frame => Argument::Frame,
            Slot::IterationBase => Argument::IterationBase(counter()?),
            Slot::Iteration => Argument::Iteration(counter()?),
            Slot::WorksetBegin => integer(workset?[0]),
            Slot::WorksetLength => integer(workset?[1]),
            Slot::Report => Argument::Report,
            Slot::Corner(corner, axis) => Argument::Corner(corner, axis),
            Slot::Rings
            | Slot::Claims
            | Slot::Iterations
            | Slot::Partials
            | Slot::Phase
            | Slot::Size(_) => return None,
        })
    }

    fn check_plan(&self, counter: usize) -> CheckPlan {
        let scan = |(binding, operand): (usize, &Option<Operand>)| {
            self.kernel.blocks[self.block].usage[binding].writes_raw?;
            let Operand { value, written, .. } = operand.as_ref()?;
            let linear = value.linear().filter(|linear| linear.scalar.is_float())?;
            let buffer = written[0];
            let size = value.extent();
            Some(Scan {
                binding,
                buffer,
                linear,
                size,
            })
        };
        let shape = |operand: &Option<Operand>| match operand {
            Some(operand) => operand.value.describe(),
            None => "absent".to_owned(),
        };
        CheckPlan {
            counter,
            shapes: self.operands.iter().map(shape).collect(),
            scans: self.operands.iter().enumerate().filter_map(scan).collect(),
        }
    }
}
