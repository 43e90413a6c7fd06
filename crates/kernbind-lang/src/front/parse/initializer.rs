//! Initial values, with braces, designators, and braces that are left out.

use std::collections::BTreeMap;

use super::{Parser, Result};
use crate::diagnostic::Diagnostic;
use crate::ir::{Id, Op, Type, recurse, wrap};
use crate::source::Span;

/// An array or struct, as far as it has been given.
enum Draft {
    Value(Id),
    Parts(BTreeMap<usize, Draft>),
}

impl Draft {
    /// Each step of `path` is a part's number, and whether it is a union's, which takes the place of the others.
    fn insert(&mut self, path: &[(usize, bool)], value: Id) {
        match (path, &mut *self) {
            ([], _) => *self = Self::Value(value),
            (&[(first, is_of_union), ref rest @ ..], Self::Parts(parts)) => {
                if is_of_union {
                    parts.retain(|&other, _| other == first);
                }
                parts
                    .entry(first)
                    .or_insert(Self::Parts(BTreeMap::new()))
                    .insert(rest, value);
            }
            (_, Self::Value(_)) => {
                *self = Self::Parts(BTreeMap::new());
                self.insert(path, value);
            }
        }
    }
}

impl Parser<'_> {
    /// Reads a value for a `ty`. An array of open length gets its length from it.
    pub(super) fn initializer(&mut self, ty: &Type) -> Result<Id> {
        let span = self.here();
        if !self.accept("{") {
            let value = self.assignment()?;
            return self.whole_value(value, ty);
        }
        if matches!(ty, Type::Array(..) | Type::Record(_)) {
            return recurse(|| self.aggregate(ty, span));
        }
        let mut parts = Vec::new();
        while !self.accept("}") {
            let lane = ty
                .scalar()
                .map_or(Type::Unknown, |scalar| Type::Number(scalar, 1));
            parts.push(if self.peek().is("{") {
                recurse(|| self.initializer(&lane))?
            } else {
                self.assignment()?
            });
            self.end_of_element()?;
        }
        match parts[..] {
            _ if ty.is_vector() => {
                let given: usize = parts.iter().map(|&part| self.ty(part).lanes()).sum();
                parts.extend((given..ty.lanes()).map(|_| self.program.integer(0, Type::INT, span)));
                self.vector(ty, parts, span)
            }
            [] => Ok(self.program.zero(ty, span)),
            [only] => self.convert(only, ty),
            [first, ..] if *ty == Type::Unknown => Ok(first),
            [_, extra, ..] => Err(Diagnostic::at(
                self.program[extra].span,
                format!("{} takes one value", self.describe_type(ty)),
            )),
        }
    }

    fn end_of_element(&mut self) -> Result<()> {
        if self.peek().is("}") {
            Ok(())
        } else {
            self.expect(",")
        }
    }

    /// Whether `value` is a string, and `ty` an array that it can fill.
    fn is_text_for(&self, value: Id, ty: &Type) -> bool {
        matches!((&self.program[value].op, ty), (Op::Text(_), Type::Array(element, _)) if element.is_integer() && self.program.size_of(element) == 1)
    }

    fn whole_value(&mut self, value: Id, ty: &Type) -> Result<Id> {
        let (Op::Text(bytes), Type::Array(element, length), true) = (
            self.program[value].op.clone(),
            ty,
            self.is_text_for(value, ty),
        ) else {
            return self.convert(value, ty);
        };
        let length = if *length == 0 {
            bytes.len() + 1
        } else {
            *length
        };
        let (span, scalar) = (
            self.program[value].span,
            element.scalar().unwrap_or(kernbind_types::Scalar::I8),
        );
        let letters = bytes.iter().take(length);
        let letters: Vec<Id> = letters
            .map(|&byte| {
                self.program
                    .integer(wrap(byte.into(), scalar), (**element).clone(), span)
            })
            .collect();
        Ok(self.program.add(
            Op::Aggregate((0..letters.len()).collect()),
            &letters,
            Type::Array(element.clone(), length),
            span,
        ))
    }

    /// The type of element or member number `index` of a `ty`, if it has one.
    fn part(&self, ty: &Type, index: usize) -> Option<Type> {
        match ty {
            Type::Array(element, length) => {
                (index < *length || *length == 0).then(|| (**element).clone())
            }
            Type::Record(record) => Some(self.program[*record].members.get(index)?.ty.ty.clone()),
            _ => None,
        }
    }

    fn part_at(&self, ty: &Type, path: &[usize]) -> Option<Type> {
        path.iter()
            .try_fold(ty.clone(), |whole, &index| self.part(&whole, index))
    }

    fn is_union_at(&self, ty: &Type, path: &[usize]) -> bool {
        matches!(self.part_at(ty, path), Some(Type::Record(record)) if self.program[record].is_union)
    }

    /// Reads from after a `{` to after its `}`. `path` leads to the part that the next value is for.
    fn aggregate(&mut self, ty: &Type, span: Span) -> Result<Id> {
        let (mut draft, mut path) = (Draft::Parts(BTreeMap::new()), vec![0]);
        while !self.accept("}") {
            if self.peek().is_any(&[".", "["]) {
                path = self.designation(ty)?;
            }
            let Some(mut part) = self.part_at(ty, &path) else {
                let warning = Diagnostic::at(
                    self.here(),
                    format!(
                        "{} has no room for this value, which is ignored",
                        self.describe_type(ty)
                    ),
                );
                self.faults.warnings.push(warning);
                self.initializer(&Type::Unknown)?;
                self.end_of_element()?;
                continue;
            };
            let value = if self.peek().is("{") {
                self.initializer(&part)?
            } else {
                let value = self.assignment()?;
                if path == [0] && self.is_text_for(value, ty) && self.accept("}") {
                    return self.whole_value(value, ty);
                }
                while part != self.ty(value)
                    && !self.is_text_for(value, &part)
                    && let Some(first) = self.part(&part, 0)
                {
                    part = first;
                    path.push(0);
                }
                self.whole_value(value, &part)?
            };
            let step = |depth: usize| (path[depth], self.is_union_at(ty, &path[..depth]));
            draft.insert(&Vec::from_iter((0..path.len()).map(step)), value);
            self.step_on(ty, &mut path);
            self.end_of_element()?;
        }
        let value = self.build(draft, ty, span);
        self.checked(self.ty(value))?;
        Ok(value)
    }

    /// Reads `.a[2] =`.
    fn designation(&mut self, ty: &Type) -> Result<Vec<usize>> {
        let (mut path, mut part) = (Vec::new(), ty.clone());
        while !self.accept("=") {
            let span = self.here();
            let steps = if self.accept(".") {
                let name = self.identifier()?;
                self.member_path(&part, &name.text)
            } else {
                self.expect("[")?;
                let index = self.conditional()?;
                self.expect("]")?;
                let index = usize::try_from(self.constant(index, "an element's number")?).ok();
                index
                    .filter(|&index| part.is_array() && index < super::type_name::MAX_BYTES)
                    .map(|index| vec![index])
            };
            let inner = steps.and_then(|steps| Some((self.part_at(&part, &steps)?, steps)));
            let (inner, steps) = inner.ok_or_else(|| {
                Diagnostic::at(
                    span,
                    format!("{} has no such part", self.describe_type(&part)),
                )
            })?;
            part = inner;
            path.extend(steps);
        }
        Ok(path)
    }

    /// Moves `path` to the next part, out of any that is full.
    fn step_on(&self, ty: &Type, path: &mut Vec<usize>) {
        while let Some(last) = path.pop() {
            let is_union = self.is_union_at(ty, path);
            path.push(if is_union { usize::MAX } else { last + 1 });
            if path.len() == 1 || self.part_at(ty, path).is_some() {
                return;
            }
            path.pop();
        }
    }

    fn build(&mut self, draft: Draft, ty: &Type, span: Span) -> Id {
        let parts = match draft {
            Draft::Value(value) => return value,
            Draft::Parts(parts) => parts,
        };
        let positions: Vec<usize> = parts.keys().copied().collect();
        let mut values = Vec::new();
        for (index, draft) in parts {
            let part = self.part(ty, index).unwrap_or(Type::Unknown);
            values.push(recurse(|| self.build(draft, &part, span)));
        }
        let ty = match ty {
            Type::Array(element, 0) => {
                Type::Array(element.clone(), positions.last().map_or(0, |last| last + 1))
            }
            _ => ty.clone(),
        };
        self.program
            .add(Op::Aggregate(positions), &values, ty, span)
    }
}
