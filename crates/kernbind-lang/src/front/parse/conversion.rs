//! C's conversions, OpenCL's for vectors, and casts.

use kernbind_types::Scalar;

use super::{Parser, Result};
use crate::diagnostic::Diagnostic;
use crate::ir::{Id, Op, Type, wrap};
use crate::source::Span;

pub(super) const VECTOR_HELP: &str = "the tuple sizes or types differ; take components as in `.xyz`, add some as in \
    `(float4)(v, 1)`, or change the type as in `convert_float2(v)` or `convert_int2(v)`";

/// How far a conversion goes, for choosing among overloads.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Rank {
    Exact,
    Promotion,
    Conversion,
    /// From a scalar to a vector.
    Splat,
    /// Between pointers to different types, which C only warns of.
    Reinterpretation,
}

/// The type that C computes in for a `scalar` alone.
pub(super) fn promoted(scalar: Scalar) -> Scalar {
    if !scalar.is_float() && scalar.size() < 4 {
        Scalar::I32
    } else {
        scalar
    }
}

/// The type that C computes in for two scalars.
pub(super) fn common(one: Scalar, other: Scalar) -> Scalar {
    let rank = |scalar: &Scalar| (scalar.is_float(), scalar.size(), scalar.is_unsigned());
    std::cmp::max_by_key(promoted(one), promoted(other), rank)
}

