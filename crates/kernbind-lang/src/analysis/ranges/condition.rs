//! What is learnt from a condition's being true, or false.

use kernbind_types::Scalar;

use super::{Interpreter, Interval, Number, State, Value};
use crate::ir::{Binary, Id, Op, Type, Unary, recurse};

/// Looser than any bound.
const OPEN: i128 = 1 << 100;

impl Interpreter<'_> {
    /// The value of a comparison, or of `&&`, `||` or `!`.
    pub(super) fn truth(&mut self, id: Id) -> Option<Value> {
        let [holds, fails] = self.split(id);
        let range = Interval::new(fails.is_none().into(), holds.is_some().into());
        self.state = self.merge(holds, fails);
        Some(vec![range.into()]).filter(|_| !range.is_empty())
    }

    /// Evaluates `condition`, and gives the states in which it holds and fails.
    pub(super) fn split(&mut self, condition: Id) -> [Option<State>; 2] {
        if self.state.is_none() || !self.spend(1) || self.program.is_nothing(condition) {
            return [self.state.take(), None];
        }
        let is_plain = self.program[condition].ty == Type::INT;
        match self.program.parts(condition) {
            (Op::Unary(Unary::Not), &[inner]) if is_plain => {
                self.record(condition, &vec![Interval::new(0, 1).into()]);
                let [holds, fails] = recurse(|| self.split(inner));
                [fails, holds]
            }
            (&Op::Binary(operator), &[left, right]) if is_plain && operator.is_logical() => {
                self.record(condition, &vec![Interval::new(0, 1).into()]);
                // The side that settles `&&` is the second, and for `||` the first.
                let settling = usize::from(operator == Binary::And);
                let mut first = recurse(|| self.split(left));
                self.state = first[1 - settling].take();
                let mut both = recurse(|| self.split(right));
                both[settling] = self.merge(both[settling].take(), first[settling].take());
                both
            }
            (&Op::Binary(operator), &[left, right]) if is_plain && operator.is_comparison() => {
                self.record(condition, &vec![Interval::new(0, 1).into()]);
                let values = [left, right].map(|side| self.exact(side));
                self.compare(operator, [Some(left), Some(right)], values)
            }
            _ => {
                let value = self.exact(condition);
                self.compare(
                    Binary::NotEqual,
                    [Some(condition), None],
                    [value, Some(Number::of(0))],
                )
            }
        }
    }

    /// Evaluates `id`, and gives its value if it is an integer.
    fn exact(&mut self, id: Id) -> Option<Number> {
        let value = self.evaluate(id);
        Some(value.first()?.exact(self.program[id].ty.scalar()?))
    }

    fn compare(
        &mut self,
        operator: Binary,
        sides: [Option<Id>; 2],
        values: [Option<Number>; 2],
    ) -> [Option<State>; 2] {
        let before = self.state.take();
        self.spend(before.as_ref().map_or(0, |state| state.variables.len() / 4));
        let [Some(left), Some(right)] = values else {
            return [before.clone(), before];
        };
        // After an assignment within the condition, a variable may no longer be what was compared.
        let assigns = |id: Id| {
            self.program
                .tree(id)
                .into_iter()
                .any(|id| matches!(self.program[id].op, Op::Assign(_) | Op::Step { .. }))
        };
        let sides = if sides.into_iter().flatten().any(assigns) {
            [None; 2]
        } else {
            sides
        };
        [operator, negated(operator)].map(|operator| {
            self.state = before.clone();
            self.assume(sides[0], left, operator, right);
            self.assume(sides[1], right, mirrored(operator), left);
            self.state.take()
        })
    }

    /// Goes on only with the elements for which `own operator other` holds. `own` is the value of `node`.
    fn assume(&mut self, node: Option<Id>, own: Number, operator: Binary, other: Number) {
        let bound = |own: Interval, other: Interval| match (operator, other.single()) {
            (Binary::Less, _) => Interval::new(-OPEN, other.high - 1),
            (Binary::LessOrEqual, _) => Interval::new(-OPEN, other.high),
            (Binary::Greater, _) => Interval::new(other.low + 1, OPEN),
            (Binary::GreaterOrEqual, _) => Interval::new(other.low, OPEN),
            (Binary::Equal, _) => other,
            (_, Some(value)) => Interval::new(
                own.low + i128::from(own.low == value),
                own.high - i128::from(own.high == value),
            ),
            _ => own,
        };
        let range = own.range.meet(bound(own.range, other.range));
        let offset = match own.steps {
            [0, 0, 0] => range,
            steps if steps == other.steps => own.offset.meet(bound(own.offset, other.offset)),
            _ => own.offset,
        };
        if range.is_empty() || offset.is_empty() {
            self.state = None;
        }
        let narrowed = Number {
            range,
            offset,
            ..own
        };
        self.narrow_position(narrowed);
        if let Some(node) = node.filter(|_| self.state.is_some() && narrowed != own) {
            self.narrow(node, narrowed);
        }
    }

    /// A number that follows one axis says where along it the element is.
    fn narrow_position(
        &mut self,
        Number {
            range,
            steps,
            offset,
        }: Number,
    ) {
        let mut followed = (0..3).filter(|&axis| steps[axis] != 0);
        let (Some(axis), None, Some(state)) = (followed.next(), followed.next(), &mut self.state)
        else {
            return;
        };
        let product = range
            .plus(offset.times(Interval::of(-1)))
            .times(Interval::of(steps[axis].signum()));
        let step = steps[axis].abs();
        state.position[axis] = state.position[axis].meet(Interval::new(
            -(-product.low).div_euclid(step),
            product.high.div_euclid(step),
        ));
        if state.position[axis].is_empty() {
            self.state = None;
        }
    }

    /// Notes that the value of `node` is just `number`, for the variable that it comes from.
    fn narrow(&mut self, node: Id, number: Number) {
        let program = self.program;
        let fits =
            |number: Number, scalar: Scalar| number.range.is_within(Interval::of_type(scalar));
        let is_plain_place = program.path(node).all(|part| {
            matches!(program[part].op, Op::Member(_) | Op::Swizzle(_))
                || self.variable_of(&program[part].op).is_some()
        });
        match (program.parts(node), program[node].ty.scalar()) {
            _ if is_plain_place => {
                let place = self.locate(node);
                let known = place
                    .value
                    .first()
                    .zip(program[node].ty.scalar())
                    .map(|(known, scalar)| known.exact(scalar));
                let following =
                    known.filter(|known| known.steps != number.steps && number.steps == [0; 3]);
                self.store(
                    &place,
                    &vec![following.map_or(number, |known| Number {
                        range: number.range,
                        ..known
                    })],
                );
            }
            // Widening keeps values apart, so one that both types hold came from itself. That covers `(uint)i < n`.
            ((Op::Convert { .. }, &[inner]), Some(to))
                if program[node].ty != Type::Bool
                    && program[inner].ty.is_integer()
                    && program[inner]
                        .ty
                        .scalar()
                        .is_some_and(|from| from.size() <= to.size() && fits(number, from)) =>
            {
                recurse(|| self.narrow(inner, number));
            }
            // So does adding a constant.
            (
                (&Op::Binary(operator @ (Binary::Add | Binary::Subtract)), &[inner, constant]),
                Some(scalar),
            ) => {
                let before = program.constant(constant).map(|value| {
                    number.plus(Number::of(if operator == Binary::Add {
                        -value
                    } else {
                        value
                    }))
                });
                if let Some(before) = before.filter(|&before| fits(before, scalar)) {
                    recurse(|| self.narrow(inner, before));
                }
            }
            _ => {}
        }
    }
}

fn negated(operator: Binary) -> Binary {
    match operator {
        Binary::Less => Binary::GreaterOrEqual,
        Binary::LessOrEqual => Binary::Greater,
        Binary::Greater => Binary::LessOrEqual,
        Binary::GreaterOrEqual => Binary::Less,
        Binary::Equal => Binary::NotEqual,
        _ => Binary::Equal,
    }
}

/// The comparison that says the same with its sides swapped.
pub(super) fn mirrored(operator: Binary) -> Binary {
    match operator {
        Binary::Less => Binary::Greater,
        Binary::LessOrEqual => Binary::GreaterOrEqual,
        Binary::Greater => Binary::Less,
        Binary::GreaterOrEqual => Binary::LessOrEqual,
        other => other,
    }
}
