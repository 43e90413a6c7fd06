//! Comparisons of an integer with a float, as comparisons of integers, so that a loop up to a float can be counted.

use crate::ssa::{Arithmetic, Function, Kind, Op, Value};

/// The widest gap between two floats within an `int`'s range.
const GAP: i64 = 128;

impl Function {
    /// `condition`, with each comparison of an `int` and a float that follows from parms made one of two integers.
    pub fn with_integer_limits(&mut self, condition: Value) -> Value {
        let conjuncts = self.conjuncts(condition);
        let limited = Vec::from_iter(
            conjuncts
                .iter()
                .map(|&conjunct| self.integer_limit(conjunct)),
        );
        if limited.iter().all(Option::is_none) {
            return condition;
        }
        let parts = limited.into_iter().zip(conjuncts);
        parts.fold(Value::TRUE, |all, (new, old)| {
            self.and(all, new.unwrap_or(old))
        })
    }

    fn integer_limit(&mut self, comparison: Value) -> Option<Value> {
        let (op @ (Op::Less | Op::LessOrEqual), &[left, right]) = self.parts(comparison) else {
            return None;
        };
        let op = op.clone();
        let (whole, limit, is_upper) = [(left, right, true), (right, left, false)]
            .into_iter()
            .find_map(|(whole, limit, is_upper)| {
                Some((
                    self.as_int(whole).filter(|_| self.is_parm(limit))?,
                    limit,
                    is_upper,
                ))
            })?;
        let holds = |to: &mut Self, integer: Value| {
            let real = to.convert(integer, Kind::Float, false);
            to.add(
                &op,
                &if is_upper {
                    [real, limit]
                } else {
                    [limit, real]
                },
                Kind::Truth,
            )
        };
        // Large integers are rounded on their way to a float, so the last one that passes is searched for near the limit.
        let (least, most) = (i64::from(i32::MIN), i64::from(i32::MAX));
        let [low, high] = [least, most + 1 - GAP].map(|bound| self.real(Kind::Float, bound as f64));
        let near = self.call("fmax", &[limit, low]);
        let near = self.call("fmin", &[near, high]);
        let near = self.convert(near, Kind::Int, false);
        let (sign, [from, to]) = match is_upper {
            true => (1, [least + GAP, most]),
            false => (-1, [least + GAP - 1, most - GAP]),
        };
        let near = self.apply(Arithmetic::Max, near, from);
        let near = self.apply(Arithmetic::Min, near, to);
        let mut last = self.offset(near, -sign * GAP);
        for step in (0..=GAP.ilog2()).rev() {
            let further = self.offset(last, sign << step);
            let passes = holds(self, further);
            last = self.select(passes, further, last);
        }
        // For a NaN, or a limit beyond all integers, none passes.
        let first = self.int(if is_upper { least } else { most });
        let any = holds(self, first);
        let is_beyond = if is_upper {
            self.less(last, whole)
        } else {
            self.less(whole, last)
        };
        let is_within = self.not(is_beyond);
        Some(self.and(any, is_within))
    }

    /// The `int` that a float was made from.
    fn as_int(&mut self, real: Value) -> Option<Value> {
        match (self[real].kind, self.parts(real), self.reals([real])) {
            (Kind::Float, (Op::Convert { is_unsigned: false }, &[whole]), _)
                if self[whole].kind == Kind::Int =>
            {
                Some(whole)
            }
            (Kind::Float, _, Some([known])) if f64::from(known as i32) == known => {
                Some(self.int(known as i32))
            }
            _ => None,
        }
    }

    /// Whether `value` is no constant, and the same for every element and round.
    fn is_parm(&self, value: Value) -> bool {
        let varies = |part: &Value| {
            self[*part].op.is_ordered()
                || matches!(
                    self[*part].op,
                    Op::Position(_) | Op::Load(_) | Op::Neighbour(_) | Op::Phi | Op::Counter
                )
        };
        !self[value].op.is_constant() && !self.cone(value).iter().any(varies)
    }
}
