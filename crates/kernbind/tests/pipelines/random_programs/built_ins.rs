//! Calls of the built-in functions whose results are the same on every device.

use super::expression::{Expression, POSTFIX};
use super::generator::Generator;
use super::types::Scalar::{self, Float, Int};
use super::types::{INT, INTEGERS, Type, interval};

impl Generator {
    /// A call whose result has the width of `kind`.
    pub fn built_in(&mut self, kind: Type, depth: usize) -> Expression {
        match self.below(10) {
            0 => self.selection(kind, depth),
            1 => self.load(kind.width, depth),
            2 => self.float_function(Float.times(kind.width), depth),
            _ if kind.scalar == Float => self.float_function(kind, depth),
            3 => self.reinterpretation(kind, depth),
            _ => self.integer_function(kind, depth),
        }
    }

    fn integer_function(&mut self, kind: Type, depth: usize) -> Expression {
        let (bits, all) = (kind.scalar.bits(), kind.scalar.values());
        let unsigned = kind.with_sign(false);
        let first = self.expression(kind, depth);
        match self.below(10) {
            0 => {
                // Some devices negate the most negative value as a signed one.
                let first = self
                    .confine(first, interval(-all.high, all.high))
                    .cast(kind);
                Expression::call(
                    "abs",
                    &[&first],
                    unsigned,
                    interval(0, first.values.magnitude()),
                )
            }
            1 => Expression::call(
                self.pick(&["clz", "popcount"]),
                &[&first],
                kind,
                interval(0, bits.into()),
            ),
            2 if bits < 64 => {
                let wide = Scalar::integer(bits * 2, kind.scalar.is_signed()).times(kind.width);
                let low = self.expression(unsigned, depth);
                Expression::call("upsample", &[&first, &low], wide, wide.scalar.values())
            }
            3 if bits == 32 => {
                let small = interval(-30000, 30000);
                let first = self.confine(first, small).cast(kind);
                let [second, third] = [(); 2].map(|()| self.bounded(kind, small, depth));
                let product = first.apply("*", &second);
                match self.below(2) {
                    0 => Expression::call("mul24", &[&first, &second], kind, product.values),
                    _ => Expression::call(
                        "mad24",
                        &[&first, &second, &third],
                        kind,
                        product.apply("+", &third).values,
                    ),
                }
            }
            4 => {
                let names = ["bitselect", "mad_sat", "mad_hi"];
                let name = self.pick(&names[..if kind.scalar.is_signed() { 1 } else { 3 }]);
                let [second, third] = [(); 2].map(|()| self.expression(kind, depth));
                Expression::call(name, &[&first, &second, &third], kind, all)
            }
            5 | 6 => {
                let (name, second) = (
                    self.pick(&["min", "max", "hadd", "rhadd"]),
                    self.expression(kind, depth),
                );
                Expression::call(
                    name,
                    &[&first, &second],
                    kind,
                    first.values.union(second.values),
                )
            }
            _ => {
                let name = self.pick(&["add_sat", "sub_sat", "mul_hi", "rotate", "abs_diff"]);
                let result = if name == "abs_diff" { unsigned } else { kind };
                Expression::call(
                    name,
                    &[&first, &self.expression(kind, depth)],
                    result,
                    result.scalar.values(),
                )
            }
        }
    }

    fn float_function(&mut self, kind: Type, depth: usize) -> Expression {
        let small = interval(-1000, 1000);
        let first = self.bounded(kind, small, depth);
        let integers = Int.times(kind.width);
        // Fractions exist only on the way into a function that rounds them away.
        let factor = self.pick(&["0.5f", ".25f", "0x1p-3f", "7.5e-1f"]);
        let fraction = format!("{} * {factor}", first.at(POSTFIX));
        let (text, kind, values) = match self.below(9) {
            0 | 1 => {
                let name = self.pick(&["floor", "ceil", "trunc", "rint", "round", "sign"]);
                (format!("{name}({fraction})"), kind, small)
            }
            2 => {
                let mode = self.pick(&["", "_rte", "_rtz", "_rtp", "_rtn", "_sat_rte"]);
                (
                    format!("convert_{integers}{mode}({fraction})"),
                    integers,
                    small,
                )
            }
            // Adding zero hides the sign of a zero, which `fmin` and `fmax` leave open.
            3 => (
                format!("as_{integers}({fraction} + 0.0f)"),
                integers,
                Int.values(),
            ),
            4 => (format!("fabs({first})"), kind, interval(0, 1000)),
            5 => {
                let [second, third] = [(); 2].map(|()| self.bounded(kind, small, depth));
                (
                    format!("fma({first}, {second}, {third})"),
                    kind,
                    interval(-1_001_000, 1_001_000),
                )
            }
            6 => {
                let name = self.pick(&["isless", "isequal", "isgreaterequal", "islessgreater"]);
                let second = self.expression(kind, depth);
                (
                    format!("{name}({first}, {second})"),
                    integers,
                    interval(-1, 1),
                )
            }
            _ => {
                let name = self.pick(&["fmin", "fmax", "fdim", "step", "copysign", "maxmag"]);
                let second = self.bounded(kind, interval(1, 99), depth);
                (
                    format!("{name}({second}, {} + 0.0f)", first.at(POSTFIX)),
                    kind,
                    interval(-1100, 1100),
                )
            }
        };
        Expression::new(text, POSTFIX, kind, values)
    }

    fn selection(&mut self, kind: Type, depth: usize) -> Expression {
        if kind.width == 1 && self.random.bool() {
            let vector = self.any_type().with_sign(true);
            let vector = self.expression(vector, depth);
            return Expression::call(self.pick(&["any", "all"]), &[&vector], INT, interval(0, 1));
        }
        let [first, second] = [(); 2].map(|()| self.expression(kind, depth));
        let values = first.values.union(second.values);
        let is_shuffle = ![1, 3].contains(&kind.width) && self.random.bool();
        let mask = self.expression(kind.with_sign(!is_shuffle), depth);
        match is_shuffle {
            true if self.random.bool() => {
                Expression::call("shuffle", &[&first, &mask], kind, values)
            }
            true => Expression::call("shuffle2", &[&first, &second, &mask], kind, values),
            false => Expression::call("select", &[&first, &second, &mask], kind, values),
        }
    }

    /// The same bytes, divided into components of another size.
    fn reinterpretation(&mut self, kind: Type, depth: usize) -> Expression {
        let scalar = self.pick(&INTEGERS);
        let width = kind.width * kind.scalar.bits() as usize / scalar.bits() as usize;
        if kind.width == 3 || !(1..=16).contains(&width) {
            return self.integer_function(kind, depth);
        }
        let bytes = self.expression(scalar.times(width), depth);
        Expression::call(&format!("as_{kind}"), &[&bytes], kind, kind.scalar.values())
    }
}
