//! Expressions as text with the fewest parentheses, and C's rules for their types and values.

use std::fmt;

use super::types::{INT, Interval, Scalar, Type, interval};

pub const COMMA: u8 = 0;
pub const ASSIGNMENT: u8 = 1;
pub const CONDITIONAL: u8 = 2;
pub const UNARY: u8 = 13;
pub const POSTFIX: u8 = 14;

/// The only variables that an expression may change. A statement names each at most once, so that
/// no side effect is unsequenced.
pub const COUNTERS: [&str; 2] = ["ticks", "tocks"];

#[derive(Clone, Debug)]
pub struct Expression {
    pub text: String,
    pub precedence: u8,
    pub kind: Type,
    /// Holds for each component of a vector.
    pub values: Interval,
}

fn precedence(operator: &str) -> u8 {
    match operator {
        "||" => 3,
        "&&" => 4,
        "|" => 5,
        "^" => 6,
        "&" => 7,
        "==" | "!=" => 8,
        "<" | "<=" | ">" | ">=" => 9,
        "<<" | ">>" => 10,
        "+" | "-" => 11,
        _ => 12,
    }
}

/// The range of an operation that is monotonic in each operand.
fn corners(left: Interval, right: Interval, operation: impl Fn(i128, i128) -> i128) -> Interval {
    let ends = [left.low, left.high]
        .map(|left| [right.low, right.high].map(|right| operation(left, right)));
    let points = ends.as_flattened().iter().map(|&end| interval(end, end));
    points.reduce(Interval::union).unwrap()
}

/// The exact range of an arithmetic or bitwise operation, or `None` if it may be undefined.
fn outcome(operator: &str, scalar: Scalar, left: Interval, right: Interval) -> Option<Interval> {
    let all = scalar.values();
    let is_short_shift = interval(0, i128::from(scalar.bits()) - 1).holds(right);
    let is_safe_divisor = right.low > 0 || right.high < -1;
    let power = 2 << left.union(right).magnitude().max(1).ilog2();
    Some(match operator {
        "+" => corners(left, right, |left, right| left + right),
        "-" => corners(left, right, |left, right| left - right),
        "*" if left.magnitude().saturating_mul(right.magnitude()) < 1 << 100 => {
            corners(left, right, |left, right| left * right)
        }
        "<<" if is_short_shift && left.low >= 0 && right.high < 36 => {
            corners(left, right, |left, right| left << right)
        }
        "*" | "<<" if !scalar.is_signed() => all,
        "/" if is_safe_divisor => corners(left, right, |left, right| left / right),
        "%" if is_safe_divisor => {
            let most = right.magnitude() - 1;
            left.union(interval(0, 0)).clamped(interval(-most, most))
        }
        ">>" if is_short_shift => corners(left, right, |left, right| left >> right),
        // OpenCL C takes only the low bits of the count.
        ">>" => left.union(interval(0, 0)),
        "&" if right.low >= 0 => interval(0, right.high),
        "&" if left.low >= 0 => interval(0, left.high),
        "|" | "^" if left.low >= 0 && right.low >= 0 => interval(0, power - 1),
        "&" | "|" | "^" => interval(-power, power - 1).clamped(all),
        _ => return None,
    })
}

impl Expression {
    pub fn new(text: impl Into<String>, precedence: u8, kind: Type, values: Interval) -> Self {
        let text = text.into();
        assert!(kind.scalar.values().holds(values), "{text} is no {kind}");
        Self {
            text,
            precedence,
            kind,
            values,
        }
    }

    /// A literal whose type is `scalar`, promoted.
    pub fn number(value: i128, scalar: Scalar) -> Self {
        let kind = scalar.times(1).promoted();
        let suffix = match kind.scalar {
            Scalar::Uint => "u",
            Scalar::Long => "l",
            Scalar::Ulong => "ul",
            Scalar::Float => ".0f",
            _ => "",
        };
        let text = if value < 0 && value == kind.scalar.values().low && scalar != Scalar::Float {
            format!("({}{suffix} - 1)", value + 1)
        } else {
            format!("{value}{suffix}")
        };
        Self::new(text, UNARY, kind, interval(value, value))
    }

