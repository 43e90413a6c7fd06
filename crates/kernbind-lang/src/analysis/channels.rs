//! Whether the channels of a picture can come to differ: grey turn to colour, or an alpha be made.
//!
//! Arithmetic that treats all of a vector's lanes alike does neither. An alpha is made by putting
//! something in the fourth lane that is neither 1 nor a picture's own alpha.

use std::collections::HashMap;

use super::{Object, Pointers};
use crate::ir::{Address, Effect, FunctionId, Id, Op, Program, Type, recurse};
use crate::kernel::Access;
use crate::source::Span;

/// Where a kernel gives a picture what it may have no channels for.
#[derive(Clone, Copy, Debug, Default)]
pub struct Additions {
    /// Where it may write colour.
    pub color: Option<Span>,
    /// Where it may write an alpha of its own.
    pub alpha: Option<Span>,
}

/// What a binding's data has.
#[derive(Clone, Copy, Debug)]
pub struct Channels {
    /// Whether its red, green and blue may differ.
    pub color: bool,
    /// Whether it is a picture with an alpha channel.
    pub alpha: bool,
}

/// What is in a vector's fourth lane, or what a scalar would be there.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Alpha {
    #[default]
    One,
    /// A picture's own, after whatever was done to its colours.
    Kept,
    /// Perhaps another constant, in all lanes. A sum starts so.
    Flat,
    Made,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Tone {
    is_colored: bool,
    alpha: Alpha,
}

const ANY: Tone = Tone {
    is_colored: true,
    alpha: Alpha::Made,
};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Holder {
    Value(Id),
    Memory(Object),
    Result(FunctionId),
}

struct Tones<'a> {
    program: &'a Program,
    pointers: &'a Pointers,
    held: HashMap<Holder, Tone>,
    has_changed: bool,
}

/// What `program` may write through the bindings `names`. `channels` has an entry for each binding.
pub(crate) fn additions(
    program: &Program,
    pointers: &Pointers,
    channels: &[Channels],
    names: &[usize],
) -> Additions {
    let of_data = |(binding, has): (usize, &Channels)| {
        (
            Holder::Memory(Object::Binding(binding)),
            Tone {
                is_colored: has.color,
                alpha: match has.alpha && !names.contains(&binding) {
                    true => Alpha::Made,
                    false => Alpha::Kept,
                },
            },
        )
    };
    let mut tones = Tones {
        program,
        pointers,
        held: channels.iter().enumerate().map(of_data).collect(),
        has_changed: true,
    };
    for constant in program.reached_constants() {
        if let Some(root) = program[constant].initial {
            program
                .tree(root)
                .into_iter()
                .for_each(|id| tones.visit(program.entry, id));
            tones.join(Holder::Memory(Object::Variable(constant)), tones.of(root));
        }
    }
    let functions = program.reached_functions().into_iter();
    let mut functions: Vec<_> = functions
        .map(|function| (function, program.tree(program[function].body)))
        .collect();
    while std::mem::take(&mut tones.has_changed) {
        functions.reverse();
        for (function, nodes) in &functions {
            nodes.iter().for_each(|&id| tones.visit(*function, id));
        }
    }
    let mut additions = Additions::default();
    for id in program.reached_nodes() {
        if let (Op::Access(binding, method), &[.., value]) = program.parts(id)
            && method.access.writes()
            && names.contains(binding)
        {
            let (tone, span) = (tones.of(value), program[id].span);
            additions.color = additions.color.or(tone.is_colored.then_some(span));
            additions.alpha = additions
                .alpha
                .or((tone.alpha > Alpha::Kept).then_some(span));
        }
    }
    additions
}

/// Whether `whole` is a `part`, or an array of them. Memory that is read as any other type has its lanes mixed.
fn is_or_lists(whole: &Type, part: &Type) -> bool {
    whole == part || matches!(whole, Type::Array(element, _) if is_or_lists(element, part))
}

impl Tone {
    fn or(self, other: Self) -> Self {
        Self {
            is_colored: self.is_colored || other.is_colored,
            alpha: self.alpha.max(other.alpha),
        }
    }
}

