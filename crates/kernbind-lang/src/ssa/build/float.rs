//! Floats, and conversions. Nothing here changes a result's bits, but for those of a NaN.

use kernbind_types::Scalar;

use crate::analysis::Interval;
use crate::ssa::{Arithmetic, Call, Function, Kind, Op, Value};

impl Function {
    pub fn real(&mut self, kind: Kind, value: f64) -> Value {
        let rounded = if kind == Kind::Float {
            (value as f32).into()
        } else {
            value
        };
        self.node(Op::Real(rounded.to_bits()), &[], kind, kind.range())
    }

    /// The values of floats that are all constants.
    pub fn reals<const N: usize>(&self, values: [Value; N]) -> Option<[f64; N]> {
        let reals = values.map(|value| match self[value].op {
            Op::Real(bits) => Some(f64::from_bits(bits)),
            _ => None,
        });
        reals
            .iter()
            .all(Option::is_some)
            .then(|| reals.map(Option::unwrap_or_default))
    }

    fn is_real(&self, value: Value, wanted: f64) -> bool {
        self[value].op == Op::Real(wanted.to_bits())
    }

    pub(super) fn float_binary(
        &mut self,
        operator: Arithmetic,
        left: Value,
        right: Value,
    ) -> Value {
        let kind = self[left].kind;
        // A double has more than twice a float's digits, so rounding twice does no harm.
        match (operator, self.reals([left, right])) {
            (Arithmetic::Add, Some([a, b])) => self.real(kind, a + b),
            (Arithmetic::Subtract, Some([a, b])) => self.real(kind, a - b),
            (Arithmetic::Multiply, Some([a, b])) => self.real(kind, a * b),
            (Arithmetic::Divide, Some([a, b])) => self.real(kind, a / b),
            (Arithmetic::Min, Some([a, b])) => {
                if a < b {
                    left
                } else {
                    right
                }
            }
            (Arithmetic::Max, Some([a, b])) => {
                if a > b {
                    left
                } else {
                    right
                }
            }
            (Arithmetic::Multiply | Arithmetic::Divide, _) if self.is_real(right, 1.0) => left,
            (Arithmetic::Multiply, _) if self.is_real(left, 1.0) => right,
            (Arithmetic::Add, _) if self.is_real(right, -0.0) => left,
            (Arithmetic::Add, _) if self.is_real(left, -0.0) => right,
            _ => self.node(Op::Binary(operator), &[left, right], kind, kind.range()),
        }
    }

    pub fn negate(&mut self, value: Value) -> Value {
        let kind = self[value].kind;
        match self.reals([value]) {
            Some([known]) => self.real(kind, -known),
            None if kind.is_float() => self.node(Op::Negate, &[value], kind, kind.range()),
            None => self.sum(kind, &[(value, -1)], 0),
        }
    }

    pub fn multiply_add(&mut self, a: Value, b: Value, c: Value) -> Value {
        let kind = self[a].kind;
        match self.reals([a, b, c]) {
            Some([a, b, c]) if kind == Kind::Double => self.real(kind, a.mul_add(b, c)),
            Some([a, b, c]) => self.real(kind, (a as f32).mul_add(b as f32, c as f32).into()),
            None if self.is_real(a, 1.0) => self.binary(Arithmetic::Add, b, c),
            None if self.is_real(b, 1.0) => self.binary(Arithmetic::Add, a, c),
            None => self.node(Op::MultiplyAdd, &[a, b, c], kind, kind.range()),
        }
    }

    /// One of OpenCL's functions whose arguments and result are all of one kind.
    pub fn call(&mut self, name: &str, arguments: &[Value]) -> Value {
        let kind = self[arguments[0]].kind;
        match (name, self.reals([arguments[0]])) {
            ("fabs", Some([value])) => self.real(kind, value.abs()),
            ("floor", Some([value])) => self.real(kind, value.floor()),
            ("ceil", Some([value])) => self.real(kind, value.ceil()),
            ("trunc", Some([value])) => self.real(kind, value.trunc()),
            ("rint", Some([value])) => self.real(kind, value.round_ties_even()),
            ("sqrt" | "kb_sqrt_of_normal", Some([value])) => self.real(kind, value.sqrt()),
            _ => {
                let call = Call {
                    name: name.into(),
                    takes: vec![kind.scalar(); arguments.len()],
                    gives: kind.scalar(),
                };
                self.node(Op::Call(call), arguments, kind, kind.range())
            }
        }
    }