    /// A literal of exactly this type, as overloaded functions need.
    pub fn constant(value: i128, kind: Type) -> Self {
        Self::number(value, kind.scalar).cast(kind)
    }

    pub fn call(name: &str, arguments: &[&Self], kind: Type, values: Interval) -> Self {
        let arguments: Vec<_> = arguments.iter().map(ToString::to_string).collect();
        Self::new(
            format!("{name}({})", arguments.join(", ")),
            POSTFIX,
            kind,
            values,
        )
    }

    /// The text, for a position that needs at least this precedence.
    pub fn at(&self, precedence: u8) -> String {
        if self.precedence < precedence {
            format!("({})", self.text)
        } else {
            self.text.clone()
        }
    }

    pub fn has_side_effect(&self) -> bool {
        COUNTERS.iter().any(|name| self.text.contains(name))
    }

    /// The same, where the caller can prove more than the intervals do.
    pub fn known(self, values: Interval) -> Self {
        Self::new(self.text, self.precedence, self.kind, values)
    }

    /// Casts a scalar, perhaps to a vector.
    pub fn cast(self, kind: Type) -> Self {
        if self.kind == kind {
            return self;
        }
        let values = self.values.wrapped(kind.scalar);
        let text = match kind.width {
            1 => format!("({kind}){}", self.at(UNARY)),
            _ => format!("({kind})({})", self.cast(kind.scalar.times(1))),
        };
        Self::new(text, UNARY, kind, values)
    }

    pub fn prefixed(&self, operator: &str, kind: Type, values: Interval) -> Self {
        let operand = self.at(UNARY);
        let gap = if operand.starts_with(['+', '-']) {
            " "
        } else {
            ""
        };
        Self::new(format!("{operator}{gap}{operand}"), UNARY, kind, values)
    }

    fn joined(&self, operator: &str, right: &Self, kind: Type, values: Interval) -> Self {
        let level = precedence(operator);
        let text = format!("{} {operator} {}", self.at(level), right.at(level + 1));
        Self::new(text, level, kind, values)
    }

    /// An arithmetic or bitwise operation, unless it may be undefined or inexact.
    pub fn checked(&self, operator: &str, right: &Self) -> Option<Self> {
        let is_shift = matches!(operator, "<<" | ">>");
        let kind = if is_shift {
            self.kind.promoted()
        } else {
            self.kind.common(right.kind)
        };
        let (scalar, all) = (kind.scalar, kind.scalar.values());
        if scalar == Scalar::Float && !all.holds(self.values.union(right.values)) {
            return None;
        }
        let right_values = if is_shift {
            right.values
        } else {
            right.values.wrapped(scalar)
        };
        let values = outcome(operator, scalar, self.values.wrapped(scalar), right_values)?;
        let is_defined = all.holds(values) || !scalar.is_signed();
        is_defined.then(|| self.joined(operator, right, kind, values.wrapped(scalar)))
    }

    /// An operation that the caller knows to be defined.
    pub fn apply(&self, operator: &str, right: &Self) -> Self {
        let result = self.checked(operator, right);
        result.unwrap_or_else(|| panic!("{self:?} {operator} {right:?} may be undefined"))
    }

    /// A comparison, `&&` or `||`.
    pub fn test(&self, operator: &str, right: &Self) -> Self {
        match self.kind.common(right.kind) {
            Type { width: 1, .. } => self.joined(operator, right, INT, interval(0, 1)),
            kind => self.joined(operator, right, kind.with_sign(true), interval(-1, 0)),
        }
    }

    pub fn choose(&self, yes: &Self, no: &Self) -> Self {
        let kind = yes.kind.common(no.kind);
        let values = yes
            .values
            .wrapped(kind.scalar)
            .union(no.values.wrapped(kind.scalar));
        let (condition, no) = (self.at(CONDITIONAL + 1), no.at(CONDITIONAL));
        Self::new(
            format!("{condition} ? {yes} : {no}"),
            CONDITIONAL,
            kind,
            values,
        )
    }
}

/// The text as an argument or an initialiser.
impl fmt::Display for Expression {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.at(ASSIGNMENT))
    }
}
