//! The operations on integers that are not sums.

use crate::analysis::Interval;
use crate::ssa::{Arithmetic, Function, Kind, Op, Value};

impl Function {
    pub(super) fn integer_binary(
        &mut self,
        operator: Arithmetic,
        left: Value,
        right: Value,
    ) -> Value {
        use Arithmetic::*;
        let kind = self[left].kind;
        let is_commutative = matches!(operator, Multiply | And | Or | Xor | Min | Max);
        let order = |value: Value| (self.constant(value).is_some(), value);
        let [left, right] = match is_commutative && order(left) > order(right) {
            true => [right, left],
            false => [left, right],
        };
        let (a, b, constant) = (self[left].range, self[right].range, self.constant(right));
        if let Some(value) =
            (a.single().zip(constant)).and_then(|(a, b)| fold(operator, a, b, kind))
        {
            return self.integer(kind, value);
        }
        let count = constant.map(|count| count & (kind.bits() - 1));
        let is_mask = |mask: i128| mask > 0 && mask < 1 << 62 && (mask + 1) & mask == 0;
        let simpler = match (operator, constant) {
            (Add, _) => Some(self.sum(kind, &[(left, 1), (right, 1)], 0)),
            (Subtract, _) => Some(self.sum(kind, &[(left, 1), (right, -1)], 0)),
            (Multiply, Some(factor)) => Some(self.sum(kind, &[(left, factor as i64)], 0)),
            (ShiftLeft, _) => count.map(|count| self.sum(kind, &[(left, 1 << count)], 0)),
            (ShiftRight | ShiftRightUnsigned, _) if count == Some(0) => Some(left),
            (Or | Xor, Some(0)) | (And, Some(-1)) | (Divide | DivideUnsigned, Some(1)) => {
                Some(left)
            }
            (And | Or, _) if left == right => Some(left),
            (ShiftRightUnsigned, _) if a.low >= 0 => Some(self.binary(ShiftRight, left, right)),
            (DivideUnsigned, _) if a.low >= 0 && b.low > 0 => {
                Some(self.binary(Divide, left, right))
            }
            (RemainderUnsigned, _) if a.low >= 0 && b.low > 0 => {
                Some(self.binary(Remainder, left, right))
            }
            (Divide, Some(divisor @ 2..)) if a.low >= 0 && divisor & (divisor - 1) == 0 => {
                let count = self.integer(kind, divisor.trailing_zeros().into());
                Some(self.binary(ShiftRight, left, count))
            }
            (Remainder, Some(divisor @ 1..)) if a.low >= 0 && divisor & (divisor - 1) == 0 => {
                let mask = self.integer(kind, divisor - 1);
                Some(self.binary(And, left, mask))
            }
            (ShiftRight, _) => (count.filter(|&count| count < 62))
                .and_then(|count| self.divided(operator, left, right, 1 << count)),
            (Divide, Some(divisor @ 1..)) if a.low >= 0 => {
                self.divided(operator, left, right, divisor as i64)
            }
            (Remainder, Some(divisor @ 1..)) if a.low >= 0 => self.remainder(left, divisor as i64),
            (And, Some(mask)) if is_mask(mask) => self.remainder(left, mask as i64 + 1),
            (Min | Max, _) => {
                let [least, greatest] = match self.difference(left, right) {
                    gap if gap.high <= 0 => [Some(left), Some(right)],
                    gap if gap.low >= 0 => [Some(right), Some(left)],
                    _ => [None; 2],
                };
                if operator == Min { least } else { greatest }
            }
            _ => None,
        };
        simpler.unwrap_or_else(|| {
            let range = range_of(operator, a, b, kind).unwrap_or(kind.range());
            self.node(Op::Binary(operator), &[left, right], kind, range)
        })
    }

    /// `value` divided by `operator`, which rounds down, with the whole multiples of `divisor` taken out first.
    fn divided(
        &mut self,
        operator: Arithmetic,
        value: Value,
        right: Value,
        divisor: i64,
    ) -> Option<Value> {
        self.quotient(value, divisor).or_else(|| {
            let (kind, [whole, rest]) = (self[value].kind, self.exact(value).split(divisor));
            let is_of_lanes = matches!(rest.terms[..], [(only, _)] if self[only].op == Op::Lane);
            let (carried, constant) = (
                rest.constant.div_euclid(divisor),
                rest.constant.rem_euclid(divisor),
            );
            let range = self.bounds(&rest.terms, constant);
            if whole.terms.is_empty() || !is_of_lanes || !range.is_within(Interval::new(0, 1 << 30))
            {
                return None;
            }
            let rest = self.sum(kind, &rest.terms, constant);
            let rest = self.binary(operator, rest, right);
            Some(self.sum(kind, &[whole.terms, vec![(rest, 1)]].concat(), carried))
        })
    }

