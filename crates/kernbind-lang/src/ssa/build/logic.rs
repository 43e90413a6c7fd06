//! Truths, comparisons and selects.

use crate::analysis::Interval;
use crate::ssa::{Arithmetic, Function, Kind, Op, Value};

/// How far into its operands a node is searched for what a condition says of it.
const DEPTH: usize = 4;

impl Function {
    fn truth(&mut self, op: Op, operands: &[Value], known: Option<bool>) -> Value {
        let range = known.map_or(Kind::Truth.range(), |known| Interval::of(known.into()));
        self.node(op, operands, Kind::Truth, range)
    }

    pub fn not(&mut self, truth: Value) -> Value {
        match self.parts(truth) {
            (Op::Not, &[inner]) => inner,
            _ => self.truth(
                Op::Not,
                &[truth],
                self.constant(truth).map(|known| known == 0),
            ),
        }
    }

    pub fn and(&mut self, left: Value, right: Value) -> Value {
        match (
            self.decides(left, true, right, DEPTH),
            self.decides(right, true, left, DEPTH),
        ) {
            (Some(false), _) | (_, Some(false)) => Value::FALSE,
            (Some(true), _) => left,
            (_, Some(true)) => right,
            _ => {
                let operands = [left.min(right), left.max(right)];
                self.truth(Op::Binary(Arithmetic::And), &operands, None)
            }
        }
    }

    /// With only `and` and `not`, equal conditions are more often one node.
    pub fn or(&mut self, left: Value, right: Value) -> Value {
        if let ((Op::Binary(Arithmetic::And), &[a, b]), (Op::Binary(Arithmetic::And), &[c, d])) =
            (self.parts(left), self.parts(right))
            && let Some([shared, one, _, other]) =
                [[a, b, c, d], [a, b, d, c], [b, a, c, d], [b, a, d, c]]
                    .into_iter()
                    .find(|order| order[0] == order[2])
        {
            let either = crate::ir::recurse(|| self.or(one, other));
            return self.and(shared, either);
        }
        let [left, right] = [left, right].map(|side| self.not(side));
        let neither = self.and(left, right);
        self.not(neither)
    }

    pub(super) fn logical(&mut self, operator: Arithmetic, left: Value, right: Value) -> Value {
        match operator {
            Arithmetic::Or => self.or(left, right),
            _ => self.and(left, right),
        }
    }

    /// The truths that `truth` is the conjunction of.
    pub fn conjuncts(&self, truth: Value) -> Vec<Value> {
        let (mut found, mut waiting) = (Vec::new(), vec![truth]);
        while let Some(truth) = waiting.pop() {
            match self.parts(truth) {
                (Op::Binary(Arithmetic::And), sides) if found.len() + waiting.len() < 32 => {
                    waiting.extend(sides)
                }
                _ => found.extend((truth != Value::TRUE).then_some(truth)),
            }
        }
        found.sort_unstable();
        found.dedup();
        found
    }

