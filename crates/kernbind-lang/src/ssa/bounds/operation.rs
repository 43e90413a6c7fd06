//! What each pure operation makes of what is known of its operands.

use super::number::{Bounds, Number, Position};
use crate::ssa::{Arithmetic, Kind, Op};

/// The relative error of a division or an elementary function, with room to spare.
const ERROR: f64 = 1.0 / (1 << 19) as f64;

/// The result of `op`, before it is rounded or wraps around, if anything is known of it.
pub(super) fn apply(op: &Op, kind: Kind, operands: &[Number], at: &Position) -> Option<Number> {
    Some(match (op, operands) {
        (&Op::Integer(value), _) => Number::of(value as f64),
        (&Op::Real(bits), _) => Number::of(f64::from_bits(bits)),
        (&Op::Position(axis), _) => Number::coordinate(axis, at),
        (Op::Sum(factors, constant), terms) => {
            let scaled = |(term, &factor): (&Number, &i64)| term.times(Number::of(factor as f64));
            let terms = terms.iter().zip(factors).map(scaled);
            terms.fold(Number::of(*constant as f64), Number::plus)
        }
        (&Op::Binary(operator), &[a, b]) if kind.is_float() => of_floats(operator, a, b, at)?,
        (&Op::Binary(operator), &[a, b]) => of_integers(operator, kind, a, b, at)?,
        (Op::MultiplyAdd, &[a, b, c]) => {
            let product = of_floats(Arithmetic::Multiply, a, b, at)?;
            let product = if kind == Kind::Float {
                product.rounded_to_float()
            } else {
                product
            };
            of_floats(Arithmetic::Add, product, c, at)?
        }
        (Op::Negate, &[a]) => negated(a),
        (Op::Less | Op::LessOrEqual | Op::Equal | Op::Below, &[a, b]) => compare(op, a, b)?,
        (Op::Not, &[a]) => negated(a).plus(Number::of(1.0)),
        (Op::Select, &[condition, then, otherwise]) => match condition.range.single() {
            Some(0.0) => otherwise,
            Some(_) => then,
            None => then.or(otherwise, at),
        },
        (&Op::Convert { is_unsigned }, &[a]) if !is_unsigned || a.range.low >= 0.0 => {
            match kind.is_float() {
                true => a.exact(),
                // What NaN becomes is undefined, so nothing rests on it.
                false => Number {
                    may_be_nan: false,
                    ..truncated(a)
                },
            }
        }
        (Op::Bounded | Op::Pin | Op::Spread, &[a, ..]) => a,
        (Op::Call(call), _) if kind.is_float() => function(&call.name, operands, at)?,
        _ => return None,
    })
}

fn negated(number: Number) -> Number {
    number.times(Number::of(-1.0))
}

fn truncated(number: Number) -> Number {
    match number.range {
        range if range.low >= 0.0 => number.made_whole(f64::floor, f64::floor),
        range if range.high <= 0.0 => number.made_whole(f64::ceil, f64::ceil),
        range => Number {
            range: range.map(f64::trunc),
            ..number.made_whole(f64::floor, f64::ceil)
        },
    }
}

fn extreme(is_least: bool, a: Number, b: Number, at: &Position) -> Number {
    let pick = if is_least { f64::min } else { f64::max };
    a.combined(b, at, |a, b| a.at_corners(b, pick))
}

/// `result`, or `other` if `number` is NaN.
fn unless_nan(result: Number, number: Number, other: Number, at: &Position) -> Number {
    if number.may_be_nan {
        result.or(other, at)
    } else {
        result
    }
}

fn of_floats(operator: Arithmetic, a: Number, b: Number, at: &Position) -> Option<Number> {
    let result = match operator {
        Arithmetic::Add => a.plus(b),
        Arithmetic::Subtract => a.plus(negated(b)),
        Arithmetic::Multiply => a.times(b),
        Arithmetic::Divide if b.range.low > 0.0 || b.range.high < 0.0 => {
            a.times(b.range.map(f64::recip).into()).inexact(ERROR)
        }
        Arithmetic::Min | Arithmetic::Max => {
            let result = extreme(operator == Arithmetic::Min, a, b, at);
            return Some(Number {
                may_be_nan: b.may_be_nan,
                ..unless_nan(result, a, b, at)
            });
        }
        _ => return None,
    };
    Some(result.or_nan(a.is_wild() || b.is_wild()))
}

