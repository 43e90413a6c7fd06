//! Random expressions: literals, operators, conversions, and ways to force a value into a range.

use super::expression::{ASSIGNMENT, COMMA, Expression, POSTFIX, UNARY};
use super::generator::{Generator, ITEMS};
use super::types::Scalar::{self, Float, Int, Long, Uint, Ulong};
use super::types::{INT, INTEGERS, Interval, Type, UINT, ULONG, WIDTHS, interval};

const COMPARISONS: [&str; 6] = ["==", "!=", "<", "<=", ">", ">="];

const STANDARD_MACROS: [(&str, Scalar, i128); 11] = [
    ("CHAR_BIT", Int, 8),
    ("SCHAR_MIN", Int, -128),
    ("UCHAR_MAX", Int, 255),
    ("SHRT_MIN", Int, -32768),
    ("USHRT_MAX", Int, 65535),
    ("INT_MIN", Int, i32::MIN as i128),
    ("INT_MAX", Int, i32::MAX as i128),
    ("UINT_MAX", Uint, u32::MAX as i128),
    ("LONG_MIN", Long, i64::MIN as i128),
    ("LONG_MAX", Long, i64::MAX as i128),
    ("ULONG_MAX", Ulong, u64::MAX as i128),
];

impl Generator {
    pub fn any_type(&mut self) -> Type {
        let scalar = match self.below(8) {
            0 => Float,
            1 | 2 => Int,
            _ => self.pick(&INTEGERS),
        };
        scalar.times(if self.one_in(3) {
            self.pick(&WIDTHS)
        } else {
            1
        })
    }

    /// A number that is often small or at the edge of some type.
    pub fn telling_number(&mut self, values: Interval) -> i128 {
        let number = match self.below(5) {
            0 => self.within(values),
            1 => self.pick(&[values.low, values.high]),
            2 => {
                self.pick(&[1, -1]) * (1 << self.pick(&[4, 7, 8, 15, 16, 31, 32, 63]))
                    - self.random.i128(0..=1)
            }
            _ => self.random.i128(-3..=12),
        };
        if values.holds(interval(number, number)) {
            number
        } else {
            self.within(values)
        }
    }

    fn literal(&mut self, scalar: Scalar) -> Expression {
        let value = self.telling_number(scalar.values());
        let first_that_fits = |scalars: &[Scalar]| {
            *scalars
                .iter()
                .find(|scalar| value <= scalar.values().high)
                .unwrap()
        };
        let (text, scalar, value) = match self.below(8) {
            _ if scalar == Float || value < 0 => return Expression::number(value, scalar),
            0 => (
                format!("{value:#x}"),
                first_that_fits(&[Int, Uint, Long, Ulong]),
                value,
            ),
            1 => (
                format!("0{value:o}U"),
                first_that_fits(&[Uint, Ulong]),
                value,
            ),
            2 if scalar != Ulong => (value.to_string(), first_that_fits(&[Int, Long]), value),
            3 => {
                let (name, scalar, value) = self.pick(&STANDARD_MACROS);
                (name.to_owned(), scalar, value)
            }
            4 if scalar < Int => {
                let (text, value) =
                    self.pick(&[("'a'", 97), (r"'\n'", 10), (r"'\x7f'", 127), (r"'\''", 39)]);
                (text.to_owned(), Int, value)
            }
            _ => return Expression::number(value, scalar),
        };
        Expression::new(text, UNARY, scalar.times(1), interval(value, value))
    }

    /// An expression of exactly this type.
    pub fn expression(&mut self, kind: Type, depth: usize) -> Expression {
        let value = self.unconverted(kind, depth);
        self.convert(value, kind)
    }

    /// A scalar of any integer type.
    pub fn integer(&mut self, depth: usize) -> Expression {
        let kind = if self.one_in(3) {
            INT
        } else {
            self.pick(&INTEGERS).times(1)
        };
        self.operand(kind, depth)
    }

    /// Like `expression`, but a scalar is often left for C to convert.
    pub fn operand(&mut self, kind: Type, depth: usize) -> Expression {
        let value = self.unconverted(kind, depth);
        let is_integer = kind.scalar != Float && value.kind.scalar != Float;
        if kind.width == 1 && is_integer && !self.one_in(4) {
            value
        } else {
            self.convert(value, kind)
        }
    }

