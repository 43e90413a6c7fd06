//! Speculation: conditions that hardly ever fail, as the guards of `length`, are taken to hold.
//!
//! Those of one round of a loop are then tested together, and one branch does that work again with care.

use std::collections::HashMap;

use crate::ssa::{Copier, Function, Kind, Live, Op, Site, Value};

/// With more in one test, too much would be done again when one fails.
const MOST_CONDITIONS: usize = 8;

/// Conditions that are tested together.
struct Group {
    conditions: Vec<Value>,
    /// The numbers that they choose.
    choices: Vec<Value>,
}

/// `function`, with as few tests as can be of the conditions that are `usual`.
pub(super) fn speculate(function: Function, usual: &[Value]) -> Function {
    if usual.is_empty() {
        return function;
    }
    let (groups, mut outcomes) = (groups(&function, &function.live(), usual), HashMap::new());
    let mut rewrite = |to: &mut Function, site: Site| {
        if let Some(group) = groups.iter().find(|group| group.conditions[0] == site.old) {
            outcomes.extend(group.place(&function, to, &site));
        }
        let [holds, quick, careful] = outcomes.remove(&site.old)?;
        Some(to.select(holds, quick, careful))
    };
    Copier::new(&function)
        .rewritten(|_| Vec::new(), &mut rewrite)
        .0
}

impl Group {
    /// For each choice: whether all conditions hold, what it then is, and what it is in any case.
    fn place(&self, source: &Function, to: &mut Function, site: &Site) -> Vec<(Value, [Value; 3])> {
        let known = |old: Value| is_at_hand(source, old, site.old).then(|| site.copies[old.0]);
        let mut quick = HashMap::from_iter(self.conditions.iter().map(|&own| (own, Value::TRUE)));
        for &old in &self.choices {
            to.replay(source, old, &known, &mut quick);
        }
        // The tests come after all the quick work, so that no branch is put around that.
        let holds = self.conditions.iter().fold(Value::TRUE, |all, &condition| {
            let sides = source[condition].operands.iter();
            let sides =
                Vec::from_iter(sides.map(|&side| to.replay(source, side, &known, &mut quick)));
            let own = to.add(&source[condition].op, &sides, Kind::Truth);
            to.and(all, own)
        });
        let mut careful = HashMap::new();
        let outcome = |&old: &Value| {
            (
                old,
                [
                    holds,
                    quick[&old],
                    to.replay(source, old, &known, &mut careful),
                ],
            )
        };
        self.choices.iter().map(outcome).collect()
    }
}

/// Whether `value` has been copied by the time that `first` is.
fn is_at_hand(function: &Function, value: Value, first: Value) -> bool {
    value < first
        || function[value].scope != function[first].scope
        || matches!(function[value].op, Op::Phi | Op::Counter)
}

fn groups(function: &Function, live: &Live, usual: &[Value]) -> Vec<Group> {
    let (is_needed, mut groups) = (always_needed(function, live), Vec::new());
    for block in &live.blocks {
        // Pure work can be moved up to the first condition, but not past what keeps its order.
        for stretch in block.split(|&value| function[value].op.is_ordered()) {
            let is_usual = |value: &Value| is_needed[value.0] && usual.contains(value);
            let conditions = Vec::from_iter(stretch.iter().copied().filter(is_usual));
            groups.extend(conditions.chunks(MOST_CONDITIONS).map(|conditions| Group {
                conditions: conditions.into(),
                choices: choices(function, stretch, conditions),
            }));
        }
    }
    groups
}

fn choices(function: &Function, stretch: &[Value], conditions: &[Value]) -> Vec<Value> {
    let is_choice = |&value: &Value| matches!(function.parts(value), (Op::Select, [condition, ..]) if conditions.contains(condition));
    stretch.iter().copied().filter(is_choice).collect()
}

/// For each node, whether every round that it belongs to needs it.
fn always_needed(function: &Function, live: &Live) -> Vec<bool> {
    let mut is_needed = vec![false; function.nodes.len()];
    let nodes = live.nodes();
    let carried = nodes.iter().filter(|&&value| function[value].op == Op::Phi);
    carried.for_each(|&phi| is_needed[function[phi].operands[1].0] = true);
    for &value in nodes.iter().rev() {
        let needed = match function.parts(value) {
            (op, operands @ [Value::TRUE, ..]) if op.has_effect() => operands,
            (op, [predicate, ..]) if op.has_effect() => std::slice::from_ref(predicate),
            (Op::Loop(_) | Op::Exit, operands) => operands,
            (Op::Select, operands) if is_needed[value.0] => &operands[..1],
            (_, operands) if is_needed[value.0] => operands,
            _ => &[],
        };
        needed
            .iter()
            .for_each(|operand| is_needed[operand.0] = true);
    }
    is_needed
}