fn of_integers(
    operator: Arithmetic,
    kind: Kind,
    a: Number,
    b: Number,
    at: &Position,
) -> Option<Number> {
    use Arithmetic::*;

    let (is_natural, constant) = (a.range.low >= 0.0, b.range.single());
    let count = constant.filter(|count| (0.0..kind.bits() as f64).contains(count));
    let divided = |by: f64| {
        a.exact()
            .times(Number::of(by.recip()))
            .inexact(f64::EPSILON)
    };
    Some(match (operator, constant) {
        (Multiply, _) => a.times(b),
        (Min | Max, _) => extreme(operator == Min, a, b, at),
        (And | Or, _) if kind == Kind::Truth => extreme(operator == And, a, b, at),
        (ShiftLeft, _) => a.times(Number::of(count?.exp2())),
        (ShiftRight | ShiftRightUnsigned, _) if is_natural || operator == ShiftRight => a
            .times(Number::of((-count?).exp2()))
            .made_whole(f64::floor, f64::floor),
        (Divide | DivideUnsigned, _) if b.range.low > 0.0 && (is_natural || operator == Divide) => {
            let range = a.range.at_corners(b.range, |a, b| (a / b).trunc());
            match constant {
                Some(by) if a.slopes != [0.0; 3] => Number {
                    range,
                    ..truncated(divided(by))
                },
                _ => range.into(),
            }
        }
        (Remainder | RemainderUnsigned, Some(period @ 1.0..))
            if is_natural || operator == Remainder =>
        {
            let lowest = if is_natural { 0.0 } else { 1.0 - period };
            modulo(a, period, lowest)
        }
        (And, Some(mask @ 0.0..)) if (mask as u64).wrapping_add(1).is_power_of_two() => {
            modulo(a, mask + 1.0, 0.0)
        }
        (And, _) if b.range.low >= 0.0 => Bounds::new(0.0, b.range.high).into(),
        (And, _) if is_natural => Bounds::new(0.0, a.range.high).into(),
        // Clearing low bits rounds down.
        (And, Some(mask)) if (-mask as u64).is_power_of_two() => {
            a.exact().plus(Bounds::new(mask + 1.0, 0.0).into())
        }
        _ => return None,
    })
}

/// What is left of `number` by `period`, which is `lowest` or more.
fn modulo(number: Number, period: f64, lowest: f64) -> Number {
    let range = Bounds::new(lowest, period - 1.0);
    let own = if number.period == Some(period) {
        number
    } else {
        number.exact()
    };
    let turns = ((own.offset.low + own.offset.high) / 2.0 / period).round();
    match own.slopes {
        _ if number.range.is_within(range) => number,
        [0.0, 0.0, 0.0] => range.into(),
        _ => Number {
            range,
            offset: own.offset.plus(Bounds::of(-turns * period)),
            period: Some(period),
            ..own
        },
    }
}

fn compare(op: &Op, a: Number, b: Number) -> Option<Number> {
    let is_signed = a.range.low < 0.0 || b.range.low < 0.0;
    if a.may_be_nan || b.may_be_nan || *op == Op::Below && is_signed {
        return None;
    }
    let Bounds { low, high } = a.exact().plus(negated(b.exact())).range;
    let [is_sure, is_possible] = match op {
        Op::LessOrEqual => [high <= 0.0, low <= 0.0],
        Op::Equal => [low == 0.0 && high == 0.0, low <= 0.0 && high >= 0.0],
        _ => [high < 0.0, low < 0.0],
    };
    Some(Bounds::new(is_sure.into(), is_possible.into()).into())
}

/// One of OpenCL's functions of floats.
fn function(name: &str, operands: &[Number], at: &Position) -> Option<Number> {
    let a = *operands.first()?;
    let monotonic = |function: fn(f64) -> f64| {
        let range = a.range.map(function);
        let number = Number::from(range).or_nan(a.may_be_nan || range == Bounds::ALL);
        number.inexact(ERROR)
    };
    Some(match (name, &operands[1..]) {
        ("floor", _) => a.made_whole(f64::floor, f64::floor),
        ("ceil", _) => a.made_whole(f64::ceil, f64::ceil),
        ("trunc", _) => truncated(a),
        ("rint", _) => a.made_whole(|low| (low - 0.5).ceil(), |high| (high + 0.5).floor()),
        ("fabs", _) => extreme(false, a, negated(a), at),
        ("fma", &[b, c]) => a
            .times(b)
            .plus(c)
            .or_nan(operands.iter().any(|own| own.is_wild())),
        ("fmin" | "fmax" | "min" | "max", &[b]) => {
            let result = unless_nan(extreme(name.ends_with("in"), a, b, at), a, b, at);
            Number {
                may_be_nan: a.may_be_nan && b.may_be_nan,
                ..unless_nan(result, b, a, at)
            }
        }
        ("sin" | "cos" | "sinpi" | "cospi", _) => Number::from(Bounds::new(-1.0, 1.0))
            .or_nan(a.is_wild())
            .inexact(ERROR),
        ("sqrt" | "kb_sqrt_of_normal", _) => monotonic(f64::sqrt),
        ("exp", _) => monotonic(f64::exp),
        ("exp2", _) => monotonic(f64::exp2),
        ("log", _) => monotonic(f64::ln),
        ("log2", _) => monotonic(f64::log2),
        ("tanh", _) => monotonic(f64::tanh),
        ("atan", _) => monotonic(f64::atan),
        ("pow", &[b]) if a.range.low > 0.0 && !b.is_wild() => {
            let range = a.range.at_corners(b.range, f64::powf);
            Number::from(range).or_nan(a.may_be_nan).inexact(ERROR)
        }
        _ => return None,
    })
}
