//! The generated kernel's parameters, and the fields of the context that they fill.

use kernbind_types::Scalar;

use super::Generator;
use super::number::{arithmetic, plane_name, type_name};
use super::placement::{Residence, Storage, Write};
use crate::kernel::{Kind, Role, Subject, Tuple};

/// What to pass for one parameter of generated code. Bindings are given by number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    /// A buffer of a binding's data, which is only read.
    Read {
        /// Whose data.
        binding: usize,
        /// Which of its buffers.
        plane: usize,
    },
    /// A buffer that takes a binding's writes.
    Write {
        /// Whose data.
        binding: usize,
        /// Which of its buffers.
        plane: usize,
    },
    /// A list's offsets.
    Offsets(usize),
    /// A parm's value, with a 3-vector padded to four numbers and a `half` as a `float`.
    Parm(usize),
    /// The number of samples in a ramp, as an `int`.
    RampLength(usize),
    /// `@Time`, as a number of this type.
    Time(Scalar),
    /// `@TimeInc`, as a number of this type.
    TimeStep(Scalar),
    /// `@Frame`, as an `int`.
    Frame,
    /// A buffer of one `int`. It lets recorded launches, whose arguments are frozen, count on.
    IterationBase,
    /// `@Iteration` less that base, as an `int`.
    Iteration,
    /// The first element of the workset, as an `int`.
    WorksetBegin,
    /// Its length, as an `int`.
    WorksetLength,
    /// The zeroed buffer that takes `--check`'s findings.
    Report,
    /// The working space of [`Banded`](super::Banded) code.
    Rings,
    /// How many iterations it is to do, as an `int`.
    Levels,
    /// A zeroed buffer of one `int`, which it sets if its result cannot be trusted.
    Doubt,
}

/// The entry's parameters, and the context.
#[derive(Default)]
pub(super) struct Arguments {
    pub slots: Vec<Slot>,
    pub parameters: Vec<String>,
    /// The context's fields beyond those that it always has.
    pub fields: Vec<String>,
    /// The initialisers of the fields that get a value.
    pub values: Vec<String>,
}

impl Arguments {
    /// Adds a parameter whose declaration starts with `prefix`, and gives it to `field`.
    pub fn pass(&mut self, slot: Slot, prefix: &str, field: &str) {
        self.slots.push(slot);
        self.parameters.push(format!("{prefix}kb_{field}"));
        self.values.push(format!(".{field} = kb_{field},"));
    }
}

