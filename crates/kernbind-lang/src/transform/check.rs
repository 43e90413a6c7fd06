//! `--check`: has the kernel report where it goes wrong. Bounds guards report through this too.

use crate::analysis::Update;
use crate::front::Facts;
use crate::ir::{Address, Binary, Id, Op, Program, Type};
use crate::kernel::{Access, Form, Method};
use crate::source::Span;

/// The most numbers of one binding whose updates are watched.
const MOST_WATCHED: usize = 1 << 20;

/// A place in the text that a report can name.
#[derive(Clone, Debug)]
pub(crate) struct Site {
    pub span: Span,
    /// The array, if it is no binding's.
    pub array: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Checks {
    pub sites: Vec<Site>,
    /// How many `int`s record who updated what.
    pub watched: usize,
}

impl Checks {
    /// A constant that stands for a new site.
    fn site(&mut self, program: &mut Program, span: Span, array: Option<String>) -> Id {
        self.sites.push(Site { span, array });
        program.integer(self.sites.len() as i128 - 1, Type::INT, span)
    }

    /// A call that reports `index` as out of range, and is false. `subject` is a binding's number, or one past the last.
    pub(super) fn stray(
        &mut self,
        program: &mut Program,
        subject: usize,
        array: Option<String>,
        index: Id,
        span: Span,
    ) -> Id {
        let arguments = [
            program.integer(subject as i128, Type::INT, span),
            self.site(program, span, array),
            program.cast(index, &Type::LONG),
        ];
        program.add(Op::Support("kb_stray"), &arguments, Type::Bool, span)
    }

    /// Tells each accessor where it is called from, once its arguments are worked out.
    pub fn mark_accesses(&mut self, program: &mut Program) {
        for id in program.reached_nodes() {
            let (Op::Access(binding, method), span) = (program[id].op.clone(), program[id].span)
            else {
                continue;
            };
            if matches!(method.access, Access::None | Access::Raw) || method.form == Form::Constant
            {
                continue;
            }
            program.replace(id, |program, access| {
                let mut effects = Vec::new();
                for argument in program[access].operands.clone() {
                    if program.has_effects(argument) {
                        program.replace(argument, |program, value| {
                            program.spill("argument", value, &mut effects)
                        });
                    }
                }
                let slot = 2 * binding + usize::from(method.access.writes());
                let arguments = [
                    program.integer(slot as i128, Type::INT, span),
                    self.site(program, span, None),
                ];
                effects.push(program.add(Op::Support("kb_mark"), &arguments, Type::Void, span));
                program.sequence(effects, access)
            });
        }
    }

    /// Has each of `updates` note which element makes it, so that a second one is found out.
    pub fn watch_updates(
        &mut self,
        program: &mut Program,
        updates: &[Update],
        facts: &Facts,
        sizes: &[usize],
    ) {
        for updates in updates.chunk_by(|one, other| one.binding == other.binding) {
            let binding = updates[0].binding;
            let (shape, size) = (facts.shapes[binding], sizes[binding]);
            let count = (shape.bytes / size)
                .max(shape.len * shape.tuple_size)
                .min(MOST_WATCHED);
            for &Update { by, .. } in updates {
                let span = program[by].span;
                program.replace(by, |program, update| {
                    let mut effects = Vec::new();
                    let number = number_updated(
                        program,
                        update,
                        binding,
                        [shape.tuple_size, size],
                        &mut effects,
                    );
                    let constants = [binding, self.watched, count]
                        .map(|value| program.integer(value as i128, Type::INT, span));
                    let arguments =
                        [&constants[..], &[self.site(program, span, None), number]].concat();
                    effects.push(program.add(
                        Op::Support("kb_watch"),
                        &arguments,
                        Type::Void,
                        span,
                    ));
                    program.sequence(effects, update)
                });
            }
            self.watched += count;
        }
    }
}

/// Which number of `binding` the node `update` stores to, once `effects` have run.
fn number_updated(
    program: &mut Program,
    update: Id,
    binding: usize,
    [tuple_size, size]: [usize; 2],
    effects: &mut Vec<Id>,
) -> Id {
    let (span, operands) = (program[update].span, program[update].operands.clone());
    let mut once = |program: &mut Program, id: Id| {
        program.replace(id, |program, value| program.spill("value", value, effects));
        program.copy(id)
    };
    let (operator, amount, unit) = match (
        &program[update].op,
        &operands[..],
        program.reach(operands[0]),
    ) {
        (Op::Access(..), &[element, _], _) => {
            (Binary::Multiply, once(program, element), tuple_size)
        }
        (Op::Assign(_) | Op::Step { .. }, _, Address::Pointer { pointer, index, .. }) => {
            let (base, index) = (
                once(program, pointer),
                index.map(|index| once(program, index)),
            );
            let address = index.map_or(base, |index| program.binary(Binary::Add, base, index));
            let data = program.add(
                Op::Access(binding, Method::DATA),
                &[],
                program[pointer].ty.clone(),
                span,
            );
            let [address, data] = [address, data].map(|pointer| program.cast(pointer, &Type::LONG));
            (
                Binary::Divide,
                program.binary(Binary::Subtract, address, data),
                size,
            )
        }
        _ => return program.integer(0, Type::LONG, span),
    };
    let (amount, unit) = (
        program.cast(amount, &Type::LONG),
        program.integer(unit as i128, Type::LONG, span),
    );
    program.binary(operator, amount, unit)
}