    pub fn bounded(&mut self, kind: Type, values: Interval, depth: usize) -> Expression {
        let value = self.expression(kind, depth);
        let value = self.confine(value, values);
        if kind.width == 1 {
            value.cast(kind)
        } else {
            value
        }
    }

    pub fn index(&mut self, indices: Interval, depth: usize) -> Expression {
        if self.one_in(4) || indices.count() == 1 {
            return Expression::number(self.within(indices), Int);
        }
        let value = self.integer(depth);
        self.confine(value, indices)
    }

    pub fn condition(&mut self, depth: usize) -> Expression {
        let inner = depth.saturating_sub(1);
        match self.below(8) {
            0 | 1 if depth > 0 => {
                let (left, right) = (self.condition(inner), self.condition(inner));
                left.test(self.pick(&["&&", "||"]), &right)
            }
            2 if depth > 0 => self.condition(inner).prefixed("!", INT, interval(0, 1)),
            3 => self
                .integer(depth)
                .apply("&", &Expression::number(1 << self.below(5), Int)),
            4 | 5 => {
                // At the ends of a range, an analysis that is off by one decides wrongly.
                let left = self.integer(depth);
                let edge = Expression::number(self.telling_number(left.values), left.kind.scalar);
                left.test(self.pick(&COMPARISONS), &edge)
            }
            6 => {
                let kind = self.any_type().scalar.times(1);
                self.comparison(kind, inner)
            }
            _ => self
                .integer(inner)
                .test(self.pick(&COMPARISONS), &self.integer(inner)),
        }
    }

    pub fn comparison(&mut self, kind: Type, depth: usize) -> Expression {
        let (left, right) = (self.expression(kind, depth), self.expression(kind, depth));
        left.test(self.pick(&COMPARISONS), &right)
    }

    /// An expression that has the width of `kind`, and tends to have its scalar type.
    fn unconverted(&mut self, kind: Type, depth: usize) -> Expression {
        let Some(depth) = depth.checked_sub(1) else {
            return self.leaf(kind);
        };
        match self.below(20) {
            0..=5 => {
                let (left, operator) = (self.operand(kind, depth), self.operator(kind));
                let right = self.right_operand(kind, operator, depth);
                self.arithmetic(left, operator, right)
            }
            6 => self.unary(kind, depth),
            7 if kind.width == 1 => self.condition(depth),
            7 => self.vector_test(kind, depth),
            8 if kind.width > 1 && self.random.bool() => self.pure(|this| {
                let mask = this.expression(kind.with_sign(true), depth);
                mask.choose(&this.expression(kind, depth), &this.expression(kind, depth))
            }),
            8 => self
                .condition(depth)
                .choose(&self.operand(kind, depth), &self.operand(kind, depth)),
            9..=12 => self.built_in(kind, depth),
            13 | 14 => self.call(kind, depth),
            15 | 16 if kind.width > 1 => self.vector_literal(kind, depth),
            15 | 16 => self.side_effect(depth),
            17 => {
                let vector = kind.scalar.times(self.pick(&WIDTHS));
                let vector = self.expression(vector, depth);
                self.resize(vector, kind.width)
            }
            _ => self.read(kind.width, depth + 1),
        }
    }

    fn leaf(&mut self, kind: Type) -> Expression {
        let items = ITEMS as i128;
        match self.below(16) {
            0..=2 if kind.width == 1 => self.literal(kind.scalar),
            0 | 1 => self.vector_literal(kind, 0),
            3 | 4 if kind.width == 1 => {
                let (text, low, high) = self.pick(&[
                    ("get_global_id(0)", 0, items - 1),
                    ("get_global_id(0)", 0, items - 1),
                    ("get_global_size(0)", items, items),
                ]);
                let size = Expression::new(text, POSTFIX, ULONG, interval(low, high));
                if self.random.bool() {
                    size.cast(INT)
                } else {
                    size
                }
            }
            5 if kind.width == 1 => self.named_constant(),
            _ => self.read(kind.width, 0),
        }
    }

