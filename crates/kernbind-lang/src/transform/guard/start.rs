//! The address at which each object starts, for guards in any function.

use super::Guard;
use crate::analysis::Object;
use crate::ir::{Id, Lifetime, Op, Program, Qualified, Space, Type, VariableId};
use crate::kernel::Method;
use crate::source::Span;

impl Guard<'_> {
    /// The address of `object`, in any function.
    pub(super) fn start(&mut self, object: Object, span: Span) -> Id {
        let program = &mut *self.program;
        let variable = match object {
            Object::Binding(binding) => {
                return program.add(
                    Op::Access(binding, Method::DATA),
                    &[],
                    Type::Void.pointer_in(Space::Global),
                    span,
                );
            }
            Object::Offsets(binding) => {
                return program.add(
                    Op::Access(binding, Method::OFFSETS),
                    &[],
                    Type::Void.pointer_in(Space::Global),
                    span,
                );
            }
            Object::Variable(variable) => variable,
            // Two literals that are spelled alike need not be one.
            Object::Text(text) => *self.texts.entry(text).or_insert_with(|| {
                let ty = Qualified {
                    space: Some(Space::Constant),
                    ..program[text].ty.clone().into()
                };
                let constant = program.declare("text", ty, Lifetime::Program, span);
                program.replace(text, |program, literal| {
                    program[constant].initial = Some(literal);
                    program.variable(constant, span)
                });
                constant
            }),
        };
        if program[variable].lifetime == Lifetime::Program {
            let place = program.variable(variable, span);
            return program.address_of(place);
        }
        let start = *self.starts.entry(variable).or_insert_with(|| {
            let start = program.declare(
                &format!("{}_start", program[variable].name),
                Type::ULONG,
                Lifetime::Entry,
                span,
            );
            // Until the variable exists, no pointer is within it.
            program[start].initial = Some(program.integer(1 << 63, Type::ULONG, span));
            start
        });
        program.variable(start, span)
    }

    /// Sets each variable of `starts` where the one whose address it holds comes into being.
    pub(super) fn record_starts(&mut self) {
        let (program, mut waiting) = (&mut *self.program, std::mem::take(&mut self.starts));
        let mut record = |program: &mut Program, variable: VariableId| {
            let (start, span) = (waiting.remove(&variable)?, program[variable].span);
            let [start, place] = [start, variable].map(|variable| program.variable(variable, span));
            let address = program.address_of(place);
            let address = program.cast(address, &Type::ULONG);
            Some(program.assign(start, address))
        };
        for function in program.reached_functions() {
            let (body, mut first) = (program[function].body, program[function].parameters.clone());
            for id in program.tree(body) {
                match program[id].op {
                    Op::Variable(variable) if program[variable].lifetime == Lifetime::Temporary => {
                        first.push(variable)
                    }
                    Op::Block | Op::Statements => {
                        for statement in std::mem::take(&mut program[id].operands) {
                            let recorded = if let Op::Declare(variable) = program[statement].op {
                                record(program, variable)
                            } else {
                                None
                            };
                            program[id]
                                .operands
                                .extend([statement].into_iter().chain(recorded));
                        }
                    }
                    _ => {}
                }
            }
            let first: Vec<Id> = first
                .into_iter()
                .filter_map(|variable| record(program, variable))
                .collect();
            program[body].operands.splice(..0, first);
        }
    }
}
