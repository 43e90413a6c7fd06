//! Sums of integers, kept as affine forms so that equal ones are one node and differences cancel.

use crate::analysis::Interval;
use crate::ssa::{Arithmetic, Function, Kind, Op, Value};

/// With more terms, a sum would repeat too much of the work of those that it is made of.
const MOST_TERMS: usize = 8;

/// Values times factors, in the order of the values, plus a constant.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Affine {
    pub terms: Vec<(Value, i64)>,
    pub constant: i64,
}

impl Affine {
    pub fn factor(&self, value: Value) -> i64 {
        let term = self.terms.iter().find(|term| term.0 == value);
        term.map_or(0, |term| term.1)
    }

    /// Adds `factor` times `other`, as a `kind` would.
    fn accumulate(&mut self, other: &Self, factor: i64, kind: Kind) {
        let add =
            |sum: i64, part: i64| kind.wrap(sum.wrapping_add(part.wrapping_mul(factor)).into());
        self.constant = add(self.constant, other.constant);
        for &(value, part) in &other.terms {
            match self.terms.binary_search_by_key(&value, |term| term.0) {
                Ok(at) => self.terms[at].1 = add(self.terms[at].1, part),
                Err(at) => self.terms.insert(at, (value, add(0, part))),
            }
        }
        self.terms.retain(|term| term.1 != 0);
    }

    /// The whole multiples of `divisor` among the terms, divided by it, and the rest with the constant.
    pub fn split(&self, divisor: i64) -> [Self; 2] {
        let (whole, rest): (Vec<_>, _) = self.terms.iter().partition(|term| term.1 % divisor == 0);
        let whole = whole
            .into_iter()
            .map(|(value, factor)| (value, factor / divisor));
        [(whole.collect(), 0), (rest, self.constant)]
            .map(|(terms, constant)| Self { terms, constant })
    }
}

fn atom(value: Value) -> Affine {
    Affine {
        terms: vec![(value, 1)],
        constant: 0,
    }
}

impl Function {
    /// `value` as a sum that may wrap around.
    pub fn affine(&self, value: Value) -> Affine {
        match self.parts(value) {
            (&Op::Integer(constant), _) => Affine {
                terms: Vec::new(),
                constant,
            },
            (Op::Sum(factors, constant), terms) => Affine {
                terms: terms.iter().copied().zip(factors.iter().copied()).collect(),
                constant: *constant,
            },
            _ => atom(value),
        }
    }

    /// `value` as a sum that does not.
    pub fn exact(&self, value: Value) -> Affine {
        let form = self.affine(value);
        let is_exact = self
            .bounds(&form.terms, form.constant)
            .is_within(self[value].kind.range());
        if is_exact { form } else { atom(value) }
    }

    /// The range of a sum that is not wrapped around.
    pub fn bounds(&self, terms: &[(Value, i64)], constant: i64) -> Interval {
        terms
            .iter()
            .fold(Interval::of(constant.into()), |sum, &(value, factor)| {
                sum.plus(self[value].range.times(Interval::of(factor.into())))
            })
    }

    /// The range of `left - right`, not wrapped around.
    pub fn difference(&self, left: Value, right: Value) -> Interval {
        let plain = self.bounds(&[(left, 1), (right, -1)], 0);
        let (mut form, other) = (self.exact(left), self.exact(right));
        let is_small = |form: &Affine| {
            let mut numbers = form.terms.iter().map(|term| term.1).chain([form.constant]);
            numbers.all(|number| number.unsigned_abs() < 1 << 62)
        };
        if !is_small(&form) || !is_small(&other) {
            return plain;
        }
        form.accumulate(&other, -1, Kind::Long);
        let mut range = plain.meet(self.bounds(&form.terms, form.constant));
        for &(term, factor) in form.terms.iter().filter(|term| term.1.abs() == 1) {
            if let Some(limit) = self.limit(term, &form) {
                let mut bounded = form.clone();
                bounded.accumulate(&atom(term), -factor, Kind::Long);
                bounded.accumulate(&limit, factor, Kind::Long);
                let Interval { low, high } = self.bounds(&bounded.terms, bounded.constant);
                range = match factor {
                    1 => Interval::new(range.low, range.high.min(high)),
                    _ => Interval::new(range.low.max(low), range.high),
                };
            }
        }
        range
    }

