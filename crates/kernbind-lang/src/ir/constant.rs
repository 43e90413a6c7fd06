//! Evaluates constant expressions.

use std::cell::Cell;

use kernbind_types::Scalar;

use super::{Binary, Id, Op, Program, Type, Unary, limits, recurse};

/// The most nodes to go through. Constants that each name the one before twice would never end.
const FUEL: usize = 1 << 16;

/// A constant's value, as its type holds it.
#[derive(Clone, Copy)]
enum Constant {
    Integer(i128),
    Float(f64),
}

/// Gives the value of a node that is no constant by itself, such as a binding's size.
type Lookup<'a> = &'a dyn Fn(&Op) -> Option<i128>;

/// `value` as the integer type `scalar` holds it.
pub(crate) fn wrap(value: i128, scalar: Scalar) -> i128 {
    let [least, greatest] = limits(scalar);
    value.wrapping_sub(least).rem_euclid(greatest - least + 1) + least
}

/// `left operator right`, where `left` is a `scalar`. Division by zero has no value.
pub(crate) fn apply(operator: Binary, left: i128, right: i128, scalar: Scalar) -> Option<i128> {
    // OpenCL takes a shift's count modulo the width.
    let count = right & (8 * scalar.size() as i128 - 1);
    let exact = match operator {
        Binary::Multiply => left.wrapping_mul(right),
        Binary::Divide => left.checked_div(right)?,
        Binary::Remainder => left.checked_rem(right)?,
        Binary::Add => left + right,
        Binary::Subtract => left - right,
        Binary::ShiftLeft => left << count,
        Binary::ShiftRight => left >> count,
        Binary::Less => (left < right).into(),
        Binary::Greater => (left > right).into(),
        Binary::LessOrEqual => (left <= right).into(),
        Binary::GreaterOrEqual => (left >= right).into(),
        Binary::Equal => (left == right).into(),
        Binary::NotEqual => (left != right).into(),
        Binary::BitAnd => left & right,
        Binary::BitXor => left ^ right,
        Binary::BitOr => left | right,
        Binary::And => (left != 0 && right != 0).into(),
        Binary::Or => (left != 0 || right != 0).into(),
    };
    Some(wrap(exact, scalar))
}

impl Constant {
    fn is_true(self) -> bool {
        self.float() != 0.0
    }

    fn float(self) -> f64 {
        match self {
            Self::Integer(value) => value as f64,
            Self::Float(value) => value,
        }
    }

    fn converted(self, ty: &Type) -> Option<Self> {
        Some(match (self, ty.scalar()?) {
            _ if *ty == Type::Bool => Self::Integer(self.is_true().into()),
            (_, Scalar::F16) => return None,
            (Self::Integer(value), Scalar::F32) => Self::Float((value as f32).into()),
            (Self::Float(value), Scalar::F32) => Self::Float((value as f32).into()),
            (_, Scalar::F64) => Self::Float(self.float()),
            (Self::Integer(value), scalar) => Self::Integer(wrap(value, scalar)),
            // Out of range, the result is the device's affair.
            (Self::Float(value), scalar) => {
                let whole = value as i128;
                (value.is_finite() && wrap(whole, scalar) == whole)
                    .then_some(Self::Integer(whole))?
            }
        })
    }
}

impl Program {
    /// The value of an integer expression that is made of literals and `const` variables.
    pub fn constant(&self, id: Id) -> Option<i128> {
        self.constant_with(id, &|_| None)
    }

    /// The same, where `lookup` may know more.
    pub fn constant_with(&self, id: Id, lookup: Lookup) -> Option<i128> {
        match self.evaluate(id, lookup, &Cell::new(FUEL))? {
            Constant::Integer(value) => Some(value),
            Constant::Float(_) => None,
        }
    }

    /// The value of a constant expression of any scalar type.
    pub fn real_constant(&self, id: Id) -> Option<f64> {
        self.evaluate(id, &|_| None, &Cell::new(FUEL))
            .map(Constant::float)
    }

    fn evaluate(&self, id: Id, lookup: Lookup, fuel: &Cell<usize>) -> Option<Constant> {
        fuel.set(fuel.get().checked_sub(1)?);
        let ty = Some(&self[id].ty).filter(|ty| ty.is_scalar())?;
        let of = |operand: Id| recurse(|| self.evaluate(operand, lookup, fuel));
        let value = match self.parts(id) {
            (&Op::Integer(value), _) => Constant::Integer(value),
            (&Op::Float(value), _) => Constant::Float(value),
            (&Op::Variable(variable), _) => of(self[variable]
                .initial
                .filter(|_| self[variable].ty.is_const)?)?,
            (Op::Convert { .. }, &[value]) => of(value)?,
            (Op::Unary(operator), &[value]) => match (operator, of(value)?) {
                (Unary::Not, value) => Constant::Integer((!value.is_true()).into()),
                (Unary::Negate, Constant::Float(value)) => Constant::Float(-value),
                (Unary::Negate, Constant::Integer(value)) => Constant::Integer(-value),
                (Unary::Complement, Constant::Integer(value)) => Constant::Integer(!value),
                (Unary::Complement, Constant::Float(_)) => return None,
            },
            (&Op::Binary(operator), &[left, right]) if operator.is_logical() => {
                let first = of(left)?.is_true();
                let is_settled = first == (operator == Binary::Or);
                Constant::Integer(
                    if is_settled {
                        first
                    } else {
                        of(right)?.is_true()
                    }
                    .into(),
                )
            }
            (&Op::Binary(operator), &[left, right]) => match (operator, of(left)?, of(right)?) {
                (_, Constant::Integer(a), Constant::Integer(b)) => {
                    Constant::Integer(apply(operator, a, b, self[left].ty.scalar()?)?)
                }
                (Binary::Add, a, b) => Constant::Float(a.float() + b.float()),
                (Binary::Subtract, a, b) => Constant::Float(a.float() - b.float()),
                (Binary::Multiply, a, b) => Constant::Float(a.float() * b.float()),
                (Binary::Divide, a, b) => Constant::Float(a.float() / b.float()),
                (_, a, b) => {
                    let order = a.float().partial_cmp(&b.float())? as i128;
                    Constant::Integer(apply(operator, order, 0, Scalar::I32)?)
                }
            },
            (Op::Select, &[condition, then, otherwise]) => of(if of(condition)?.is_true() {
                then
            } else {
                otherwise
            })?,
            (op, _) => Constant::Integer(lookup(op)?),
        };
        value.converted(ty)
    }
}