    /// What is left of `value` by a [`quotient`](Self::quotient).
    fn remainder(&mut self, value: Value, divisor: i64) -> Option<Value> {
        let quotient = self.quotient(value, divisor)?;
        let rest = self.sum(self[value].kind, &[(value, 1), (quotient, -divisor)], 0);
        Some(self.narrow(rest, Interval::new(0, i128::from(divisor) - 1)))
    }

    pub fn min(&mut self, left: Value, right: Value) -> Value {
        self.binary(Arithmetic::Min, left, right)
    }

    pub fn max(&mut self, left: Value, right: Value) -> Value {
        self.binary(Arithmetic::Max, left, right)
    }

    /// The remainder and the quotient of a `value` that is not negative.
    pub fn split(&mut self, value: Value, divisor: usize) -> [Value; 2] {
        [Arithmetic::Remainder, Arithmetic::Divide]
            .map(|operator| self.apply(operator, value, divisor))
    }

    /// The multiple of `step` at or below a `value` that is not negative.
    pub fn round_down(&mut self, value: Value, step: i64) -> Value {
        let steps = self.apply(Arithmetic::Divide, value, step);
        self.sum(self[value].kind, &[(steps, step)], 0)
    }

    /// `value` with a constant on the right.
    pub fn apply(
        &mut self,
        operator: Arithmetic,
        value: Value,
        constant: impl TryInto<i128>,
    ) -> Value {
        let constant = self.integer(self[value].kind, constant.try_into().unwrap_or(i128::MAX));
        self.binary(operator, value, constant)
    }
}

/// `left operator right`, before it is wrapped around.
pub(in crate::ssa) fn fold(
    operator: Arithmetic,
    left: i128,
    right: i128,
    kind: Kind,
) -> Option<i128> {
    let (count, [a, b]) = (
        right & (kind.bits() - 1),
        [left, right].map(|side| kind.unsigned(side)),
    );
    Some(match operator {
        Arithmetic::Add => left + right,
        Arithmetic::Subtract => left - right,
        Arithmetic::Multiply => left * right,
        Arithmetic::Divide => left.checked_div(right)?,
        Arithmetic::Remainder => left.checked_rem(right)?,
        Arithmetic::DivideUnsigned => a.checked_div(b)?,
        Arithmetic::RemainderUnsigned => a.checked_rem(b)?,
        Arithmetic::ShiftLeft => left << count,
        Arithmetic::ShiftRight => left >> count,
        Arithmetic::ShiftRightUnsigned => a >> count,
        Arithmetic::And => left & right,
        Arithmetic::Or => left | right,
        Arithmetic::Xor => left ^ right,
        Arithmetic::Min => left.min(right),
        Arithmetic::Max => left.max(right),
    })
}

fn range_of(operator: Arithmetic, a: Interval, b: Interval, kind: Kind) -> Option<Interval> {
    let count = b.single().map(|count| count & (kind.bits() - 1));
    let all_bits = |high: i128| (high as u128 + 1).next_power_of_two() as i128 - 1;
    Some(match (operator, count) {
        (Arithmetic::Multiply, _) => a.times(b),
        (Arithmetic::Min, _) => a.at_corners(b, i128::min),
        (Arithmetic::Max, _) => a.at_corners(b, i128::max),
        (Arithmetic::Divide, _) if b.low > 0 => a.at_corners(b, |a, b| a / b),
        (Arithmetic::Remainder, _) if b.low > 0 => {
            (a.hull(Interval::of(0))).meet(Interval::new(1 - b.high, b.high - 1))
        }
        (Arithmetic::RemainderUnsigned, _) if b.low > 0 => Interval::new(0, b.high - 1),
        (Arithmetic::ShiftRight, Some(count)) => Interval::new(a.low >> count, a.high >> count),
        (Arithmetic::ShiftRight, None) => a.hull(Interval::of(0)),
        (Arithmetic::ShiftRightUnsigned, Some(count)) => {
            Interval::new(0, kind.unsigned(-1) >> count)
        }
        (Arithmetic::And, _) => {
            let positive = [a, b].into_iter().filter(|side| side.low >= 0);
            Interval::new(0, positive.map(|side| side.high).min()?)
        }
        (Arithmetic::Or | Arithmetic::Xor, _) if a.low >= 0 && b.low >= 0 => {
            Interval::new(0, all_bits(a.high.max(b.high)))
        }
        _ => return None,
    })
}
