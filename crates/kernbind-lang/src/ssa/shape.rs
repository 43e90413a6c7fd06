//! How each node differs from one lane of a vector to the next.

use std::ops::Index;
use std::rc::Rc;

use super::build::fold;
use super::{Function, Kind, Live, Op, Value};
use crate::analysis::Interval;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Shape {
    Uniform,
    /// The first lane's value plus these constants. That is known if it is given.
    Pattern(Rc<[i64]>, Option<i64>),
    Varying,
}

pub(crate) struct Shapes(Vec<Shape>);

impl Index<Value> for Shapes {
    type Output = Shape;

    fn index(&self, value: Value) -> &Shape {
        &self.0[value.0]
    }
}

impl Shapes {
    pub fn of(function: &Function, live: &Live, lanes: usize) -> Self {
        let (nodes, mut shapes) = (
            live.nodes(),
            Self(vec![Shape::Uniform; function.nodes.len()]),
        );
        // A phi is first taken to keep the shape that it starts with.
        let mut varying_phis = vec![false; function.nodes.len()];
        loop {
            for &value in &nodes {
                shapes.0[value.0] = match varying_phis[value.0] {
                    true => Shape::Varying,
                    false => shapes.find(function, value, lanes),
                };
            }
            let is_wrong = |phi: &&Value| {
                function[**phi].op == Op::Phi
                    && shapes[**phi] != Shape::Varying
                    && shapes[**phi] != shapes.unknown(function[**phi].operands[1])
            };
            let wrong = Vec::from_iter(nodes.iter().filter(is_wrong));
            if wrong.is_empty() {
                return shapes;
            }
            wrong.into_iter().for_each(|phi| varying_phis[phi.0] = true);
        }
    }

    pub fn is_uniform(&self, value: Value) -> bool {
        self[value] == Shape::Uniform
    }

    /// The shape of `value`, less any knowledge of its first lane.
    fn unknown(&self, value: Value) -> Shape {
        match &self[value] {
            Shape::Pattern(offsets, _) => Shape::Pattern(offsets.clone(), None),
            shape => shape.clone(),
        }
    }

    fn find(&self, function: &Function, value: Value, lanes: usize) -> Shape {
        let kind = function[value].kind;
        match function.parts(value) {
            _ if lanes == 1 => Shape::Uniform,
            (Op::Lane, _) => Shape::Pattern((0..lanes as i64).collect(), Some(0)),
            (Op::Spread, _) => Shape::Varying,
            (Op::Across(_) | Op::Counter, _) => Shape::Uniform,
            (Op::Phi, &[initial, _]) => self.unknown(initial),
            (Op::Loop(_), &[_, again]) => self[again].clone(),
            (_, operands) if operands.iter().all(|&operand| self.is_uniform(operand)) => {
                Shape::Uniform
            }
            (Op::Sum(factors, constant), terms) => {
                self.sum(function, kind, terms, factors, *constant, lanes)
            }
            (Op::Convert { .. }, &[wide])
                if (function[wide].kind, kind) == (Kind::Long, Kind::Int) =>
            {
                self.sum(function, kind, &[wide], &[1], 0, lanes)
            }
            (Op::Select, &[condition, then, otherwise])
                if self.is_uniform(condition) && self.unknown(then) == self.unknown(otherwise) =>
            {
                self.unknown(then)
            }
            (&Op::Binary(operator), &[left, right])
                if let (Shape::Pattern(offsets, Some(first)), Some(right)) =
                    (&self[left], function.constant(right)) =>
            {
                let lane = |offset: &i64| {
                    fold(
                        operator,
                        kind.wrap((first + offset).into()).into(),
                        right,
                        kind,
                    )
                };
                let values: Option<Vec<i128>> = offsets.iter().map(lane).collect();
                values.map_or(Shape::Varying, |values| {
                    Shape::Pattern(
                        values
                            .iter()
                            .map(|value| kind.wrap(value - values[0]))
                            .collect(),
                        Some(kind.wrap(values[0])),
                    )
                })
            }
            _ => Shape::Varying,
        }
    }

    fn sum(
        &self,
        function: &Function,
        kind: Kind,
        terms: &[Value],
        factors: &[i64],
        constant: i64,
        lanes: usize,
    ) -> Shape {
        let (mut offsets, mut first) = (vec![0i64; lanes], Some(constant));
        let add = |sum: i64, part: i64, factor: i64| {
            kind.wrap(sum.wrapping_add(part.wrapping_mul(factor)).into())
        };
        for (&term, &factor) in terms.iter().zip(factors) {
            match &self[term] {
                Shape::Uniform => first = None,
                Shape::Pattern(own, start) => {
                    // A term that is widened must not wrap around between its lanes.
                    let spread = own
                        .iter()
                        .map(|&offset| Interval::of(offset.into()))
                        .fold(Interval::of(0), Interval::hull);
                    let is_widened = function[term].kind == Kind::Int && kind == Kind::Long;
                    if is_widened
                        && !function[term]
                            .range
                            .plus(spread)
                            .is_within(Kind::Int.range())
                    {
                        return Shape::Varying;
                    }
                    (offsets.iter_mut().zip(own.iter()))
                        .for_each(|(sum, &part)| *sum = add(*sum, part, factor));
                    first = first.zip(*start).map(|(sum, part)| add(sum, part, factor));
                }
                Shape::Varying => return Shape::Varying,
            }
        }
        Shape::Pattern(offsets.into(), first)
    }
}
