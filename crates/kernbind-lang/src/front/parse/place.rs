//! Subscripts, members, swizzles and addresses.

use super::{Parser, Result};
use crate::diagnostic::{Diagnostic, listing};
use crate::front::Token;
use crate::ir::{Id, Op, Space, Type};
use crate::source::Span;

/// The lanes that `word` picks from a vector of `lanes`, whether or not it has them all.
pub(super) fn swizzle(word: &str, lanes: usize) -> Option<Vec<usize>> {
    let (half, letters) = (lanes.div_ceil(2), |set: &str| {
        word.chars()
            .map(|letter| set.find(letter))
            .collect::<Option<Vec<_>>>()
    });
    let numbered = || {
        word.strip_prefix(['s', 'S'])?
            .chars()
            .map(|digit| Some(digit.to_digit(16)? as usize))
            .collect()
    };
    let picked = match word {
        "lo" => (0..half).collect(),
        "hi" => (half..2 * half).collect(),
        "even" => (0..half).map(|lane| 2 * lane).collect(),
        "odd" => (0..half).map(|lane| 2 * lane + 1).collect(),
        _ => letters("xyzw")
            .or_else(|| letters("rgba"))
            .or_else(numbered)?,
    };
    Some(picked).filter(|picked: &Vec<usize>| !picked.is_empty())
}