impl Parser<'_> {
    /// `value`, or if it is an array, the address of its first element.
    pub(super) fn decay(&mut self, value: Id) -> Id {
        let Type::Array(element, _) = self.ty(value) else {
            return value;
        };
        self.note_change(value);
        let ty = self
            .program
            .qualified(value)
            .with((*element).clone())
            .pointer();
        self.program
            .add(Op::Address, &[value], ty, self.program[value].span)
    }

    pub(super) fn promote(&mut self, value: Id) -> Result<Id> {
        match self.ty(value) {
            ty @ (Type::Bool | Type::Number(_, 1)) => self.convert(
                value,
                &Type::Number(ty.scalar().map_or(Scalar::I32, promoted), 1),
            ),
            Type::Number(..) | Type::Unknown => Ok(value),
            _ => Err(Diagnostic::at(
                self.program[value].span,
                format!("expected a number, and found {}", self.describe(value)),
            )),
        }
    }

    /// `value`, if it can be true or false.
    pub(super) fn condition(&mut self, value: Id) -> Result<Id> {
        let value = self.decay(value);
        let problem = || {
            Diagnostic::at(
                self.program[value].span,
                format!("{} cannot be a condition", self.describe(value)),
            )
        };
        match self.ty(value) {
            Type::Bool | Type::Number(_, 1) | Type::Pointer(_) | Type::Unknown => Ok(value),
            Type::Number(..) => {
                Err(problem().help("ask whether `any(…)` or `all(…)` of its components hold"))
            }
            _ => Err(problem()),
        }
    }

    /// `value`, if it is a single integer, as `user` needs.
    pub(super) fn whole_number(&mut self, value: Id, user: &str) -> Result<Id> {
        match self.ty(value) {
            Type::Unknown => Ok(self.program.cast(value, &Type::LONG)),
            Type::Bool | Type::Sampler => Ok(self.program.cast(value, &Type::INT)),
            ty if ty.is_integer() && ty.is_scalar() => Ok(value),
            _ => Err(Diagnostic::at(
                self.program[value].span,
                format!("{user} takes a whole number, not {}", self.describe(value)),
            )
            .help("convert it, as in `(int)x`")),
        }
    }

    pub(super) fn is_null(&self, value: Id) -> bool {
        let is_untyped = self
            .ty(value)
            .pointee()
            .is_none_or(|pointee| pointee.ty == Type::Void);
        is_untyped && self.program.constant(self.program.unconverted(value)) == Some(0)
    }

    /// How `value` would become a `to` by assignment, if it can.
    pub(super) fn rank(&self, value: Id, to: &Type) -> Option<Rank> {
        let from = &self.program[value].ty;
        Some(match (from, to) {
            (Type::Pointer(from), Type::Pointer(to))
                if self.spaces.may_be_equal(from.space, to.space) =>
            {
                let bare = |ty: &Type| ty.with_spaces(&mut |_| crate::ir::Space::Private);
                match (bare(&from.ty), bare(&to.ty)) {
                    (from, to) if from == to => Rank::Exact,
                    (Type::Void, _) | (_, Type::Void) => Rank::Conversion,
                    _ => Rank::Reinterpretation,
                }
            }
            (Type::Void | Type::Array(..), _) => return None,
            _ if from == to => Rank::Exact,
            (Type::Image { .. }, Type::Image { .. }) | (Type::Unknown, _) | (_, Type::Unknown) => {
                Rank::Exact
            }
            (_, Type::Pointer(_) | Type::Event) if self.is_null(value) => Rank::Conversion,
            (Type::Pointer(_), Type::Bool)
            | (Type::Number(_, 1), Type::Sampler)
            | (Type::Sampler, Type::Number(_, 1)) => Rank::Conversion,
            _ if !from.is_scalar() || to.scalar().is_none() => return None,
            _ if to.is_vector() => Rank::Splat,
            (&Type::Number(Scalar::F32, _), &Type::Number(Scalar::F64, _)) => Rank::Promotion,
            _ if from.scalar().map(promoted) == to.scalar() => Rank::Promotion,
            _ => Rank::Conversion,
        })
    }

    /// `value` as a `to`, as assignment makes it.
    pub(super) fn convert(&mut self, value: Id, to: &Type) -> Result<Id> {
        let value = self.decay(value);
        let (from, span) = (self.ty(value), self.program[value].span);
        let is_null = to.pointee().is_some() && self.is_null(value);
        if self.rank(value, to).is_none() || !(is_null || self.spaces.unify(&from, to)) {
            return Err(self.mismatch(value, to));
        }
        Ok(match (&self.program[value].op, to) {
            _ if is_null => self.program.zero(to, span),
            _ if from == *to
                || *to == Type::Unknown
                || matches!(to, Type::Image { .. }) && from != Type::Unknown =>
            {
                value
            }
            (_, &Type::Number(scalar, 2..)) if from.is_scalar() => {
                if self.program[value].op == Op::Comma && !self.program.has_effects(value) {
                    let message = "only the last of these values counts, for every component";
                    let help = format!(
                        "put the type in front, as in `({})(…)`",
                        self.describe_type(to).replace('`', "")
                    );
                    self.faults
                        .warnings
                        .push(Diagnostic::at(span, message).help(help));
                }
                let lane = self.convert(value, &Type::Number(scalar, 1))?;
                self.program
                    .add(Op::Convert { is_implicit: true }, &[lane], to.clone(), span)
            }
            (&Op::Integer(number), &Type::Number(scalar, 1)) if !scalar.is_float() => {
                self.program.integer(wrap(number, scalar), to.clone(), span)
            }
            (&Op::Integer(number), &Type::Number(Scalar::F32, 1)) => {
                self.float((number as f32).into(), Scalar::F32, span)
            }
            (&Op::Integer(number), &Type::Number(Scalar::F64, 1)) => {
                self.float(number as f64, Scalar::F64, span)
            }
            (&Op::Float(number), &Type::Number(scalar @ (Scalar::F32 | Scalar::F64), 1))
                if from.scalar() != Some(Scalar::F16) =>
            {
                self.float(number, scalar, span)
            }
            _ => {
                // A cast says what C would only warn of.
                let loses_qualifier = from.pointee().zip(to.pointee()).is_some_and(|(from, to)| {
                    from.is_const && !to.is_const
                        || from.is_volatile && !to.is_volatile
                        || from.alignment != to.alignment
                });
                let is_implicit =
                    !loses_qualifier && self.rank(value, to) != Some(Rank::Reinterpretation);
                self.program
                    .add(Op::Convert { is_implicit }, &[value], to.clone(), span)
            }
        })
    }

    pub(super) fn mismatch(&self, value: Id, to: &Type) -> Diagnostic {
        let from = self.ty(value);
        let problem = Diagnostic::at(
            self.program[value].span,
            format!(
                "expected {}, and found {}",
                self.describe_type(to),
                self.describe(value)
            ),
        );
        match (&from, to) {
            (Type::Pointer(_), Type::Pointer(_)) => {
                problem.help("a pointer stays in one address space; use two pointers")
            }
            _ if from.is_vector() && to.scalar().is_some() => problem.help(VECTOR_HELP),
            _ => problem,
        }
    }

    pub(super) fn cast(&mut self, value: Id, to: &Type, span: Span) -> Result<Id> {
        let value = self.decay(value);
        let from = self.ty(value);
        let is_address = |ty: &Type| ty.pointee().is_some() || ty.is_integer() && ty.is_scalar();
        let is_allowed = match (&from, to) {
            (_, Type::Void) => true,
            (_, Type::Pointer(_)) if self.is_null(value) => return Ok(self.program.zero(to, span)),
            (Type::Pointer(_), Type::Pointer(_)) => self.spaces.unify(&from, to),
            _ => is_address(&from) && is_address(to) || self.rank(value, to).is_some(),
        };
        if !is_allowed {
            return Err(self.mismatch(value, to));
        }
        let value = match to {
            &Type::Number(scalar, 2..) if from.is_scalar() && from != Type::Bool => {
                self.convert(value, &Type::Number(scalar, 1))?
            }
            Type::Record(_) | Type::Image { .. } | Type::Unknown => return Ok(value),
            _ => value,
        };
        Ok(self.program.add(
            Op::Convert { is_implicit: false },
            &[value],
            to.clone(),
            span,
        ))
    }

    /// The vector of type `ty` that is made of `parts`.
    pub(super) fn vector(&mut self, ty: &Type, mut parts: Vec<Id>, span: Span) -> Result<Id> {
        let scalar = ty.scalar().unwrap_or(Scalar::F32);
        let given: usize = parts.iter().map(|&part| self.ty(part).lanes()).sum();
        if given != ty.lanes() {
            let message = format!(
                "{} has {} components, and is given {given}",
                self.describe_type(ty),
                ty.lanes()
            );
            return Err(Diagnostic::at(span, message).help("give all of them, or one for all"));
        }
        for part in &mut parts {
            *part = self.convert(*part, &Type::Number(scalar, self.ty(*part).lanes()))?;
        }
        Ok(self.program.add(Op::Vector, &parts, ty.clone(), span))
    }
}