    pub fn operator(&mut self, kind: Type) -> &'static str {
        let operators = [
            "+", "-", "*", "+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>",
        ];
        self.pick(
            &operators[..if kind.scalar == Float {
                3
            } else {
                operators.len()
            }],
        )
    }

    pub fn right_operand(&mut self, kind: Type, operator: &str, depth: usize) -> Expression {
        match operator {
            "/" | "%" if kind.scalar.is_signed() && self.one_in(3) => {
                self.bounded(kind, interval(-9, -2), depth)
            }
            "/" | "%" | "<<" | ">>" if self.random.bool() => {
                Expression::constant(self.random.i128(1..8), kind.scalar.times(1))
            }
            // Clang does not mask the count when it folds a shift of constant vectors.
            "<<" | ">>" if kind.width > 1 => varying(self.expression(kind, depth)),
            _ if kind.width == 1 && (kind.scalar != Float || self.one_in(4)) => self.integer(depth),
            _ if self.one_in(4) => self.expression(kind.scalar.times(1), depth),
            _ => self.expression(kind, depth),
        }
    }

    /// Applies an operator, to smaller operands if these could make it undefined.
    pub fn arithmetic(
        &mut self,
        left: Expression,
        operator: &str,
        right: Expression,
    ) -> Expression {
        if let Some(result) = left.checked(operator, &right) {
            return result;
        }
        let kind = if operator == "<<" {
            left.kind.promoted()
        } else {
            left.kind.common(right.kind)
        };
        let half = if kind.scalar == Float {
            12
        } else {
            kind.scalar.bits() / 2
        };
        let limit = 1 << (half - 1);
        let (left_values, right_values) = match operator {
            "/" | "%" => (left.values, interval(1, limit)),
            "<<" => (interval(0, limit), interval(0, i128::from(half) - 2)),
            _ => (interval(-limit, limit), interval(-limit, limit)),
        };
        let mut shrink = |value: Expression, values| {
            let kind = value.kind;
            self.confine(value, values).cast(kind)
        };
        shrink(left, left_values).apply(operator, &shrink(right, right_values))
    }

    fn unary(&mut self, kind: Type, depth: usize) -> Expression {
        let value = self.operand(kind, depth);
        let (kind, Interval { low, high }) = (value.kind.promoted(), value.values);
        let (scalar, negated) = (kind.scalar, interval(-high, -low));
        if scalar != Float && self.random.bool() {
            value.prefixed("~", kind, interval(!high, !low).wrapped(scalar))
        } else if scalar.values().holds(negated) || !scalar.is_signed() {
            value.prefixed("-", kind, negated.wrapped(scalar))
        } else {
            value.prefixed("+", kind, value.values)
        }
    }

    fn vector_test(&mut self, kind: Type, depth: usize) -> Expression {
        if kind.scalar == Float || self.random.bool() {
            return self.comparison(kind, depth);
        }
        // Clang gives 1 for -1 when it folds a logical operation on constant vectors.
        let left = varying(self.expression(kind, depth));
        match self.pick(&["!", "&&", "||"]) {
            "!" => left.prefixed("!", kind.with_sign(true), interval(-1, 0)),
            operator => left.test(operator, &self.pure(|this| this.expression(kind, depth))),
        }
    }

    fn vector_literal(&mut self, kind: Type, depth: usize) -> Expression {
        let (mut parts, mut left) = (Vec::new(), kind.width);
        while left > 0 {
            let widths = [1, 2, 3, 4, 8].into_iter();
            let widths: Vec<_> = widths
                .filter(|&width| width <= left && width < kind.width)
                .collect();
            let part = kind.scalar.times(self.pick(&widths));
            left -= part.width;
            parts.push(if depth == 0 {
                Expression::constant(self.telling_number(kind.scalar.values()), part)
            } else {
                self.expression(part, 0)
            });
        }
        let values = parts.iter().map(|part| part.values).reduce(Interval::union);
        let parts: Vec<_> = parts.iter().collect();
        let literal = Expression::call(&format!("({kind})"), &parts, kind, values.unwrap());
        Expression {
            precedence: UNARY,
            ..literal
        }
    }

    fn side_effect(&mut self, depth: usize) -> Expression {
        let Some(counter) = self.function.counters.pop() else {
            return self.integer(depth);
        };
        let step = self.pick(&["++", "--"]);
        let (text, precedence) = match self.below(4) {
            0 => (format!("{counter}{step}"), POSTFIX),
            1 => (format!("{step}{counter}"), UNARY),
            2 => {
                let operator = self.pick(&["=", "+=", "-=", "^="]);
                (
                    format!("{counter} {operator} {}", self.integer(depth)),
                    ASSIGNMENT,
                )
            }
            _ => (format!("{counter}{step}, {counter} * 3"), COMMA),
        };
        Expression::new(text, precedence, UINT, Uint.values())
    }

    /// Converts between types of one width.
    pub fn convert(&mut self, mut value: Expression, kind: Type) -> Expression {
        if value.kind == kind {
            return value;
        }
        let (from, to) = (value.kind.scalar, kind.scalar);
        if to != Float && self.one_in(6) {
            let values = value.values.clamped(to.values());
            return Expression::call(&format!("convert_{kind}_sat"), &[&value], kind, values);
        }
        let has_float = from == Float || to == Float;
        if has_float && !to.values().holds(value.values) {
            value = self.confine(value, interval(-999, 999).clamped(to.values()));
        }
        let values = value.values.wrapped(to);
        match self.below(6) {
            0 if !has_float && from.bits() == to.bits() => {
                Expression::call(&format!("as_{kind}"), &[&value], kind, values)
            }
            1 if kind.width == 1 => {
                value.prefixed(&format!("({})", self.spelling(kind)), kind, values)
            }
            2.. if kind.width == 1 => value.cast(kind),
            _ => Expression::call(&format!("convert_{kind}"), &[&value], kind, values),
        }
    }

    /// Forces a value into `limits`, in one of the ways that a range analysis has to follow.
    /// An integer scalar may change its type.
    pub fn confine(&mut self, value: Expression, limits: Interval) -> Expression {
        let (kind, scalar) = (value.kind, value.kind.scalar);
        if limits.holds(value.values) {
            return value;
        }
        let limits = limits.clamped(scalar.values());
        let [low, high] = [limits.low, limits.high].map(|end| Expression::constant(end, kind));
        let is_small_integer = kind.width == 1 && scalar != Float && limits.magnitude() < 1 << 24;
        let number = |value| Expression::number(value, Int);
        let count = limits.count();
        // Clamping a wide range nearly always gives one of two values, which hides what went in.
        let is_wide = scalar != Float && value.values.count() / 8 > count;
        if is_wide && !is_small_integer && limits.low <= 0 && !self.one_in(4) {
            return if limits.low == -limits.high && limits.high > 0 {
                value.apply("%", &high)
            } else {
                value.apply("&", &high)
            };
        }
        let offset = match self.below(if is_small_integer { 11 } else { 2 }) {
            0 => return Expression::call("clamp", &[&value, &low, &high], kind, limits),
            1 => {
                let [min, max] = if scalar == Float {
                    ["fmin", "fmax"]
                } else {
                    ["min", "max"]
                };
                let raised = Expression::call(max, &[&value, &low], kind, scalar.values());
                return Expression::call(min, &[&high, &raised], kind, limits);
            }
            2 | 3 if value.text.len() < 60 && !value.has_side_effect() => {
                let is_inside = if self.random.bool() {
                    value.test(">=", &low).test("&&", &value.test("<=", &high))
                } else {
                    let unsigned = value.clone().cast(kind.promoted().with_sign(false));
                    unsigned
                        .apply("-", &number(limits.low))
                        .test("<", &number(count))
                };
                return is_inside.choose(&value, &low).known(limits);
            }
            4 | 5 if value.values.low >= 0 => value.apply("%", &number(count)),
            4 | 5 => value
                .apply("%", &number(count))
                .apply("+", &number(count))
                .apply("%", &number(count)),
            6 if count > 1 => value
                .cast(UINT)
                .apply(">>", &number((32 - count.ilog2()).into())),
            7 => {
                let (name, bound) = self.pick(&[("mul_hi", count), ("min", count - 1)]);
                let arguments = [&value.cast(UINT), &Expression::constant(bound, UINT)];
                Expression::call(name, &arguments, UINT, interval(0, count - 1))
            }
            8 => {
                let raised = value
                    .cast(UINT)
                    .apply("%", &number(count))
                    .apply("+", &number(5));
                raised.apply("+", &Expression::number((1 << 32) - 5, Uint))
            }
            _ => value.apply("&", &number(count - 1)),
        };
        match limits.low {
            0 => offset,
            low => offset
                .cast(INT)
                .apply(if low < 0 { "-" } else { "+" }, &number(low.abs())),
        }
    }
}

/// Keeps the device's compiler from folding an integer expression.
fn varying(value: Expression) -> Expression {
    let item = Expression::new(
        "get_global_id(0)",
        POSTFIX,
        ULONG,
        interval(0, ITEMS as i128 - 1),
    );
    value.apply("^", &item.cast(value.kind))
}
