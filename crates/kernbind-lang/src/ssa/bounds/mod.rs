//! Bounds inference: where the values that a function stores lie, given its arguments.
//!
//! Unlike the ranges that guards rest on, this knows the parms and follows floats, so it is good for one launch only.

mod number;
mod operation;

use std::collections::{BTreeMap, BTreeSet, HashMap};

pub(crate) use self::number::{Bounds, Number, Position};
use super::{Function, Kind, Live, Op, Origin, Scope, Value};

/// After evaluating so many nodes, loops are no longer followed round by round.
const FUEL: usize = 1 << 20;

struct Evaluator<'a> {
    function: &'a Function,
    live: &'a Live,
    inputs: &'a HashMap<String, Number>,
    position: Position,
    /// The stores that are asked about, and all that their values are made of.
    wanted: BTreeSet<Value>,
    values: Vec<Number>,
    /// For each value of a loop, all that it has been in that loop's rounds.
    rounds: HashMap<Value, Number>,
    stored: BTreeMap<usize, Vec<Number>>,
    fuel: usize,
}

impl Function {
    /// Where its element may be.
    pub fn positions(&self) -> Position {
        (self.extent).map(|extent| Bounds::new(0.0, extent.max(1) as f64 - 1.0))
    }

    /// What may be stored at each index of the buffer called `name`. `inputs` has the arguments that are known.
    /// Gives nothing if an index is no constant.
    pub fn stored_in(
        &self,
        name: &str,
        inputs: &HashMap<String, Number>,
    ) -> Option<BTreeMap<usize, Vec<Number>>> {
        let (live, mut wanted) = (self.live(), BTreeSet::new());
        for store in live.nodes() {
            if let (Op::Store(memory), &[_, index, value]) = self.parts(store)
                && self.buffers[memory.buffer].name == name
            {
                self.constant(index)?;
                wanted.insert(store);
                wanted.extend(self.cone(value));
            }
        }
        let mut evaluator = Evaluator {
            function: self,
            live: &live,
            inputs,
            position: self.positions(),
            wanted,
            values: vec![Number::any_float(); self.nodes.len()],
            rounds: HashMap::new(),
            stored: BTreeMap::new(),
            fuel: FUEL,
        };
        evaluator.run(Scope::ROOT);
        Some(evaluator.stored)
    }
}

impl Evaluator<'_> {
    fn run(&mut self, scope: Scope) {
        let (function, block) = (self.function, &self.live.blocks[scope.0]);
        self.fuel = self.fuel.saturating_sub(block.len());
        for &value in block {
            match function.parts(value) {
                (Op::Phi | Op::Counter, _) => {}
                (Op::Loop(_) | Op::Store(_), &[predicate, ..]) if self.is_false(predicate) => {}
                (&Op::Loop(body), &[_, again]) => self.repeat(body, again),
                (Op::Store(_), &[_, index, stored]) if self.wanted.contains(&value) => {
                    let index = function.constant(index).unwrap_or(0) as usize;
                    self.store(index, self.values[stored.0]);
                }
                _ => self.values[value.0] = self.fitted(value, self.compute(value)),
            }
        }
    }

    fn is_false(&self, truth: Value) -> bool {
        self.values[truth.0].range.high == 0.0
    }

    /// Keeps numbers that follow the position in different ways apart.
    fn store(&mut self, index: usize, number: Number) {
        let known = self.stored.entry(index).or_default();
        let is_alike =
            |own: &&mut Number| (own.slopes, own.period) == (number.slopes, number.period);
        match known.iter_mut().find(is_alike) {
            Some(own) => *own = own.or(number, &self.position),
            None => known.push(number),
        }
    }

    /// Runs a loop round by round if what is wanted is carried through it, and else all its rounds at once.
    fn repeat(&mut self, body: Scope, again: Value) {
        let (function, block) = (self.function, &self.live.blocks[body.0]);
        let phis = Vec::from_iter(
            block
                .iter()
                .copied()
                .filter(|&own| function[own].op == Op::Phi),
        );
        let counter = function.counter_of(self.live, body);
        let last = counter.map_or(f64::INFINITY, |counter| {
            let last = self.values[function[counter].operands[0].0].range;
            let is_natural = last.low >= 0.0 || function[counter].range.low >= 0;
            if is_natural {
                last.high.max(0.0)
            } else {
                f64::INFINITY
            }
        });
        for value in block {
            self.rounds.remove(value);
        }
        let is_carried = phis.iter().any(|phi| self.wanted.contains(phi));
        let (mut round, mut operand) = (0.0, 0);
        loop {
            let is_stepped = is_carried && self.fuel > 0;
            let carried = |&phi: &Value| {
                let known = is_stepped.then(|| self.values[function[phi].operands[operand].0]);
                (phi, self.fitted(phi, known))
            };
            let rounds = Bounds::new(round, if is_stepped { round } else { last });
            let counted = counter.map(|own| (own, self.fitted(own, Some(rounds.into()))));
            for (value, number) in Vec::from_iter(phis.iter().map(carried).chain(counted)) {
                self.values[value.0] = number;
            }
            self.run(body);
            for &value in block {
                let (new, position) = (self.values[value.0], &self.position);
                let known = self.rounds.entry(value).or_insert(new);
                *known = known.or(new, position);
            }
            if !is_stepped || round >= last || self.is_false(again) {
                return;
            }
            (round, operand) = (round + 1.0, 1);
        }
    }

    fn compute(&self, value: Value) -> Option<Number> {
        let function = self.function;
        match function.parts(value) {
            (Op::Input(name), _) => self.inputs.get(&**name).copied(),
            (Op::Exit, &[the_loop, inner]) if !self.is_false(function[the_loop].operands[0]) => {
                self.rounds.get(&inner).copied()
            }
            (Op::Load(memory), _) => {
                let Origin::Table(entries) = &function.buffers[memory.buffer].origin else {
                    return None;
                };
                let kind = function[value].kind;
                let entry = |entry: &Op| operation::apply(entry, kind, &[], &self.position);
                let either = |one: Option<Number>, other: Option<Number>| {
                    Some(one?.or(other?, &self.position))
                };
                // A guard gives 0 beyond the table.
                entries
                    .iter()
                    .map(entry)
                    .fold(Some(Number::of(0.0)), either)
            }
            (op, operands) => {
                let operands = Vec::from_iter(operands.iter().map(|own| self.values[own.0]));
                operation::apply(op, function[value].kind, &operands, &self.position)
            }
        }
    }

    /// `number`, or any, as the node `value` holds it.
    fn fitted(&self, value: Value, number: Option<Number>) -> Number {
        let node = &self.function[value];
        let known = Bounds::new(node.range.low as f64, node.range.high as f64);
        // Beyond this an integer may have wrapped around, or an `f64` is not exact.
        let most = ((node.kind.bits() - 1).min(53) as f64).exp2();
        match (node.kind, number) {
            (Kind::Float | Kind::Double, None) => Number::any_float(),
            (Kind::Float, Some(number)) => number.rounded_to_float(),
            (Kind::Double, Some(number)) if number.range.single().is_some() => number,
            (Kind::Double, Some(number)) => number.inexact(f64::EPSILON),
            (_, Some(number)) if number.range.is_within(Bounds::new(-most, most - 1.0)) => Number {
                range: number.range.meet(known),
                ..number
            },
            _ => known.into(),
        }
    }
}