impl Tones<'_> {
    fn get(&self, holder: Holder) -> Tone {
        self.held.get(&holder).copied().unwrap_or_default()
    }

    fn of(&self, id: Id) -> Tone {
        self.get(Holder::Value(id))
    }

    fn any_of(&self, ids: &[Id]) -> Tone {
        ids.iter()
            .fold(Tone::default(), |all, &id| all.or(self.of(id)))
    }

    fn join(&mut self, holder: Holder, tone: Tone) {
        let (old, new) = (self.get(holder), self.get(holder).or(tone));
        self.has_changed |= old != new;
        self.held.insert(holder, new);
    }

    fn store(&mut self, reach: Address, tone: Tone) {
        for object in self.pointers.objects(reach) {
            self.join(Holder::Memory(object), tone);
        }
    }

    fn visit(&mut self, function: FunctionId, id: Id) {
        let program = self.program;
        let (is_vector, made) = (
            program[id].ty.is_vector(),
            Tone {
                is_colored: false,
                alpha: Alpha::Made,
            },
        );
        let tone = match program.parts(id) {
            (&Op::Declare(variable), &[value]) => {
                return self.store(Address::Variable(variable), self.of(value));
            }
            (Op::Return, &[value]) => return self.join(Holder::Result(function), self.of(value)),
            (op, _) if op.is_statement() => return,
            (&Op::Call(callee), arguments) => {
                for (&argument, &parameter) in arguments.iter().zip(&program[callee].parameters) {
                    self.store(Address::Variable(parameter), self.of(argument));
                }
                self.get(Holder::Result(callee))
            }
            (&Op::Assign(operator), &[place, value]) => {
                let tone = match operator {
                    None => self.of(value),
                    Some(_) if is_vector => self.lanewise(&[place, value]),
                    Some(_) => made,
                };
                self.store(program.reach(place), self.in_whole(place, tone));
                tone
            }
            (Op::Step { .. }, &[place]) => {
                let tone = if is_vector { self.of(place) } else { made };
                self.store(program.reach(place), self.in_whole(place, tone));
                tone
            }
            (&Op::Access(binding, method), arguments) if method.access != Access::Raw => {
                let data = Holder::Memory(Object::Binding(binding));
                match arguments.last().filter(|_| method.access.writes()) {
                    Some(&value) => self.join(
                        data,
                        Tone {
                            alpha: Alpha::Kept,
                            ..self.of(value)
                        },
                    ),
                    None if !is_vector => return self.join(Holder::Value(id), made),
                    None => {}
                }
                if method.gives == 'T' {
                    self.get(data)
                } else {
                    ANY
                }
            }
            (Op::Variable(_) | Op::Deref | Op::Index, _) if program.whole(id).is_none() => {
                let of = |object: Object| match object {
                    Object::Variable(variable)
                        if is_or_lists(&program[variable].ty.ty, &program[id].ty) =>
                    {
                        self.get(Holder::Memory(object))
                    }
                    _ => ANY,
                };
                self.pointers
                    .objects(program.reach(id))
                    .into_iter()
                    .fold(Tone::default(), |all, object| all.or(of(object)))
            }
            (Op::Member(_), &[whole]) if program.is_in_union(whole) => ANY,
            (Op::Swizzle(_) | Op::Vector, _) => self.assembled(id),
            (Op::Member(_) | Op::Index, &[whole, ..]) if !program[whole].ty.is_vector() => {
                self.of(whole)
            }
            (Op::Comma | Op::Statements, &[.., value]) => self.of(value),
            (Op::Select, &[condition, ..]) if !program[condition].ty.is_vector() => {
                self.any_of(&program[id].operands[1..])
            }
            (Op::Aggregate(_), values) => self.any_of(values),
            (Op::Convert { .. }, &[value]) if is_vector && !program[value].ty.is_vector() => {
                self.splat(value)
            }
            (Op::Convert { .. }, &[value]) => self.of(value),
            (
                Op::Binary(_) | Op::Unary(_) | Op::Select | Op::Builtin(_, Effect::Lanewise),
                operands,
            ) if is_vector => self.lanewise(operands),
            (Op::Builtin(name, _), operands) if is_vector && name.ends_with("normalize") => {
                self.lanewise(operands)
            }
            (op, operands) => {
                if matches!(
                    op,
                    Op::Opaque(_) | Op::Builtin(_, Effect::Store(_) | Effect::Output)
                ) {
                    self.pointers
                        .reachable(operands)
                        .into_iter()
                        .for_each(|object| self.join(Holder::Memory(object), ANY));
                }
                match program.real_constant(id).filter(|_| operands.is_empty()) {
                    Some(1.0) => Tone::default(),
                    _ if is_vector => ANY,
                    _ => made,
                }
            }
        };
        self.join(Holder::Value(id), tone);
    }

    fn lanewise(&self, operands: &[Id]) -> Tone {
        let vectors: Vec<Id> = operands
            .iter()
            .copied()
            .filter(|&id| self.program[id].ty.is_vector())
            .collect();
        let tone = self.any_of(&vectors);
        let is_kept = tone.alpha != Alpha::Made
            && vectors
                .iter()
                .any(|&id| self.of(id).alpha == Alpha::Kept || !self.is_literal(id));
        Tone {
            alpha: if is_kept {
                Alpha::Kept
            } else {
                tone.alpha.max(Alpha::Flat)
            },
            ..tone
        }
    }

    fn is_literal(&self, id: Id) -> bool {
        self.program
            .real_constant(self.program.unconverted(id))
            .is_some()
    }

    fn splat(&self, value: Id) -> Tone {
        let alpha = match self.program.real_constant(value) {
            Some(1.0) => Alpha::One,
            Some(_) => Alpha::Flat,
            None => Alpha::Kept,
        };
        Tone {
            is_colored: false,
            alpha,
        }
    }

    /// Where each lane of `id` comes from: a value, and which of its lanes.
    fn sources(&self, id: Id) -> Vec<(Id, usize)> {
        match self.program.parts(id) {
            (Op::Swizzle(lanes), &[whole]) => {
                let all = recurse(|| self.sources(whole));
                lanes.iter().map(|&lane| all[lane]).collect()
            }
            (Op::Vector, parts) => parts
                .iter()
                .flat_map(|&part| recurse(|| self.sources(part)))
                .collect(),
            _ => (0..self.program[id].ty.lanes())
                .map(|lane| (id, lane))
                .collect(),
        }
    }

    /// The tone of a swizzle or a vector literal.
    fn assembled(&self, id: Id) -> Tone {
        let sources = self.sources(id);
        let is_grey = |id: Id| self.program[id].ty.lanes() >= 3 && !self.of(id).is_colored;
        let is_like_first = |&(value, lane): &(Id, usize)| {
            self.is_same(value, sources[0].0)
                && (lane == sources[0].1 || is_grey(value) && lane.max(sources[0].1) < 3)
        };
        let alpha = |(value, lane): (Id, usize)| match self.program[value].ty.lanes() {
            1 => self.of(value).alpha,
            _ if lane == 3 => self.of(value).alpha,
            _ => Alpha::Made,
        };
        match sources[..] {
            [only] => Tone {
                is_colored: false,
                alpha: alpha(only),
            },
            _ if sources.iter().all(is_like_first) => self.splat(sources[0].0),
            // Grey that is read as colour has its grey for an alpha, so any other alpha needs channels too.
            [_, _, _, last] => Tone {
                is_colored: !sources[..3].iter().all(is_like_first) || alpha(last) != Alpha::Kept,
                alpha: alpha(last),
            },
            [_, _] => ANY,
            _ => Tone {
                is_colored: true,
                alpha: Alpha::Kept,
            },
        }
    }

    /// What storing a value of `tone` in `place` does to the variable that it is part of.
    fn in_whole(&self, place: Id, tone: Tone) -> Tone {
        let program = self.program;
        match program.parts(place) {
            (Op::Swizzle(lanes), _) => match lanes[..] {
                [3] => Tone {
                    is_colored: false,
                    ..tone
                },
                [0..3, 0..3, 0..3] => Tone {
                    alpha: Alpha::One,
                    ..tone
                },
                [0..3, 0..3, 0..3, 3] => tone,
                _ if lanes.contains(&3) => ANY,
                _ => Tone {
                    is_colored: true,
                    alpha: Alpha::One,
                },
            },
            (Op::Variable(_) | Op::Member(_), _) if !program.is_in_union(place) => tone,
            _ if program[place].ty.lanes() >= 3 => tone,
            _ => ANY,
        }
    }

    /// Whether two trees certainly have one value.
    fn is_same(&self, one: Id, other: Id) -> bool {
        let ((op, operands), (other_op, others)) =
            (self.program.parts(one), self.program.parts(other));
        one == other
            || op == other_op
                && !op.has_effect()
                && operands.len() == others.len()
                && operands
                    .iter()
                    .zip(others)
                    .all(|(&one, &other)| recurse(|| self.is_same(one, other)))
    }
}
