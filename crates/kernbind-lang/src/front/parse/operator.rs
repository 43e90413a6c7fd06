//! The types of C's operators, on scalars, vectors and pointers.

use kernbind_types::Scalar;

use super::conversion::{VECTOR_HELP, common};
use super::{Parser, Result};
use crate::diagnostic::Diagnostic;
use crate::ir::{Binary, Id, Op, Type, Unary, integer_of, wrap};
use crate::source::Span;

/// What comparing two of `ty` gives: an `int`, or for vectors a mask.
pub(super) fn truth(ty: &Type) -> Type {
    match *ty {
        Type::Number(scalar, lanes @ 2..) => Type::Number(integer_of(scalar.size(), false), lanes),
        Type::Unknown => Type::Unknown,
        _ => Type::INT,
    }
}

impl Parser<'_> {
    pub(super) fn unary_operation(&mut self, operator: Unary, value: Id, span: Span) -> Result<Id> {
        let value = match operator {
            Unary::Not if self.ty(value).is_vector() => value,
            Unary::Not => self.condition(value)?,
            _ => self.promote(value)?,
        };
        let ty = self.ty(value);
        Ok(match (operator, &self.program[value].op, ty.scalar()) {
            (Unary::Not, ..) => self
                .program
                .add(Op::Unary(operator), &[value], truth(&ty), span),
            (Unary::Complement, ..) if ty.is_float() => {
                return Err(Diagnostic::at(span, "`~` takes whole numbers"));
            }
            (Unary::Negate, &Op::Integer(number), Some(scalar)) => {
                self.program.integer(wrap(-number, scalar), ty, span)
            }
            (Unary::Negate, &Op::Float(number), Some(scalar)) => self.float(-number, scalar, span),
            _ => self.program.add(Op::Unary(operator), &[value], ty, span),
        })
    }

    pub(super) fn binary(
        &mut self,
        operator: Binary,
        left: Id,
        right: Id,
        span: Span,
    ) -> Result<Id> {
        let (left, right) = (self.decay(left), self.decay(right));
        let types = [self.ty(left), self.ty(right)];
        let refusal = format!(
            "`{}` does not take {} and {}",
            operator.spelling(),
            self.describe(left),
            self.describe(right)
        );
        let refusal = Diagnostic::at(span, refusal);
        let takes_integers = operator.is_shift()
            || matches!(
                operator,
                Binary::Remainder | Binary::BitAnd | Binary::BitOr | Binary::BitXor
            );
        let (operands, ty) = match &types {
            _ if types.contains(&Type::Unknown)
                && types.iter().all(|ty| ty.pointee().is_none()) =>
            {
                ([left, right], Type::Unknown)
            }
            _ if operator.is_logical() && !types.iter().any(Type::is_vector) => {
                ([self.condition(left)?, self.condition(right)?], Type::INT)
            }
            [Type::Pointer(_), _] | [_, Type::Pointer(_)] => self
                .pointer_operands(operator, left, right)?
                .ok_or(refusal)?,
            _ if takes_integers && types.iter().any(Type::is_float) => {
                return Err(refusal.help(if operator == Binary::Remainder {
                    "use `fmod(x, y)`"
                } else {
                    "convert to whole numbers first"
                }));
            }
            [
                value @ (Type::Number(..) | Type::Bool),
                count @ (Type::Number(..) | Type::Bool),
            ] if operator.is_shift() && [value.lanes(), 1].contains(&count.lanes()) => {
                let operands = [self.promote(left)?, self.promote(right)?];
                (operands, self.ty(operands[0]))
            }
            _ => {
                let ty = self.common_type(left, right).ok_or_else(|| {
                    match types.iter().any(Type::is_vector) {
                        true => refusal.help(VECTOR_HELP),
                        false => refusal,
                    }
                })?;
                let operands = [self.convert(left, &ty)?, self.convert(right, &ty)?];
                (
                    operands,
                    if operator.is_comparison() || operator.is_logical() {
                        truth(&ty)
                    } else {
                        ty
                    },
                )
            }
        };
        let span = self.program[left].span;
        Ok(self.program.add(Op::Binary(operator), &operands, ty, span))
    }

    /// The type in which two numbers meet. A scalar takes the type of a vector, unless that would change a constant
    /// or drop a fraction.
    pub(super) fn common_type(&self, one: Id, other: Id) -> Option<Type> {
        let scalar_of = |id: Id| {
            if self.ty(id) == Type::Sampler {
                Some(Scalar::U32)
            } else {
                self.ty(id).scalar()
            }
        };
        let scalars = [scalar_of(one)?, scalar_of(other)?];
        let joins = |single: Id, lane: Scalar| {
            let own = scalar_of(single).unwrap_or(lane);
            let fits = |value: i128| {
                [true, false]
                    .iter()
                    .any(|&sign| wrap(value, integer_of(lane.size(), sign)) == value)
            };
            lane.is_float()
                || !own.is_float()
                    && (own.size() <= lane.size()
                        || self.program.constant(single).is_some_and(fits))
        };
        match [self.ty(one), self.ty(other)] {
            [one, other] if one.is_vector() && other.is_vector() => (one == other).then_some(one),
            [vector, _] if vector.is_vector() => joins(other, scalars[0]).then_some(vector),
            [_, vector] if vector.is_vector() => joins(one, scalars[1]).then_some(vector),
            _ => Some(Type::Number(common(scalars[0], scalars[1]), 1)),
        }
    }

    /// The operands and the result of an operator, of which at least one operand is a pointer.
    fn pointer_operands(
        &mut self,
        operator: Binary,
        left: Id,
        right: Id,
    ) -> Result<Option<([Id; 2], Type)>> {
        let is_pointer = [left, right].map(|id| self.ty(id).pointee().is_some());
        Ok(Some(match (operator, is_pointer) {
            (Binary::Add | Binary::Subtract, [true, false]) => (
                [left, self.whole_number(right, "a pointer's sum")?],
                self.ty(left),
            ),
            (Binary::Add, [false, true]) => (
                [right, self.whole_number(left, "a pointer's sum")?],
                self.ty(right),
            ),
            (Binary::Subtract, [true, true]) => (self.meet(left, right)?, Type::LONG),
            _ if operator.is_comparison() => (self.meet(left, right)?, Type::INT),
            _ => return Ok(None),
        }))
    }

    /// Two pointers, or one and a zero, as pointers of one type.
    fn meet(&mut self, one: Id, other: Id) -> Result<[Id; 2]> {
        let is_first = self.ty(one).pointee().is_some() && !self.is_null(one)
            || self.ty(other).pointee().is_none();
        let mut ty = self.ty(if is_first { one } else { other });
        if let (Some(first), Some(second), false) = (
            self.ty(one).pointee(),
            self.ty(other).pointee(),
            self.is_null(one) || self.is_null(other),
        ) {
            let mut pointee = if second.ty == Type::Void {
                first.with(Type::Void)
            } else {
                first.clone()
            };
            pointee.is_const |= second.is_const;
            pointee.is_volatile |= second.is_volatile;
            ty = pointee.pointer();
        }
        Ok([self.convert(one, &ty)?, self.convert(other, &ty)?])
    }

    /// `condition ? then : otherwise`
    pub(super) fn select(
        &mut self,
        condition: Id,
        then: Id,
        otherwise: Id,
        span: Span,
    ) -> Result<Id> {
        let (then, otherwise) = (self.decay(then), self.decay(otherwise));
        let mut condition = if self.ty(condition).is_vector() {
            condition
        } else {
            self.condition(condition)?
        };
        // Compilers for OpenCL refuse a float here, and some a pointer.
        if self.ty(condition).is_float() || self.ty(condition).pointee().is_some() {
            let zero = self.program.integer(0, Type::INT, span);
            condition = self.binary(Binary::NotEqual, condition, zero, span)?;
        }
        let refusal = format!(
            "`?:` cannot choose between {} and {}",
            self.describe(then),
            self.describe(otherwise)
        );
        let refusal = Diagnostic::at(span, refusal);
        let [then, otherwise] = match (self.ty(condition), self.ty(then), self.ty(otherwise)) {
            (Type::Unknown, ..) | (_, Type::Unknown, _) | (_, _, Type::Unknown) => {
                return Ok(self.program.add(
                    Op::Select,
                    &[condition, then, otherwise],
                    Type::Unknown,
                    span,
                ));
            }
            (Type::Number(mask, lanes @ 2..), one, other) => {
                let met = if one == other {
                    Some(one)
                } else {
                    self.common_type(then, otherwise)
                };
                let scalar = met
                    .filter(|ty| [1, lanes].contains(&ty.lanes()))
                    .and_then(|ty| ty.scalar());
                let scalar = scalar
                    .filter(|scalar| scalar.size() == mask.size())
                    .ok_or_else(|| {
                        refusal.help(format!(
                            "the condition is {}, so each needs as many components of that size",
                            self.describe(condition)
                        ))
                    })?;
                [
                    self.convert(then, &Type::Number(scalar, lanes))?,
                    self.convert(otherwise, &Type::Number(scalar, lanes))?,
                ]
            }
            (_, Type::Void, _) | (_, _, Type::Void) => {
                [then, otherwise].map(|id| self.program.cast(id, &Type::Void))
            }
            (_, Type::Pointer(_), _) | (_, _, Type::Pointer(_)) => self.meet(then, otherwise)?,
            (_, Type::Image { .. }, Type::Image { .. }) => [then, otherwise],
            (_, one, other) if one == other && one.scalar().is_none() => [then, otherwise],
            (_, one, other) => {
                let help = if one.is_vector() || other.is_vector() {
                    VECTOR_HELP
                } else {
                    "give both one type"
                };
                let ty = self
                    .common_type(then, otherwise)
                    .ok_or_else(|| refusal.help(help))?;
                [self.convert(then, &ty)?, self.convert(otherwise, &ty)?]
            }
        };
        Ok(self.program.add(
            Op::Select,
            &[condition, then, otherwise],
            self.ty(then),
            self.program[condition].span,
        ))
    }

    /// `place = value`, or `place += value` and its like.
    pub(super) fn assign(
        &mut self,
        place: Id,
        operator: Option<Binary>,
        value: Id,
        span: Span,
    ) -> Result<Id> {
        if self.is_of_binding(place) {
            return self.assign_to_binding(place, operator, value, span);
        }
        self.require_writable(place)?;
        let ty = self.ty(place);
        let value = match operator {
            None => self.convert(value, &ty)?,
            Some(operator) => {
                let whole = self.binary(operator, place, value, span)?;
                let (left, right) = (
                    self.program[whole].operands[0],
                    self.program[whole].operands[1],
                );
                if self.program.unconverted(left) != self.program.unconverted(place)
                    || self.rank(whole, &ty).is_none()
                {
                    return Err(self.mismatch(whole, &ty));
                }
                right
            }
        };
        Ok(self.program.add(
            Op::Assign(operator),
            &[place, value],
            ty,
            self.program[place].span,
        ))
    }

    /// `++` or `--`.
    pub(super) fn step(
        &mut self,
        place: Id,
        operator: &str,
        is_postfix: bool,
        span: Span,
    ) -> Result<Id> {
        let (by, ty) = (
            if operator == "++" {
                Binary::Add
            } else {
                Binary::Subtract
            },
            self.ty(place),
        );
        let is_plain = ty.pointee().is_some() || ty.is_integer() || ty.is_scalar();
        if is_plain && !self.is_of_binding(place) {
            self.require_writable(place)?;
            return Ok(self.program.add(
                Op::Step { by, is_postfix },
                &[place],
                ty,
                self.program[place].span,
            ));
        }
        // OpenCL C has no `++` for vectors of floats, and a binding is no variable.
        let (mut effects, mut old) = (Vec::new(), None);
        if is_postfix {
            if self.program.has_effects(place) {
                return Err(
                    Diagnostic::at(span, format!("`{operator}` cannot change this"))
                        .help("write `+= 1` or `-= 1`"),
                );
            }
            let value = self.program.copy(place);
            old = Some(self.program.spill("old", value, &mut effects));
        }
        let one = self.program.integer(1, Type::INT, span);
        let new = self.assign(place, Some(by), one, span)?;
        effects.extend(old.and(Some(new)));
        Ok(self.program.sequence(effects, old.unwrap_or(new)))
    }
}
