//! The generated kernel's parameters, and the fields of the context that they fill.

use kernbind_types::Scalar;

use super::Generator;
use super::general::Sizes;
use super::number::{arithmetic, plane_name, type_name};
use super::parameter::{Form, Parameter, Pointer, Slot, Space, identifier};
use super::placement::{Residence, Storage, Write};
use crate::ir::Op;
use crate::kernel::{Kind, Tuple};
use crate::ssa::Count;

/// The entry's parameters, and the context.
#[derive(Default)]
pub(super) struct Arguments {
    pub parameters: Vec<Parameter>,
    /// The context's fields beyond those that it always has.
    pub fields: Vec<String>,
    /// The initialisers of the fields that get a value.
    pub values: Vec<String>,
}

impl Arguments {
    fn add(&mut self, slot: Slot, form: impl Into<Form>, name: &str) {
        self.parameters.push(Parameter {
            slot,
            name: name.to_owned(),
            form: form.into(),
        });
    }

    /// Adds a parameter, and gives it to `field`.
    pub fn pass(&mut self, slot: Slot, form: impl Into<Form>, field: &str) {
        self.add(slot, form, field);
        self.values
            .push(format!(".{field} = {},", identifier(field)));
    }

    /// Notes that the pointer called `name` is also read at indices that are not clamped.
    pub fn distrust(&mut self, name: &str) {
        for own in self.parameters.iter_mut().filter(|own| own.name == name) {
            if let Form::Pointer(Pointer {
                count: Some(count), ..
            }) = &mut own.form
            {
                count.is_clamped = false;
            }
        }
    }

    pub fn add_field(&mut self, form: impl Into<Form>, name: &str) {
        self.fields
            .push(form.into().unrestricted().declare(name) + ";");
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
            match binding.kind {
                Kind::Parm => {
                    arguments.fields.push(format!("{value_type} {name}_value;"));
                    arguments.pass(
                        Slot::Parm(number),
                        value_type.as_str(),
                        &format!("{name}_value"),
                    );
                }
                Kind::Ramp => {
                    arguments.fields.push(format!("int {name}_length;"));
                    arguments.pass(Slot::RampLength(number), "int", &format!("{name}_length"));
                }
                _ => {}
            }
            if binding.kind != Kind::Parm && self.owner(number) == number {
                self.pass_data(&mut arguments, number);
            }
        }
        self.pass_globals(&mut arguments);
        self.pass_corners(&mut arguments);
        for number in 0..self.placement.stand_ins.len() {
            arguments.add_field("int", &Sizes::name(number));
            arguments.pass(Slot::Size(number), "int", &Sizes::name(number));
        }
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
        let restrict = self.optimizes() && !shared;
        let sizes = self.placement.parameter_sizes();
        let count = |storage: Storage| match storage {
            _ if binding.kind == Kind::Ramp => Some(Count {
                expression: identifier(&format!("{name}_length")),
                is_clamped: false,
            }),
            Storage::Linear(linear) if sizes.vary(&place.extent()) => Some(Count {
                expression: sizes.elements(linear, place.extent()),
                is_clamped: self.is_clamped(number),
            }),
            _ => None,
        };
        let pointer =
            |storage: Storage, (plane, scalar): (usize, Scalar), is_constant: bool| Pointer {
                bytes: match count(storage) {
                    Some(_) => storage.channels() * scalar.size(),
                    None => storage.sizes(place.extent())[plane],
                },
                count: count(storage),
                space: match storage.residence() {
                    Residence::Private => Space::Private,
                    _ if is_constant => Space::Constant,
                    _ => Space::Global,
                },
                ..Pointer::to(scalar).restrict(restrict)
            };
        let names =
            |plane| ["read", "write"].map(|side| plane_name(&format!("{name}_{side}"), plane));

        for (plane, scalar) in place.storage.buffers().into_iter().enumerate() {
            let (pointer, [read, write]) = (
                pointer(place.storage, (plane, scalar), binding.constant),
                names(plane),
            );
            arguments.add_field(pointer.clone(), &read);
            if written && !separate {
                arguments
                    .values
                    .push(format!(".{read} = {},", identifier(&write)));
            } else if used {
                let binding = number;
                arguments.pass(Slot::Read { binding, plane }, pointer, &read);
            }
        }
        let may_write = self
            .aliases(number)
            .any(|alias| self.kernel.bindings[alias].written)
            || usage.writes();
        let storage = place.written_storage();
        for (plane, scalar) in storage
            .buffers()
            .into_iter()
            .enumerate()
            .filter(|_| may_write)
        {
            let [_, write] = names(plane);
            let pointer = Pointer {
                is_filled: matches!(place.write, Write::Fresh(Storage::Linear(_))),
                ..pointer(storage, (plane, scalar), false).writable()
            };
            arguments.add_field(pointer.clone(), &write);
            if written {
                let binding = number;
                arguments.pass(Slot::Write { binding, plane }, pointer, &write);
            }
        }
        if binding.value_type.tuple == Tuple::List {
            let count = sizes.vary(&place.size).then(|| Count {
                expression: sizes.shifted(place.size[0], 1),
                is_clamped: false,
            });
            let (pointer, offsets) = (
                Pointer {
                    bytes: count.as_ref().map_or(place.size[0] + 1, |_| 1) * size_of::<i32>(),
                    count,
                    ..Pointer::to(Scalar::I32).restrict(restrict)
                },
                format!("{name}_offsets"),
            );
            arguments.add_field(pointer.clone(), &offsets);
            if used && place.entries.is_some() {
                arguments.pass(Slot::Offsets(number), pointer, &offsets);
            }
        }
        if matches!(place.write, Write::Fresh(_)) {
            arguments.fields.push(format!("bool {name}_written;"));
        }
        if may_write && matches!(place.written_storage(), Storage::Rgb(_)) {
            arguments.fields.push(format!("float {name}_pixel[4];"));
        }
    }

    fn pass_globals(&self, arguments: &mut Arguments) {
        let (program, nodes) = (self.program(), self.program().reached_nodes());
        let uses = |name: &'static str| nodes.iter().any(|&id| program[id].op == Op::Global(name));
        let real = self.real();
        if uses("Time") {
            arguments.pass(Slot::Time(real), "fpreal", "time");
        }
        if uses("TimeInc") {
            arguments.pass(Slot::TimeStep(real), "fpreal", "time_step");
        }
        if uses("Frame") || uses("SimFrame") {
            arguments.pass(Slot::Frame, "int", "frame");
        }
        if uses("Iteration") {
            arguments.add(
                Slot::IterationBase,
                Pointer::to(Scalar::I32),
                "iteration_base",
            );
            arguments.add(Slot::Iteration, "int", "iteration");
            arguments
                .values
                .push(".iteration = *kb_iteration_base + kb_iteration,".to_owned());
        }
        if self.has_worksets() {
            arguments.pass(Slot::WorksetBegin, "int", "begin");
            arguments.pass(Slot::WorksetLength, "int", "length");
        }
        if self.placement.target.check || self.is_traced {
            arguments.pass(Slot::Report, Pointer::to(Scalar::I32).writable(), "report");
        }
    }
}
