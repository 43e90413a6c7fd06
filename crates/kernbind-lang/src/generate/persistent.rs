//! A persistent kernel: many iterations on small data in one launch, on a CPU.
//!
//! A launch wakes PoCL's threads, which takes longer than an iteration on a few thousand elements.
//! Here they stay awake, and meet between iterations at a counter. OpenCL does not promise that
//! work-groups run at the same time, so a part belongs to whoever claims it first, and no one waits
//! for work that has not begun.

use kernbind_types::Scalar;

use super::arguments::Arguments;
use super::parameter::{Form, Parameter, Pointer, Slot, Space};
use super::placement::Write;
use super::template::Values;
use super::{Generator, Geometry, Schedule, Stage};
use crate::Compiler;
use crate::analysis::{USUAL_TRIP_COUNT, effort};
use crate::diagnostic::Error;
use crate::kernel::Notation;
use crate::remark::Remark;

const SUBJECT: &str = "persistent kernel";

/// The [effort](crate::Kernel::effort) that pays for claiming a part: a few microseconds of one core.
const PART_EFFORT: f64 = 2e5;
/// With more for each core, a launch is a small share of an iteration's time.
const MOST_EFFORT: f64 = 4e7;
const MOST_ELEMENTS: usize = 1 << 20;
/// With no more in one launch, a cancelled run ends soon.
const MOST_ITERATIONS: u32 = 256;
/// More parts than cores even out their finishing times.
const PARTS_PER_CORE: usize = 4;
/// Counters this many `int`s apart never share a cache line, nor the pair that is fetched together.
const COUNTER_SPACING: usize = 32;

/// A schedule that does [`Slot::Iterations`] iterations in one launch.
#[derive(Clone, Debug)]
pub struct Persistent {
    /// The schedule.
    pub schedule: Schedule,
    /// That it was applied, for when it is.
    pub remark: Remark,
    /// The most iterations that it can take.
    pub most_iterations: u32,
    /// The size of the buffer for [`Slot::Claims`].
    pub scratch_bytes: usize,
}

/// How an iteration is shared out.
#[derive(Clone, Copy)]
pub(super) struct Sharing {
    pub parts: usize,
    workers: usize,
}

impl Stage {
    /// This as a persistent kernel, if each iteration is short.
    pub fn persistent(&self) -> Result<Result<Persistent, Remark>, Error> {
        Ok(self.generator()?.share_out().map(|sharing| Persistent {
            schedule: Schedule::Persistent(self.clone()),
            remark: Remark::applied(SUBJECT, self.span(), "one launch does many iterations"),
            most_iterations: MOST_ITERATIONS,
            scratch_bytes: (sharing.parts + 1) * COUNTER_SPACING * size_of::<i32>(),
        }))
    }
}

impl Generator<'_> {
    pub(super) fn persistent(self) -> Self {
        Self {
            sharing: self.share_out().ok(),
            ..self
        }
    }

    fn share_out(&self) -> Result<Sharing, Remark> {
        let (domain, cores) = (self.placement.domain, self.placement.target.compute_units);
        let missed = |text: &str| Err(Remark::missed(SUBJECT, self.block.span, text));
        self.obstacle(SUBJECT)?;
        if !(self.placement.target.compiler == Compiler::Pocl && self.placement.target.cpu) {
            return missed("it is done only on a CPU with PoCL");
        }
        // A kernel on images takes its last result as another binding, which is no swap that we know of.
        let is_constant = |parameter: &Parameter| matches!(&parameter.form, Form::Pointer(pointer) if pointer.space == Space::Constant);
        if self.kernel.notation == Notation::Images
            || self
                .arguments()
                .parameters
                .iter()
                .any(|own| self.is_swapped(own) && is_constant(own))
        {
            return missed("its buffers cannot change places within a launch");
        }
        let effort = domain.count() as f64
            * effort(
                self.program(),
                &self.translated().pointers,
                self.ranges(),
                &self.kernel.bindings,
                USUAL_TRIP_COUNT,
            );
        if domain.count() > MOST_ELEMENTS || effort > MOST_EFFORT * cores as f64 {
            return missed("each iteration is long enough to pay for its own launch");
        }
        let wanted = ((effort / PART_EFFORT) as usize).clamp(1, PARTS_PER_CORE * cores);
        let workers = wanted.min(cores);
        Ok(Sharing {
            parts: wanted / workers * workers,
            workers,
        })
    }

    /// Whether `parameter` is one of two buffers that change places after each iteration.
    fn is_swapped(&self, parameter: &Parameter) -> bool {
        matches!(parameter.slot, Slot::Read { binding, .. } | Slot::Write { binding, .. }
            if self.place(binding).write != Write::InPlace)
    }

    /// The parameters of the launch, given those of one iteration.
    pub(super) fn persistent_parameters(&self, arguments: &Arguments) -> Vec<Parameter> {
        let shared = |own: &Parameter| Parameter {
            form: own.form.unrestricted().with(|pointer| Pointer {
                writable: pointer.writable || self.is_swapped(own),
                ..pointer
            }),
            ..own.clone()
        };
        let added = [
            (Slot::Iterations, "rounds", "int".into()),
            (
                Slot::Claims,
                "claims",
                Pointer::to(Scalar::I32).writable().into(),
            ),
        ];
        let added = added.map(|(slot, name, form)| Parameter {
            slot,
            name: name.to_owned(),
            form,
        });
        arguments
            .parameters
            .iter()
            .map(shared)
            .chain(added)
            .collect()
    }

    /// Sets what `launch_persistent.cl` needs, to do the work-items of `one` iteration over and over.
    pub(super) fn describe_persistent(
        &self,
        values: &mut Values,
        arguments: &Arguments,
        Sharing { parts, workers }: Sharing,
        one: &Geometry,
    ) -> Geometry {
        let passed = |own: &Parameter| {
            let other = match own.slot {
                Slot::Iteration => return format!("{} + round", own.identifier()),
                Slot::Read { binding, plane } => Some(Slot::Write { binding, plane }),
                Slot::Write { binding, plane } => Some(Slot::Read { binding, plane }),
                _ => None,
            };
            let mut all = arguments.parameters.iter();
            match all.find(|each| Some(each.slot) == other && self.is_swapped(each)) {
                Some(other) => format!("round % 2 ? {} : {}", other.identifier(), own.identifier()),
                None => own.identifier(),
            }
        };
        let passed = arguments.parameters.iter().map(passed);
        let declared = self.persistent_parameters(arguments);
        let declared: Vec<_> = declared.iter().map(Parameter::declaration).collect();
        values
            .flag("PERSISTENT", true)
            .flag("ITEM", false)
            .set("LAUNCHPARAMETERS", declared.join(",\n"))
            .lines("PASSED", passed.map(|argument| argument + ","))
            .set("ITEMS", one.range[0])
            .set("PARTS", parts)
            .set("SHARE", parts / workers)
            .set("SPACING", COUNTER_SPACING);
        Geometry::line(workers, 1, self.placement.domain.count().div_ceil(workers))
    }
}