impl Parser<'_> {
    pub(super) fn dereference(&mut self, pointer: Id, span: Span) -> Result<Id> {
        let pointer = self.decay(pointer);
        match self.ty(pointer) {
            Type::Pointer(pointee) => self
                .require_complete(&pointee.ty)
                .map(|()| self.program.dereference(pointer)),
            Type::Unknown => Ok(self.opaque_part(&["(*", ")"], &[pointer])),
            _ => Err(Diagnostic::at(
                span,
                format!("{} is no pointer", self.describe(pointer)),
            )),
        }
    }

    /// A part of what an opaque call returned.
    fn opaque_part(&mut self, pieces: &[&str], operands: &[Id]) -> Id {
        let pieces = pieces.iter().map(|&piece| piece.to_owned()).collect();
        self.program.add(
            Op::Opaque(pieces),
            operands,
            Type::Unknown,
            self.program[operands[0]].span,
        )
    }

    pub(super) fn subscript(&mut self, base: Id, index: Id) -> Result<Id> {
        if matches!(self.ty(index), Type::Pointer(_) | Type::Array(..)) && self.ty(base).is_scalar()
        {
            return self.subscript(index, base);
        }
        let is_open = matches!(self.ty(base), Type::Array(_, 0))
            || matches!(self.program[base].op, Op::Text(_));
        let (base, span) = (
            if is_open { self.decay(base) } else { base },
            self.program[base].span,
        );
        let index = self.whole_number(index, "a subscript")?;
        let ty = match self.ty(base) {
            Type::Pointer(pointee) => self
                .require_complete(&pointee.ty)
                .map(|()| pointee.ty.clone())?,
            Type::Array(element, _) => (*element).clone(),
            Type::Number(scalar, lanes @ 2..) => {
                let lane = self
                    .program
                    .constant(index)
                    .filter(|lane| (0..lanes as i128).contains(lane));
                if let Some(lane) = lane {
                    return Ok(self.pick(base, vec![lane as usize]));
                }
                Type::Number(scalar, 1)
            }
            Type::Unknown => return Ok(self.opaque_part(&["(", ")[", "]"], &[base, index])),
            _ => {
                return Err(Diagnostic::at(
                    span,
                    format!("{} has no elements", self.describe(base)),
                ));
            }
        };
        Ok(self.program.add(Op::Index, &[base, index], ty, span))
    }

    /// Some lanes of `vector`.
    pub(super) fn pick(&mut self, mut vector: Id, mut lanes: Vec<usize>) -> Id {
        if let (Op::Swizzle(first), &[whole]) = self.program.parts(vector) {
            (vector, lanes) = (whole, lanes.iter().map(|&lane| first[lane]).collect());
        }
        let ty = self
            .ty(vector)
            .scalar()
            .map_or(Type::Unknown, |scalar| Type::Number(scalar, lanes.len()));
        self.program
            .add(Op::Swizzle(lanes), &[vector], ty, self.program[vector].span)
    }

    pub(super) fn member(&mut self, whole: Id, name: &Token) -> Result<Id> {
        let (ty, word) = (self.ty(whole), &*name.text);
        let missing = Diagnostic::at(
            self.span_of(name),
            format!("{} has no `.{word}`", self.describe(whole)),
        );
        match ty {
            Type::Number(_, lanes @ 2..) => {
                let mut picked = swizzle(word, lanes).ok_or_else(|| {
                    missing
                        .clone()
                        .help("a vector has components such as `.x`, `.xy`, `.rgb` and `.s0`")
                })?;
                // The halves of three lanes take in a fourth, whose value is not defined.
                if lanes == 3 && ["hi", "odd"].contains(&word) {
                    picked[1] = picked[0];
                }
                if picked.iter().any(|&lane| lane >= lanes)
                    || !crate::kernel::is_vector_size(picked.len())
                {
                    return Err(missing.help(format!(
                        "it has {lanes} components, and a vector has 2, 3, 4, 8 or 16"
                    )));
                }
                Ok(self.pick(whole, picked))
            }
            Type::Record(record) => {
                let names = || {
                    self.program[record]
                        .members
                        .iter()
                        .filter_map(|member| member.name.as_deref())
                };
                let path = self.member_path(&ty, word).ok_or_else(|| {
                    missing.suggest(word, names(), format!("it has {}", listing(names())))
                })?;
                Ok(path
                    .into_iter()
                    .fold(whole, |whole, index| self.member_at(whole, index)))
            }
            Type::Pointer(_) => Err(missing.help("write `->` after a pointer")),
            Type::Unknown => Ok(self.opaque_part(&["(", &format!(").{word}")], &[whole])),
            _ => Err(missing),
        }
    }

    fn member_at(&mut self, whole: Id, index: usize) -> Id {
        let ty = match self.ty(whole) {
            Type::Record(record) => self.program[record].members[index].ty.ty.clone(),
            _ => Type::Unknown,
        };
        // An array is only ever used through its address.
        let whole = if ty.is_array() && !self.program.is_place(whole) {
            self.materialize(whole)
        } else {
            whole
        };
        self.program
            .add(Op::Member(index), &[whole], ty, self.program[whole].span)
    }

    /// A place that holds `value`.
    fn materialize(&mut self, value: Id) -> Id {
        let mut effects = Vec::new();
        let temporary = self.program.spill("value", value, &mut effects);
        let address = self.program.address_of(temporary);
        let pointer = self.program.sequence(effects, address);
        self.program.dereference(pointer)
    }

    /// `(T){…}`, given the value in the braces.
    pub(super) fn compound_literal(&mut self, value: Id) -> Id {
        if !self.ty(value).is_array() {
            return value;
        }
        let wrapper = self.wrapper(self.ty(value).into());
        let wrapped = self.program.add(
            Op::Aggregate(vec![0]),
            &[value],
            wrapper,
            self.program[value].span,
        );
        self.member_at(wrapped, 0)
    }

    pub(super) fn address(&mut self, place: Id) -> Result<Id> {
        let span = self.program[place].span;
        let place = if matches!(self.program[place].op, Op::Aggregate(_)) {
            self.materialize(place)
        } else {
            place
        };
        if self.is_of_binding(place) || !self.program.is_place(place) {
            return Err(
                Diagnostic::at(span, "this has no address").help("copy it into a variable first")
            );
        }
        if self
            .program
            .whole(place)
            .is_some_and(|whole| self.ty(whole).is_vector())
        {
            return Err(Diagnostic::at(span, "a vector's component has no address")
                .help("take the whole vector's, as in `(float *)&v + 1`"));
        }
        self.note_change(place);
        Ok(self.program.address_of(place))
    }

    pub(super) fn require_writable(&mut self, place: Id) -> Result<()> {
        let refuse = |reason: &str| {
            Err(Diagnostic::at(self.program[place].span, "this cannot be assigned to").help(reason))
        };
        let qualified = self.program.qualified(place);
        let is_repeating = |id: Id| matches!(&self.program[id].op, Op::Swizzle(lanes) if (1..lanes.len()).any(|at| lanes[..at].contains(&lanes[at])));
        if self.ty(place) == Type::Unknown && matches!(self.program[place].op, Op::Variable(_)) {
        } else if !self.program.is_place(place) {
            return refuse("it is a value, and not a variable");
        } else if qualified.is_const
            || qualified.space.map(|space| self.spaces.find(space)) == Some(Space::Constant)
        {
            return refuse("it is constant");
        } else if qualified.ty.is_array() {
            return refuse("it is an array; assign to its elements");
        } else if self.program.path(place).any(is_repeating) {
            return refuse("it names a component twice");
        }
        self.note_change(place);
        Ok(())
    }

    /// Notes that the variable that `place` is in may change.
    pub(super) fn note_change(&mut self, place: Id) {
        if let Op::Variable(variable) = self.program[self.program.root(place)].op {
            self.changed.insert(variable);
        }
    }
}