    /// `value` as a `kind`. `is_unsigned` is said of the integer that is widened, or that meets a float.
    pub fn convert(&mut self, value: Value, kind: Kind, is_unsigned: bool) -> Value {
        let (from, range) = (self[value].kind, self[value].range);
        let is_unsigned =
            is_unsigned && (from.is_float() || range.low < 0) && from.is_float() != kind.is_float()
                || is_unsigned && range.low < 0 && kind == Kind::Long;
        let whole = self.constant(value);
        let whole = whole.map(|whole| {
            if is_unsigned {
                from.unsigned(whole)
            } else {
                whole
            }
        });
        let mut known = kind.range();
        match (from, kind, whole, self.reals([value])) {
            _ if from == kind => return value,
            (_, Kind::Truth, ..) => {
                let zero = self.zero(from);
                let is_zero = self.equal(value, zero);
                return self.not(is_zero);
            }
            (Kind::Truth, ..) => {
                let [one, zero] = [1, 0].map(|number| {
                    let number = self.int(number);
                    self.convert(number, kind, false)
                });
                return self.select(value, one, zero);
            }
            (_, Kind::Float, Some(whole), _) => return self.real(kind, (whole as f32).into()),
            (_, Kind::Double, Some(whole), _) => return self.real(kind, whole as f64),
            (_, _, Some(whole), _) => return self.integer(kind, whole),
            (_, Kind::Float | Kind::Double, _, Some([real])) => return self.real(kind, real),
            (_, _, _, Some([real])) => return self.integer(kind, real as i128),
            (Kind::Long, Kind::Int, ..) => return self.truncate(value),
            (Kind::Int, Kind::Long, ..) if !is_unsigned => return self.sum(kind, &[(value, 1)], 0),
            (Kind::Int, Kind::Long, ..) => known = Interval::of_type(Scalar::U32),
            (Kind::Long, ..) if range.is_within(Kind::Int.range()) && !is_unsigned => {
                let narrow = self.truncate(value);
                return self.convert(narrow, kind, false);
            }
            _ => {}
        }
        self.node(Op::Convert { is_unsigned }, &[value], kind, known)
    }

    pub fn reinterpret(&mut self, value: Value, kind: Kind) -> Value {
        let as_real = |bits: i64| match kind {
            Kind::Float => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits as u64),
        };
        match (self.parts(value), self.reals([value])) {
            _ if self[value].kind == kind => value,
            ((Op::Reinterpret, &[inner]), _) => inner,
            ((&Op::Integer(bits), _), _) if !as_real(bits).is_nan() => {
                self.real(kind, as_real(bits))
            }
            (_, Some([real])) if kind == Kind::Int && !real.is_nan() => {
                self.int((real as f32).to_bits())
            }
            (_, Some([real])) if !real.is_nan() => self.integer(kind, real.to_bits().into()),
            _ => self.node(Op::Reinterpret, &[value], kind, kind.range()),
        }
    }

    /// An integer, cut down to what a `scalar` holds.
    pub fn wrapped(&mut self, value: Value, scalar: Scalar) -> Value {
        let range = Interval::of_type(scalar);
        if scalar.size() >= 4 || scalar.is_float() || self[value].range.is_within(range) {
            return value;
        } else if scalar.is_unsigned() {
            return self.apply(Arithmetic::And, value, range.high);
        }
        let spare = 32 - 8 * scalar.size();
        let raised = self.apply(Arithmetic::ShiftLeft, value, spare);
        self.apply(Arithmetic::ShiftRight, raised, spare)
    }
}