    /// The most that `value` can be, in terms of a size that `form` holds. No range could say that.
    fn limit(&self, value: Value, form: &Affine) -> Option<Affine> {
        let size = |is_wanted: &dyn Fn(Value) -> bool| {
            let mut terms = form.terms.iter().map(|term| term.0);
            terms.find(|&term| matches!(self[term].op, Op::Size(_)) && is_wanted(term))
        };
        match self.parts(value) {
            (&Op::Position(axis), _) => {
                let side = Op::Size(self.sides[axis].clone()?);
                Some(Affine {
                    constant: -1,
                    ..atom(size(&|term| self[term].op == side)?)
                })
            }
            (Op::Binary(Arithmetic::Min), sides) => {
                let mut limits = sides.iter().map(|&side| self.exact(side));
                limits.find(|limit| {
                    limit.constant.abs() < 1 << 31
                        && size(&|term| limit.terms == [(term, 1)]).is_some()
                })
            }
            _ => None,
        }
    }

    pub fn sum(&mut self, kind: Kind, parts: &[(Value, i64)], constant: i64) -> Value {
        let expand = |longest: usize| {
            let mut form = Affine {
                terms: Vec::new(),
                constant: kind.wrap(constant.into()),
            };
            for &(part, factor) in parts {
                let own = match self[part].kind == kind {
                    true => self.affine(part),
                    false => self.exact(part),
                };
                let own = if own.terms.len() > longest {
                    atom(part)
                } else {
                    own
                };
                form.accumulate(&own, factor, kind);
            }
            form
        };
        let mut form = expand(MOST_TERMS);
        let mut varied = parts.iter().filter(|part| self.constant(part.0).is_none());
        let is_shifted = matches!([varied.next(), varied.next()], [Some((_, 1 | -1)), None]);
        let data = form.terms.iter().filter(|term| self[term.0].is_data);
        if form.terms.len() > MOST_TERMS || data.count() > 1 && !is_shifted {
            form = expand(1);
        }
        let value = match (&form.terms[..], form.constant) {
            ([], constant) => self.integer(kind, constant.into()),
            (&[(only, 1)], 0) if self[only].kind == kind => only,
            (terms, constant) => {
                let (operands, factors): (Vec<_>, _) = terms.iter().copied().unzip();
                let range = self.bounds(terms, constant);
                self.node(Op::Sum(factors, constant), &operands, kind, range)
            }
        };
        // A part's range may hold only where one of its terms is evaluated, and that term may have cancelled.
        let are_kept = parts.iter().all(|part| self.is_kept(&form, part.0));
        match self.bounds(parts, constant) {
            range if range.is_within(kind.range()) && are_kept => self.narrow(value, range),
            _ => value,
        }
    }

    /// Whether none of the terms of `part` has cancelled in the sum `form`.
    pub(super) fn is_kept(&self, form: &Affine, part: Value) -> bool {
        let is_there = |term: Value| form.factor(term) != 0;
        is_there(part) || self.affine(part).terms.iter().all(|term| is_there(term.0))
    }

    /// `value + constant`
    pub fn offset(&mut self, value: Value, constant: i64) -> Value {
        self.sum(self[value].kind, &[(value, 1)], constant)
    }

    /// The low half of a `Long`.
    pub(super) fn truncate(&mut self, value: Value) -> Value {
        let form = self.affine(value);
        let low_half = |function: &mut Self, term: Value| match function[term].kind {
            Kind::Long => {
                let op = Op::Convert { is_unsigned: false };
                match function.parts(term) {
                    (Op::Convert { .. }, &[narrow]) if function[narrow].kind == Kind::Int => narrow,
                    _ => function.node(op, &[term], Kind::Int, function[term].range),
                }
            }
            _ => term,
        };
        let terms = form.terms.iter();
        let terms = Vec::from_iter(terms.map(|&(term, factor)| (low_half(self, term), factor)));
        let result = self.sum(Kind::Int, &terms, form.constant);
        match self[value].range {
            range if range.is_within(Kind::Int.range()) => self.narrow(result, range),
            _ => result,
        }
    }

    /// `value / divisor`, rounded down, if that is a sum with no division in it.
    pub fn quotient(&mut self, value: Value, divisor: i64) -> Option<Value> {
        let (kind, range) = (self[value].kind, self[value].range);
        let divided = |range: Interval| {
            let [low, high] = [range.low, range.high].map(|end| end.div_euclid(divisor.into()));
            Interval::new(low, high)
        };
        if let Some(only) = divided(range).single() {
            return Some(self.integer(kind, only));
        }
        let [whole, rest] = self.exact(value).split(divisor);
        let carried = divided(self.bounds(&rest.terms, rest.constant)).single()?;
        let quotient = self.sum(kind, &whole.terms, carried as i64);
        Some(if rest.terms.is_empty() {
            self.narrow(quotient, divided(range))
        } else {
            quotient
        })
    }
}