impl Generator<'_> {
    pub(super) fn arguments(&self) -> Arguments {
        let mut arguments = Arguments::default();
        for (number, binding) in self.kernel.bindings.iter().enumerate() {
            let name = &binding.name;
            let channels = self.place(number).storage.channels();
            let value_type = type_name(
                arithmetic(binding.value_type.scalar),
                binding.value_type.tuple_size_or(channels),
            );
            let mut references = self
                .kernel
                .references
                .iter()
                .filter(|r| r.subject == Subject::Binding(number));
            if references
                .any(|reference| reference.assignment.is_some() && reference.swizzle.is_some())
            {
                arguments.fields.push(format!("{value_type} {name}_edit;"));
            }
            match binding.kind {
                Kind::Parm => {
                    arguments.fields.push(format!("{value_type} {name}_value;"));
                    arguments.pass(
                        Slot::Parm(number),
                        &format!("{value_type} "),
                        &format!("{name}_value"),
                    );
                }
                Kind::Ramp => {
                    arguments.fields.push(format!("int {name}_length;"));
                    arguments.pass(Slot::RampLength(number), "int ", &format!("{name}_length"));
                }
                _ => {}
            }
            if binding.kind != Kind::Parm && self.owner(number) == number {
                self.pass_data(&mut arguments, number);
            }
        }
        self.pass_globals(&mut arguments);
        arguments
    }

    /// Passes the buffers of the data that binding `number` is the first to name.
    fn pass_data(&self, arguments: &mut Arguments, number: usize) {
        let binding = &self.kernel.bindings[number];
        let (name, place, usage) = (&binding.name, self.place(number), self.data_usage(number));
        let separate = place.write != Write::InPlace;
        let (used, written) = (usage.touches() || separate, usage.writes() || separate);
        // Barriers order nothing that the compiler believes no one else can touch.
        let shared = self.block.grouped && written && !separate;
        let restrict = if self.optimizes() && !shared {
            "restrict "
        } else {
            ""
        };

        for (plane, scalar) in place.storage.buffers().into_iter().enumerate() {
            let space = match place.storage.residence() {
                Residence::Private => "const",
                _ if binding.constant => "constant",
                _ => "global const",
            };
            let pointer = format!("{space} {} *", scalar.opencl_name());
            let read = plane_name(&format!("{name}_read"), plane);
            arguments.fields.push(format!("{pointer}{read};"));
            if written && !separate {
                arguments.values.push(format!(
                    ".{read} = kb_{},",
                    plane_name(&format!("{name}_write"), plane)
                ));
            } else if used {
                arguments.pass(
                    Slot::Read {
                        binding: number,
                        plane,
                    },
                    &(pointer + restrict),
                    &read,
                );
            }
        }
        let may_write = self
            .aliases(number)
            .any(|alias| self.kernel.bindings[alias].written);
        for (plane, scalar) in place
            .written_storage()
            .buffers()
            .into_iter()
            .enumerate()
            .filter(|_| may_write)
        {
            let space = if place.written_storage().residence() == Residence::Private {
                ""
            } else {
                "global "
            };
            let pointer = format!("{space}{} *", scalar.opencl_name());
            let write = plane_name(&format!("{name}_write"), plane);
            arguments.fields.push(format!("{pointer}{write};"));
            if written {
                arguments.pass(
                    Slot::Write {
                        binding: number,
                        plane,
                    },
                    &(pointer + restrict),
                    &write,
                );
            }
        }
        if binding.value_type.tuple == Tuple::List {
            arguments
                .fields
                .push(format!("global const int *{name}_offsets;"));
            if used && place.entries.is_some() {
                arguments.pass(
                    Slot::Offsets(number),
                    &format!("global const int *{restrict}"),
                    &format!("{name}_offsets"),
                );
            }
        }
        if let Some(scalar) = place
            .storage
            .buffers()
            .first()
            .filter(|_| self.is_banded(number))
        {
            arguments.fields.extend([
                format!("int {name}_read_rows, {name}_write_rows;"),
                "bool *strayed;".to_owned(),
            ]);
            arguments
                .slots
                .extend([Slot::Rings, Slot::Levels, Slot::Doubt]);
            let rings = format!("global {} *restrict kb_rings", scalar.opencl_name());
            arguments.parameters.extend([
                rings,
                "int kb_levels".to_owned(),
                "global int *restrict kb_doubt".to_owned(),
            ]);
        }
        if matches!(place.write, Write::Fresh(_)) {
            arguments.fields.push(format!("bool {name}_written;"));
        }
        if may_write && matches!(place.written_storage(), Storage::Rgb(_)) {
            arguments.fields.push(format!("float {name}_pixel[4];"));
        }
    }

    fn pass_globals(&self, arguments: &mut Arguments) {
        let uses = |name: &'static str| {
            self.block
                .parameters
                .iter()
                .any(|parameter| parameter.role == Role::Global(name))
                || self
                    .reached_references()
                    .any(|r| r.subject == Subject::Global && r.method == name)
        };
        let real = if self.kernel.wide {
            Scalar::F64
        } else {
            Scalar::F32
        };
        if uses("Time") {
            arguments.pass(Slot::Time(real), "fpreal ", "time");
        }
        if uses("TimeInc") {
            arguments.pass(Slot::TimeStep(real), "fpreal ", "time_step");
        }
        if uses("Frame") {
            arguments.pass(Slot::Frame, "int ", "frame");
        }
        if uses("Iteration") {
            arguments
                .slots
                .extend([Slot::IterationBase, Slot::Iteration]);
            arguments.parameters.extend(
                ["global const int *kb_iteration_base", "int kb_iteration"].map(String::from),
            );
            arguments
                .values
                .push(".iteration = *kb_iteration_base + kb_iteration,".to_owned());
        }
        if self.has_worksets() {
            arguments.pass(Slot::WorksetBegin, "int ", "begin");
            arguments.pass(Slot::WorksetLength, "int ", "length");
        }
        if self.placement.target.check {
            arguments.pass(Slot::Report, "global int *", "report");
        }
    }
}
