//! Generates the program for one launch, and lines up its arguments.

use std::sync::Arc;

use kernbind_lang::{DeviceCode, Domain, Kernel, Kind, Placement, Slot, Target, Write};

use super::datum::{Datum, DatumId};
use super::fuse::Origin;
use super::matching::Matched;
use super::parameters::parm_bytes;
use super::planner::Planner;
use super::{Argument, BufferId, CheckPlan, LaunchPlan, Operation, ProgramPlan, Scan};
use crate::error::Result;

/// A binding's data for one launch.
#[derive(Clone)]
pub(super) struct Bound {
    /// Equal for bindings of the same data.
    pub identity: DatumId,
    pub datum: Datum,
    pub write: Write,
    /// The buffers that take the writes.
    pub written: Vec<BufferId>,
}

impl Bound {
    pub fn in_place(identity: DatumId, datum: &Datum) -> Self {
        Self {
            identity,
            datum: datum.clone(),
            write: Write::InPlace,
            written: datum.buffers.clone(),
        }
    }
}

pub(super) struct Request<'a> {
    pub label: String,
    pub kernel: &'a Arc<Kernel>,
    pub block: usize,
    /// For each binding.
    pub bound: Vec<Option<Bound>>,
    pub domain: Domain,
    /// The start and length of each workset, if the domain has them.
    pub worksets: &'a [[usize; 2]],
    /// The user's step, unless the planner adds this launch itself.
    pub step: Option<&'a Matched<'a>>,
}

impl<'a> Request<'a> {
    pub fn internal(label: String, kernel: &'a Arc<Kernel>, bound: Bound, domain: Domain) -> Self {
        Self {
            label,
            kernel,
            block: 0,
            bound: vec![Some(bound)],
            domain,
            worksets: &[],
            step: None,
        }
    }

    pub fn of_step(
        step: &'a Matched<'a>,
        block: usize,
        bound: Vec<Option<Bound>>,
        domain: Domain,
    ) -> Self {
        let label = match block {
            0 => step.name.to_owned(),
            _ => format!("{} {}", step.name, step.kernel.blocks[block].name),
        };
        Self {
            label,
            kernel: step.kernel,
            block,
            bound,
            domain,
            worksets: &[],
            step: Some(step),
        }
    }

    fn parameter(&self, binding: usize) -> Option<&String> {
        self.step?
            .call
            .parameters
            .get(&self.kernel.bindings[binding].name)
    }

    fn placement(&self, mut target: Target) -> Placement {
        let bindings = &self.kernel.bindings;
        let is_given = |binding: usize| {
            let is_parm = bindings[binding].kind == Kind::Parm;
            self.bound[binding].is_some()
                || (is_parm && (!bindings[binding].optional || self.parameter(binding).is_some()))
        };
        let place = |bound: &Option<Bound>| {
            bound
                .as_ref()
                .map(|bound| bound.datum.place(bound.identity, bound.write))
        };
        target.check &= self.step.is_some();
        Placement {
            places: self.bound.iter().map(place).collect(),
            bound: (0..bindings.len()).map(is_given).collect(),
            domain: self.domain,
            target,
        }
    }

    fn argument(&self, slot: Slot, [begin, length]: [usize; 2]) -> Result<Argument> {
        let bound = |binding: usize| self.bound[binding].as_ref();
        let integer = |value: usize| Argument::Value((value as i32).to_ne_bytes().to_vec());
        let counter = self.step.map_or(0, |step| step.counter);
        let argument = match slot {
            Slot::Read { binding, plane } => {
                bound(binding).map(|bound| Argument::Read(bound.datum.buffers[plane]))
            }
            Slot::Write { binding, plane } => {
                bound(binding).map(|bound| Argument::Write(bound.written[plane]))
            }
            Slot::Offsets(binding) => bound(binding)
                .and_then(|bound| bound.datum.list)
                .map(|list| Argument::Read(list.offsets)),
            Slot::RampLength(binding) => bound(binding).map(|bound| integer(bound.datum.count())),
            Slot::Parm(binding) => Some(Argument::Parm(super::Parm {
                step: self.step.map_or("", |step| step.name).to_owned(),
                binding,
                bytes: parm_bytes(&self.kernel.bindings[binding], self.parameter(binding))?,
            })),
            Slot::Time(scalar) => Some(Argument::Time(scalar)),
            Slot::TimeStep(scalar) => Some(Argument::TimeStep(scalar)),
            Slot::Frame => Some(Argument::Frame),
            Slot::IterationBase => Some(Argument::IterationBase(counter)),
            Slot::Iteration => Some(Argument::Iteration(counter)),
            Slot::WorksetBegin => Some(integer(begin)),
            Slot::WorksetLength => Some(integer(length)),
            Slot::Report => Some(Argument::Report),
            Slot::Rings | Slot::Claims | Slot::Levels => None,
        };
        argument.ok_or_else(|| {
            crate::Error::binding(format!(
                "{}: the generated code asks for data that the step lacks",
                self.label
            ))
        })
    }