    /// What `question` is, if that follows from `given` being `holds`.
    fn decides(&self, given: Value, holds: bool, question: Value, depth: usize) -> Option<bool> {
        if let Some(known) = self.constant(question) {
            return Some(known == 1);
        } else if given == question {
            return Some(holds);
        }
        let depth = depth.checked_sub(1)?;
        match (self.parts(given), self.parts(question)) {
            (_, (Op::Not, &[inner])) => self
                .decides(given, holds, inner, depth + 1)
                .map(|known| !known),
            ((Op::Not, &[inner]), _) => self.decides(inner, !holds, question, depth + 1),
            ((Op::Binary(Arithmetic::And), sides), _)
                if holds
                    && let Some(known) = sides
                        .iter()
                        .find_map(|&side| self.decides(side, true, question, depth)) =>
            {
                Some(known)
            }
            (_, (Op::Binary(Arithmetic::And), &[left, right])) => {
                match [left, right].map(|side| self.decides(given, holds, side, depth)) {
                    [Some(false), _] | [_, Some(false)] => Some(false),
                    [Some(true), Some(true)] => Some(true),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    pub fn less(&mut self, left: Value, right: Value) -> Value {
        let known = match self[left].kind.is_float() {
            true => self.reals([left, right]).map(|[left, right]| left < right),
            false => match self.difference(left, right) {
                gap if gap.high < 0 => Some(true),
                gap => (gap.low >= 0).then_some(false),
            },
        };
        self.truth(Op::Less, &[left, right], known)
    }

    pub fn less_or_equal(&mut self, left: Value, right: Value) -> Value {
        if !self[left].kind.is_float() {
            let is_greater = self.less(right, left);
            return self.not(is_greater);
        }
        let known = self.reals([left, right]).map(|[left, right]| left <= right);
        self.truth(Op::LessOrEqual, &[left, right], known)
    }

    pub fn below(&mut self, left: Value, right: Value) -> Value {
        let is_negative = |value: Value| match self[value].range {
            range if range.high < 0 => Some(true),
            range => (range.low >= 0).then_some(false),
        };
        let known = match [left, right].map(is_negative) {
            [Some(one), Some(other)] if one == other => return self.less(left, right),
            [Some(_), Some(other)] => Some(other),
            _ => (left == right || self.constant(right) == Some(0)).then_some(false),
        };
        self.truth(Op::Below, &[left, right], known)
    }

    /// Whether an integer is from 0 and below `count`.
    pub fn is_within(&mut self, value: Value, count: usize) -> Value {
        let count = self.integer(self[value].kind, count as i128);
        self.below(value, count)
    }

    pub fn equal(&mut self, left: Value, right: Value) -> Value {
        let [left, right] = if self[left].op.is_constant() {
            [right, left]
        } else {
            [left, right]
        };
        if self[left].kind.is_float() {
            let known = self.reals([left, right]).map(|[left, right]| left == right);
            return self.truth(Op::Equal, &[left, right], known);
        }
        let gap = self.difference(left, right);
        let known = (gap.low > 0 || gap.high < 0).then_some(false);
        let known = known.or((gap.single() == Some(0)).then_some(true));
        let form = self.exact(left);
        match (self.parts(left), &form.terms[..], self.constant(right)) {
            _ if known.is_some() => {}
            ((Op::Sum(..), _), &[(term, factor)], Some(constant)) if term != left => {
                let (gap, factor) = (constant - i128::from(form.constant), i128::from(factor));
                let wanted = self.integer(self[term].kind, gap / factor);
                return if gap % factor == 0 {
                    self.equal(term, wanted)
                } else {
                    Value::FALSE
                };
            }
            ((Op::Select, &[condition, then, otherwise]), _, Some(_))
                if self[then].op.is_constant() || self[otherwise].op.is_constant() =>
            {
                let [then, otherwise] =
                    [then, otherwise].map(|arm| crate::ir::recurse(|| self.equal(arm, right)));
                return self.select(condition, then, otherwise);
            }
            _ => {}
        }
        self.truth(Op::Equal, &[left, right], known)
    }

    pub fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        let (kind, [then, otherwise]) = (
            self[then].kind,
            [(then, true), (otherwise, false)]
                .map(|(arm, holds)| self.given(condition, holds, arm)),
        );
        let is_integer = matches!(kind, Kind::Int | Kind::Long);
        match (self.parts(condition), kind) {
            _ if then == otherwise || condition == Value::TRUE => then,
            _ if condition == Value::FALSE => otherwise,
            ((Op::Not, &[opposite]), _) => self.select(opposite, otherwise, then),
            (_, Kind::Truth) => {
                let opposite = self.not(condition);
                let [one, other] = [self.and(condition, then), self.and(opposite, otherwise)];
                match [then, otherwise] {
                    [Value::TRUE, _] => self.or(condition, otherwise),
                    [_, Value::TRUE] => self.or(opposite, then),
                    _ => self.or(one, other),
                }
            }
            _ if let (Op::Select, &[inner, chosen, same]) = self.parts(then)
                && same == otherwise =>
            {
                let both = self.and(condition, inner);
                self.select(both, chosen, otherwise)
            }
            ((Op::Less, &[a, b]), _) if [a, b] == [then, otherwise] => self.min(a, b),
            ((Op::Less, &[a, b]), _) if [b, a] == [then, otherwise] => self.max(b, a),
            _ => {
                let arms = [(then, true), (otherwise, false)];
                let [one, other] =
                    arms.map(|(arm, holds)| self.range_given(condition, holds, arm, DEPTH));
                let range = if is_integer {
                    one.hull(other)
                } else {
                    kind.range()
                };
                self.node(Op::Select, &[condition, then, otherwise], kind, range)
            }
        }
    }

    /// `value` without the selects at its top that `condition` being `holds` decides.
    fn given(&self, condition: Value, holds: bool, mut value: Value) -> Value {
        while let (Op::Select, &[question, then, otherwise]) = self.parts(value)
            && let Some(known) = self.decides(condition, holds, question, DEPTH)
        {
            value = if known { then } else { otherwise };
        }
        value
    }

    /// The range of `value` where `condition` is `holds`.
    fn range_given(&self, condition: Value, holds: bool, value: Value, depth: usize) -> Interval {
        let (own, all) = (self[value].range, self[value].kind.range());
        if depth == 0 || self[value].kind.is_float() {
            return own;
        }
        let inner = |operand: Value| self.range_given(condition, holds, operand, depth - 1);
        let (range, gap) = (|value: Value| self[value].range, i128::from(holds));
        let known = match (self.parts(condition), self.parts(value)) {
            ((Op::Not, &[opposite]), _) => self.range_given(opposite, !holds, value, depth),
            ((Op::Binary(Arithmetic::And), sides), _) if holds => {
                let ranges = sides
                    .iter()
                    .map(|&side| self.range_given(side, true, value, depth - 1));
                ranges.fold(own, Interval::meet)
            }
            ((Op::Less, &[left, right]), _) if value == left || value == right => {
                let other = range(if value == left { right } else { left });
                match (value == left) == holds {
                    true => Interval::new(all.low, other.high - gap),
                    false => Interval::new(other.low + gap, all.high),
                }
            }
            ((Op::Below, &[left, right]), _) if holds && value == left && range(right).low >= 0 => {
                Interval::new(0, range(right).high - 1)
            }
            (_, (Op::Binary(Arithmetic::Min), &[a, b])) => inner(a).at_corners(inner(b), i128::min),
            (_, (Op::Binary(Arithmetic::Max), &[a, b])) => inner(a).at_corners(inner(b), i128::max),
            _ => own,
        };
        Some(own.meet(known))
            .filter(|range| !range.is_empty())
            .unwrap_or(own)
    }
}
