//! Binds one call of a kernel: its values, its domain, and a task for each of its blocks.

use std::sync::Arc;

use kernbind_data::Class;
use kernbind_lang::{Binding, Block, Domain, Kernel, Kind, Notation, Stage, Write};
use kernbind_plan::{BlockCall, Operand, Operation, Parm, Site, Task};

use super::layout::Member;
use super::matching::Matched;
use super::searches::Unbuilt;
use super::value::{Value, ValueId};
use super::{Binder, Specialization};
use crate::error::{Error, Result};
use crate::pipeline::Call;

/// A step's call, and what its place in the pipeline adds.
#[derive(Clone, Copy)]
pub(super) struct Invocation<'a> {
    pub name: &'a str,
    pub call: &'a Call,
    pub iterations: Option<u32>,
    /// Whether its result is next needed as a video frame.
    pub then_frames: bool,
    /// The values for data of these names, whatever else there is.
    pub preset: &'a [(String, ValueId)],
    /// Which plane of a frame it is on, if it is done for each.
    pub plane: usize,
    /// The size of the picture that it creates, whatever else is asked.
    pub size: Option<[usize; 2]>,
}

impl<'a> Invocation<'a> {
    pub fn new(name: &'a str, call: &'a Call) -> Self {
        Self {
            name,
            call,
            iterations: None,
            then_frames: false,
            preset: &[],
            plane: 0,
            size: None,
        }
    }
}

impl Binder<'_> {
    pub(super) fn bind_step(&mut self, invocation: Invocation) -> Result<()> {
        if let Some(shader) = &invocation.call.kernel.shader {
            return self.bind_shader(invocation, shader);
        }
        self.unpack_all();
        let mut bindings = invocation.call.kernel.parsed.bindings.iter();
        match bindings.find(|binding| binding.planes) {
            Some(binding) => self.bind_each_plane(invocation, binding),
            None => self.bind_call(invocation),
        }
    }

    pub(super) fn bind_call(&mut self, invocation: Invocation) -> Result<()> {
        let mut step = self.match_bindings(invocation)?;
        let first = step
            .present()
            .find(|(_, binding, _)| binding.kind != Kind::Ramp);
        let likely = Domain::Volume(first.map_or([1; 3], |(_, _, id)| self.values[id].size));
        let kernel = self.specialize(&step, likely, Specialization::Inputs)?;
        step.kernel = &kernel;
        if kernel.notation == Notation::Images {
            return self.bind_images(
                &step,
                invocation.iterations.or(kernel.iterations).unwrap_or(1),
            );
        }
        let over = self.run_over(&step)?;
        let leader = self.create_missing(&mut step, over)?;
        let domain = self.domain(&step, over, leader);
        self.drop_stale_validity(&mut step, domain);
        self.index_vdbs(&mut step, leader)?;
        let kernel = self.specialize(&step, domain, Specialization::Whole)?;
        step.kernel = &kernel;
        let unbuilt = self.find_indexes(&mut step, domain)?;
        let describe = |number: usize| {
            step.data[number].map_or(String::new(), |id| self.values[id].describe())
        };
        let placement = self.stage(&step, domain)?.placement;
        kernel
            .check_fit(&placement, over, describe)
            .map_err(Error::binding)?;
        self.check_meanings(&step);
        if let Domain::Worksets(count) = domain {
            step.worksets = self.worksets(&step, count)?;
        }
        let written = step
            .present()
            .filter(|(_, binding, _)| binding.written && !binding.is_scratch());
        let result = written.min_by_key(|&(_, _, id)| self.values[id].class == Class::Detail);
        let result = result.map(|(number, _, id)| (number, id));

        let iterations = invocation.iterations.or(kernel.iterations).unwrap_or(1);
        for (_, binding, id) in step.present() {
            if !self.values[id].is_plane {
                self.restate(id, binding, false);
            }
        }
        let mut members = self.members(&step, domain, iterations);
        for member in &mut members {
            let is_result = member.value == leader && result.is_some_and(|(_, id)| id == leader);
            self.lay_out(&step, member, invocation.then_frames && is_result)?;
        }
        let operands = self.operands(&step, &members);
        let (moving, mut body) = (self.build_indexes(&step, unbuilt), Vec::new());
        for (block, own) in kernel.blocks.iter().enumerate() {
            for &Unbuilt {
                part,
                points,
                ref index,
            } in &moving
            {
                // The block before may have searched the same points.
                let serves = |before: &Block| {
                    before.usage[part].touches()
                        && step
                            .present()
                            .all(|(number, _, own)| own != points || !before.usage[number].writes())
                };
                let is_due =
                    own.usage[part].touches() && !kernel.blocks[..block].last().is_some_and(serves);
                body.extend(is_due.then(|| index.clone()));
            }
            body.push(step.task(block, operands.clone(), domain)?);
        }
        let is_written = |binding: &Binding| {
            binding.written && iterations > 1 && self.request.ends_loops(binding)
        };
        let flag = step.present().find(|(_, binding, _)| is_written(binding));
        body.extend(flag.map(|(_, _, id)| self.stop_at(id)));
        self.iterate(&step, iterations, body);
        for member in members {
            self.settle(&step, member)?;
        }
        let frame = self.rejoin_planes(&step, result.map(|(_, id)| id))?;
        for (_, binding, id) in step.present().filter(|&(_, _, id)| step.whole(id) != id) {
            self.restate(step.whole(id), binding, true);
        }
        self.pass_on(
            &step,
            result.map(|(number, id)| (number, frame.unwrap_or(id))),
        );
        self.is_timed = self.is_timed || self.request.has_frames && self.follows_time(&step);
        self.track_normals(&step);
        self.reshape(&step)?;
        self.follow_ports(&step);
        Ok(())
    }

    /// Whether `step` may give another result in each frame.
    pub(super) fn follows_time(&self, step: &Matched) -> bool {
        let moves = |(_, binding, id): (usize, &Binding, ValueId)| {
            let Value {
                input, container, ..
            } = self.values[id];
            let input = input.or(container.map(|own| self.sources.containers[own].input));
            binding.persist || input.is_some_and(|input| self.sources.inputs[input].varies)
        };
        step.present().any(moves)
            || ["Time", "Frame", "SimFrame"]
                .into_iter()
                .any(|name| step.kernel.uses_global(name) || step.call.gives_global(name))
    }

    /// `step` on its values as they lie now, with work that covers `domain`.
    fn stage(&self, step: &Matched, domain: Domain) -> Result<Stage> {
        let operand = |id: &Option<ValueId>| id.map(|id| self.values[id].operand(id));
        let call = step.call(0, step.data.iter().map(operand).collect(), domain)?;
        Ok(call.stage(self.request.target))
    }

    /// The kernel of `step` as it is for that stage.
    fn specialize(
        &mut self,
        step: &Matched,
        domain: Domain,
        how: Specialization,
    ) -> Result<Arc<Kernel>> {
        let key = (how, self.stage(step, domain)?);
        if let Some(known) = self.specialized.get(&key) {
            return Ok(known.clone());
        }
        let kernel = Arc::new(match how {
            Specialization::Inputs => step.kernel.for_inputs(&key.1.placement)?,
            Specialization::Whole => step.kernel.specialize(&key.1.placement)?,
        });
        Ok(self.specialized.entry(key).or_insert(kernel).clone())
    }

    fn operands(&self, step: &Matched, members: &[Member]) -> Vec<Option<Operand>> {
        let operand = |binding: usize| {
            let member = members
                .iter()
                .find(|member| member.bindings.contains(&binding))?;
            let mut operand = self.values[member.value].operand(member.value);
            if let Some((storage, buffers)) = &member.destination {
                (operand.write, operand.written) = (Write::Fresh(*storage), buffers.clone());
            }
            Some(operand)
        };
        (0..step.data.len()).map(operand).collect()
    }

    /// Adds `iterations` rounds of `body`.
    pub(super) fn iterate(
        &mut self,
        step: &Matched,
        iterations: u32,
        mut body: Vec<Operation<Task>>,
    ) {
        body.push(Operation::Advance(step.counter));
        match iterations {
            1 => self.graph.operations.extend(body),
            count => self.push(Operation::Repeat { count, body }),
        }
    }

    /// The operation that ends its loop once the detail `flag` is not 0.
    pub(super) fn stop_at(&mut self, flag: ValueId) -> Operation<Task> {
        self.may_stop = true;
        Operation::Break(
            self.values[flag].buffers[0],
            self.values[flag].dense().scalar,
        )
    }

    /// A no-data mask says nothing of data that has since been resized. That marks its holes with NaN.
    fn drop_stale_validity(&self, step: &mut Matched, domain: Domain) {
        let is_stale = |&(_, binding, value): &(usize, &Binding, ValueId)| {
            let first_input = step
                .present()
                .find(|(_, other, _)| other.kind.is_grid() && other.read);
            let size = first_input.map_or(domain.size(), |(_, _, first)| self.values[first].size);
            binding.data == "valid" && binding.optional && self.values[value].size != size
        };
        let stale = step.present().find(is_stale).map(|(number, _, _)| number);
        if let Some(number) = stale {
            step.data[number] = None;
        }
    }
}

