//! Statements, loops and calls.
//!
//! A statement is gone through even where no element can be, since a label within it may let some in.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::condition::mirrored;
use super::number::Position;
use super::{Interpreter, Number, State, Trips, Value, either};
use crate::ir::{Binary, FunctionId, Id, Name, Op, VariableId, recurse};

/// Widening settles a loop in a few rounds. One that takes more ends the analysis.
const MOST_ROUNDS: usize = 64;

/// The jumps that are under way in one call.
#[derive(Default)]
pub(super) struct Frame {
    start: Option<Position>,
    breaks: Vec<Option<State>>,
    continues: Vec<Option<State>>,
    /// For each open `switch`, the state at its head, and whether a `default` has been seen.
    switches: Vec<(Option<State>, bool)>,
    gotos: HashMap<Name, Option<State>>,
    /// The labels that a `goto` may reach from below.
    looping_labels: HashSet<Name>,
    result: Option<(Value, Position)>,
}

impl Interpreter<'_> {
    pub(super) fn call(&mut self, function: FunctionId, arguments: Vec<Value>) -> Value {
        let (program, position) = (self.program, self.position());
        let key = (function, arguments, position);
        if let Some(result) = self.calls.get(&key) {
            return result.clone();
        }
        let (mut seen, mut looping_labels) = (HashSet::new(), HashSet::new());
        for id in program.tree(program[function].body) {
            match &program[id].op {
                Op::Label(name) => drop(seen.insert(name)),
                Op::Goto(name) if seen.contains(name) => drop(looping_labels.insert(name.clone())),
                _ => {}
            }
        }
        let state = self.state.replace(State {
            position,
            variables: BTreeMap::new(),
        });
        let frame = std::mem::replace(
            &mut self.frame,
            Frame {
                start: Some(position),
                looping_labels,
                ..Frame::default()
            },
        );
        for (&parameter, argument) in program[function].parameters.iter().zip(&key.1) {
            self.define(parameter, Some(argument.clone()));
        }
        self.execute(program[function].body);
        // A function that runs off its end returns anything.
        let returned = std::mem::replace(&mut self.frame, frame)
            .result
            .filter(|_| self.state.is_none());
        let result = returned.map_or_else(
            || self.unknown(&program[function].result),
            |(value, _)| value,
        );
        self.state = state;
        self.calls.insert(key, result.clone());
        result
    }

    pub(super) fn execute(&mut self, id: Id) {
        if self.spend(1) {
            recurse(|| self.run(id));
        }
    }

    fn run(&mut self, id: Id) {
        match self.program.parts(id) {
            (Op::Block, statements) => statements
                .iter()
                .for_each(|&statement| self.execute(statement)),
            (&Op::Declare(variable), initial) => {
                // Its own initial value may name it.
                self.define(variable, None);
                let value = initial.first().map(|&initial| self.evaluate(initial));
                self.define(variable, value);
            }
            (Op::If, &[condition, then, otherwise]) => {
                let [holds, fails] = self.split(condition);
                self.state = holds;
                self.execute(then);
                let after = std::mem::replace(&mut self.state, fails);
                self.execute(otherwise);
                self.admit(after);
            }
            (Op::For(_), &[start, condition, step, body]) => {
                self.execute(start);
                self.count_trips(id, condition, [step, body]);
                self.repeat(Some(condition), body, step, None);
            }
            (Op::DoWhile(_), &[body, condition]) => {
                let is_once = self.program.constant(condition) == Some(0);
                self.note_trips(id, is_once.then_some(1));
                self.repeat(None, body, id, Some(condition));
            }
            (Op::Switch, &[value, body]) => {
                self.evaluate(value);
                self.frame.switches.push((self.state.take(), false));
                self.frame.breaks.push(None);
                self.execute(body);
                let missed = self
                    .frame
                    .switches
                    .pop()
                    .and_then(|(head, has_default)| head.filter(|_| !has_default));
                let broken = self.frame.breaks.pop().flatten();
                self.admit(missed);
                self.admit(broken);
            }
            (Op::Case, value) => {
                let head = self
                    .frame
                    .switches
                    .last_mut()
                    .and_then(|(head, has_default)| {
                        *has_default |= value.is_empty();
                        head.clone()
                    });
                self.admit(head);
            }
            (Op::Label(name), _) if self.frame.looping_labels.contains(name) => {
                self.state = self.frame.start.map(|position| State {
                    position,
                    variables: BTreeMap::new(),
                });
            }
            (Op::Label(name), _) => self.admit(self.frame.gotos.get(name).cloned().flatten()),
            (Op::Goto(name), _) => {
                let earlier = self.frame.gotos.remove(name).flatten();
                self.admit(earlier);
                self.frame.gotos.insert(name.clone(), self.state.take());
            }
            (Op::Break, _) => self.jump(|frame| &mut frame.breaks),
            (Op::Continue, _) => self.jump(|frame| &mut frame.continues),
            (Op::Return, value) => {
                let value = value
                    .first()
                    .map(|&value| self.evaluate(value))
                    .unwrap_or_default();
                if let Some(State { position, .. }) = self.state.take() {
                    self.frame.result = Some(match self.frame.result.take() {
                        Some((earlier, there)) => (
                            either(&value, &position, &earlier, &there),
                            [0, 1, 2].map(|axis| position[axis].hull(there[axis])),
                        ),
                        None => (value, position),
                    });
                }
            }
            (Op::Pragma(_), _) => {}
            _ => drop(self.evaluate(id)),
        }
    }

    /// Leaves for the innermost of `targets`.
    fn jump(&mut self, targets: fn(&mut Frame) -> &mut Vec<Option<State>>) {
        let earlier = targets(&mut self.frame).pop().flatten();
        self.admit(earlier);
        targets(&mut self.frame).push(self.state.take());
    }

    /// Runs a loop that asks a condition `before` each round, with a `step`, or else `after` it.
    fn repeat(&mut self, before: Option<Id>, body: Id, step: Id, after: Option<Id>) {
        let mut head = self.state.clone();
        for round in 0.. {
            self.frame.breaks.push(None);
            self.frame.continues.push(None);
            let mut left = None;
            if let Some(condition) = before {
                [self.state, left] = self.split(condition);
            }
            self.execute(body);
            let continued = self.frame.continues.pop().flatten();
            self.admit(continued);
            match after {
                Some(condition) => [self.state, left] = self.split(condition),
                None => self.execute(step),
            }
            let (broken, back) = (self.frame.breaks.pop().flatten(), self.state.take());
            let next = self
                .merge(head.clone(), back)
                .map(|next| self.widened(head.as_ref(), next));
            self.fuel = if round == MOST_ROUNDS { 0 } else { self.fuel };
            if next == head || self.fuel == 0 {
                self.state = self.merge(left, broken);
                return;
            }
            head = next;
            self.state = head.clone();
        }
    }

    fn widened(&mut self, old: Option<&State>, mut next: State) -> State {
        for (variable, value) in &mut next.variables {
            if let Some(old) = old
                .and_then(|old| old.variables.get(variable))
                .filter(|old| *old != value)
            {
                let scalars = self.leaves(&self.program[*variable].ty.ty);
                *value = (old.iter().zip(&*value).zip(scalars))
                    .map(|((old, next), scalar)| old.widened(*next, scalar))
                    .collect();
            }
        }
        next
    }

    fn note_trips(&mut self, id: Id, most: Option<u64>) {
        let Some(State { position, .. }) = &self.state else {
            return;
        };
        let count = |position: &Position| {
            position
                .iter()
                .map(|axis| (axis.high - axis.low + 1) as f64)
                .product::<f64>()
        };
        let own = Trips {
            most,
            share: count(position) / count(&self.everywhere()),
        };
        let known = self.ranges.trips.entry(id).or_insert(own);
        *known = Trips {
            most: known.most.zip(most).map(|(one, other)| one.max(other)),
            share: known.share.max(own.share),
        };
    }

    /// Notes how often a loop goes round, if it takes a counter to a bound by even steps. Only speed rests on that.
    fn count_trips(&mut self, id: Id, condition: Id, rounds: [Id; 2]) {
        if !self.spend(self.program.tree(id).len()) {
            return;
        }
        let counted =
            self.counter(condition, rounds)
                .and_then(|(counter, operator, bound, stride)| {
                    let [counter, bound] = [counter, bound].map(|side| {
                        Some(
                            self.evaluate(side)
                                .first()?
                                .exact(self.program[side].ty.scalar()?),
                        )
                    });
                    let is_inclusive = match (operator, stride > 0) {
                        (Binary::Less, true) | (Binary::Greater, false) | (Binary::NotEqual, _) => {
                            false
                        }
                        (Binary::LessOrEqual, true) | (Binary::GreaterOrEqual, false) => true,
                        _ => return None,
                    };
                    let distance = bound?
                        .plus(counter?.scaled(-1))
                        .scaled(stride.signum())
                        .plus(Number::of(is_inclusive.into()))
                        .range;
                    let most = (distance.high.max(0) as u128).div_ceil(stride.unsigned_abs());
                    u64::try_from(most).ok()
                });
        self.note_trips(id, counted);
    }

    /// The counter in `condition`, how it is compared, its bound, and its step.
    fn counter(&self, condition: Id, [step, body]: [Id; 2]) -> Option<(Id, Binary, Id, i128)> {
        let program = self.program;
        let variable = |id: Id| {
            if let Op::Variable(variable) = program[program.unconverted(id)].op {
                Some(variable)
            } else {
                None
            }
        };
        let changes = |root: Id| -> Vec<(VariableId, Id)> {
            let changed = |id: Id| match program.parts(id) {
                (Op::Assign(_) | Op::Step { .. }, &[place, ..]) => {
                    Some((variable(program.root(place))?, id))
                }
                _ => None,
            };
            program.tree(root).into_iter().filter_map(changed).collect()
        };
        let (&Op::Binary(operator), &[left, right]) = program.parts(condition) else {
            return None;
        };
        // A `while` loop has its step as the last statement of its body.
        let (all, last) = (
            [changes(step), changes(body)].concat(),
            program[body].operands.last().copied(),
        );
        let steps = if program.is_nothing(step) {
            changes(last.filter(|&last| !program[last].op.is_statement())?)
        } else {
            changes(step)
        };
        [(left, operator, right), (right, mirrored(operator), left)]
            .into_iter()
            .find_map(|(counter, operator, bound)| {
                let &(own, change) = steps
                    .iter()
                    .find(|(changed, _)| Some(*changed) == variable(counter))?;
                let is_read = |&&(changed, _): &&(VariableId, Id)| {
                    changed == own
                        || program
                            .tree(bound)
                            .into_iter()
                            .any(|id| variable(id) == Some(changed))
                };
                let (by, amount) = match program.parts(change) {
                    (&Op::Step { by, .. }, _) => (by, 1),
                    (&Op::Assign(Some(by)), &[_, amount]) => (by, program.constant(amount)?),
                    (Op::Assign(None), &[_, sum]) => {
                        match program.parts(program.unconverted(sum)) {
                            (&Op::Binary(by), &[old, amount]) if variable(old) == Some(own) => {
                                (by, program.constant(amount)?)
                            }
                            _ => return None,
                        }
                    }
                    _ => return None,
                };
                let is_even = matches!(by, Binary::Add | Binary::Subtract)
                    && amount != 0
                    && all.iter().filter(is_read).count() == 1;
                (is_even && !program.has_effects(bound)).then_some((
                    counter,
                    operator,
                    bound,
                    if by == Binary::Add { amount } else { -amount },
                ))
            })
    }
}