    fn check_plan(&self, step: &Matched) -> CheckPlan {
        let scan = |(binding, bound): (usize, &Option<Bound>)| {
            self.kernel.blocks[self.block].usage[binding].writes_raw?;
            let Bound { datum, written, .. } = bound.as_ref()?;
            let linear = datum.linear().filter(|linear| linear.scalar.is_float())?;
            Some(Scan {
                binding,
                buffer: written[0],
                linear,
                size: datum.extent(),
            })
        };
        let shape = |bound: &Option<Bound>| {
            bound
                .as_ref()
                .map_or("absent".to_owned(), |bound| bound.datum.describe())
        };
        CheckPlan {
            counter: step.counter,
            shapes: self.bound.iter().map(shape).collect(),
            scans: self.bound.iter().enumerate().filter_map(scan).collect(),
        }
    }
}

impl Planner<'_> {
    /// The data of `step` as it lies now, for work that covers `domain`.
    pub(super) fn placement_of(&self, step: &Matched, domain: Domain) -> Placement {
        let bound = |datum: &Option<DatumId>| datum.map(|id| Bound::in_place(id, &self.data[id]));
        Request::of_step(step, 0, step.data.iter().map(bound).collect(), domain)
            .placement(self.target)
    }

    pub(super) fn launch(&mut self, request: &Request) -> Result<()> {
        let Request { kernel, domain, .. } = *request;
        let placement = request.placement(self.target);
        let code = kernel.generate(request.block, &placement)?;
        for warning in &code.warnings {
            self.note(warning.clone());
        }
        if domain.count() == 0 {
            return Ok(());
        }
        let (slots, geometry) = (code.slots.clone(), code.geometry.clone());
        let program = self.add_program(&request.label, kernel, code);
        let whole = [[0, domain.count()]];
        let is_workset = matches!(domain, Domain::Worksets(_));
        for &workset in if is_workset { request.worksets } else { &whole } {
            self.push(Operation::Launch(LaunchPlan {
                label: request.label.clone(),
                program,
                kernel: kernel.clone(),
                origin: Box::new(Origin {
                    block: request.block,
                    placement: placement.clone(),
                    needed_after: None,
                }),
                arguments: slots
                    .iter()
                    .map(|&slot| request.argument(slot, workset))
                    .collect::<Result<_>>()?,
                range: if is_workset {
                    vec![geometry.workset_range(workset[1])]
                } else {
                    geometry.range.clone()
                },
                check: request
                    .step
                    .filter(|_| placement.target.check)
                    .map(|step| request.check_plan(step)),
            }));
        }
        Ok(())
    }

    /// The number of the program that is `code`.
    pub(super) fn add_program(
        &mut self,
        label: &str,
        kernel: &Arc<Kernel>,
        code: DeviceCode,
    ) -> usize {
        let programs = &mut self.plan.programs;
        let is_same = |program: &ProgramPlan| {
            program.code.source() == code.source()
                && program.code.remarks == code.remarks
                && program.code.geometry == code.geometry
        };
        programs.iter().position(is_same).unwrap_or_else(|| {
            programs.push(ProgramPlan {
                label: label.to_owned(),
                kernel: kernel.clone(),
                code,
            });
            programs.len() - 1
        })
    }
}
