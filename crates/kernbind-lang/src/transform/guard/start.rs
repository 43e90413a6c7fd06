//! The address at which each object starts, for guards in any function.

use std::collections::BTreeSet;

use super::Guard;
use crate::analysis::Object;
use crate::ir::{Id, Lifetime, Op, Qualified, Space, Type, VariableId, recurse};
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

    /// Sets each variable of `starts` wherever the one whose address it holds comes into scope.
    pub(super) fn record_starts(&mut self) {
        for function in self.program.reached_functions() {
            let (body, program) = (self.program[function].body, &*self.program);
            let temporaries =
                program
                    .tree(body)
                    .into_iter()
                    .filter_map(|id| match program[id].op {
                        Op::Variable(variable)
                            if program[variable].lifetime == Lifetime::Temporary =>
                        {
                            Some(variable)
                        }
                        _ => None,
                    });
            let first: BTreeSet<VariableId> = temporaries
                .chain(program[function].parameters.clone())
                .collect();
            self.record_within(body, &mut Vec::new());
            let first: Vec<Id> = first
                .into_iter()
                .filter_map(|variable| self.record(variable))
                .collect();
            self.program[body].operands.splice(..0, first);
        }
    }

    /// Records after each declaration within `id`, and after each label, since a jump may pass those `in_scope`.
    fn record_within(&mut self, id: Id, in_scope: &mut Vec<VariableId>) {
        let (outer, mut operands) = (in_scope.len(), Vec::new());
        let is_list = matches!(self.program[id].op, Op::Block | Op::Statements);
        for operand in std::mem::take(&mut self.program[id].operands) {
            recurse(|| self.record_within(operand, in_scope));
            let entering = match self.program[operand].op {
                Op::Declare(variable) if is_list && self.starts.contains_key(&variable) => {
                    in_scope.push(variable);
                    &in_scope[in_scope.len() - 1..]
                }
                Op::Label(_) | Op::Case if is_list => &in_scope[..],
                _ => &[],
            };
            operands.push(operand);
            operands.extend(
                entering
                    .iter()
                    .filter_map(|&variable| self.record(variable)),
            );
        }
        self.program[id].operands = operands;
        in_scope.truncate(outer);
    }

    /// The statement that records where `variable` starts, if a guard asks.
    fn record(&mut self, variable: VariableId) -> Option<Id> {
        let (program, start) = (&mut *self.program, *self.starts.get(&variable)?);
        let span = program[variable].span;
        let [start, place] = [start, variable].map(|variable| program.variable(variable, span));
        let address = program.address_of(place);
        let address = program.cast(address, &Type::ULONG);
        Some(program.assign(start, address))
    }
}