impl Matched<'_> {
    /// The task that does block number `block` on `operands`.
    pub fn task(
        &self,
        block: usize,
        operands: Vec<Option<Operand>>,
        domain: Domain,
    ) -> Result<Operation<Task>> {
        let call = self.call(block, operands, domain)?;
        Ok(Operation::Work(Task::Call(Box::new(call))))
    }

    /// The value of the parm that is binding `number`, and whether it counts as given.
    pub fn parm(&self, number: usize) -> Result<(Parm, bool)> {
        let binding = &self.kernel.bindings[number];
        let text = (self.call.parameters.get(&binding.name)).or(self.facts.get(&binding.name));
        let bytes = binding.parm_bytes(text.map(String::as_str));
        let parm = Parm {
            step: self.name.to_owned(),
            binding: number,
            bytes: bytes.map_err(Error::usage)?,
        };
        Ok((parm, text.is_some() || !binding.optional))
    }

    fn call(
        &self,
        block: usize,
        operands: Vec<Option<Operand>>,
        domain: Domain,
    ) -> Result<BlockCall> {
        let parm = |(number, binding): (usize, &Binding)| {
            (binding.kind == Kind::Parm)
                .then(|| self.parm(number))
                .transpose()
        };
        let parms = self.kernel.bindings.iter().enumerate().map(parm);
        Ok(BlockCall {
            label: match block {
                0 => self.name.to_owned(),
                _ => format!("{} {}", self.name, self.kernel.blocks[block].name),
            },
            kernel: self.kernel.clone(),
            block,
            operands,
            domain,
            parms: Vec::new(),
            tile: None,
            site: Some(Site {
                parms: parms.collect::<Result<_>>()?,
                counter: self.counter,
                worksets: self.worksets.clone(),
            }),
        })
    }
}
