//! Predictive commoning: what one round of a loop has fetched is kept for the next, if that needs it too.
//!
//! Where several neighbours go through a loop together, their window then slides through registers.

use std::collections::{HashMap, HashSet};

use crate::ssa::{Copier, Function, Op, Scope, Site, Value};

pub(super) fn common(function: &Function) -> Function {
    let live = function.live();
    let counters =
        (0..live.blocks.len()).filter_map(|body| function.counter_of(&live, Scope(body)));
    let mut heirs = HashMap::new();
    for counter in counters {
        let body = &live.blocks[function[counter].scope.0];
        heirs
            .extend(repeats(function, body, counter).map(|(heir, value)| (heir, (counter, value))));
    }
    let sources = HashSet::<Value>::from_iter(heirs.values().map(|heir| heir.1));
    let (mut phis, mut copies) = (Vec::new(), HashMap::new());
    let (mut result, _) = Copier::new(function).rewritten(|_| Vec::new(), &mut |to, site: Site| {
        let node = &function[site.old];
        let copy = match heirs.get(&site.old) {
            Some(&(counter, next)) => {
                let known =
                    |old: Value| (function[old].scope != node.scope).then(|| site.copies[old.0]);
                let mut first = HashMap::from([(counter, to.int(0))]);
                let initial = to.replay(function, site.old, &known, &mut first);
                let phi = to.phi(initial);
                phis.push((phi, next));
                phi
            }
            None if sources.contains(&site.old) => to.add(site.op, site.operands, node.kind),
            None => return None,
        };
        copies.insert(site.old, copy);
        Some(copy)
    });
    for (phi, next) in phis {
        result.carry(phi, copies[&next]);
    }
    result
}

/// The pairs of nodes in `body` where the first, in the next round, has the value that the second has in this one.
fn repeats(
    function: &Function,
    body: &[Value],
    counter: Value,
) -> impl Iterator<Item = (Value, Value)> {
    let mut trial = function.clone();
    let (mut next, mut found) = (
        HashMap::from([(counter, trial.offset(counter, 1))]),
        Vec::new(),
    );
    for &value in body {
        let node = &function[value];
        let later = |&operand: &Value| match function[operand].scope == node.scope {
            true => next.get(&operand).copied(),
            false => Some(operand),
        };
        if !node.op.is_ordered()
            && !matches!(node.op, Op::Phi | Op::Counter)
            && let Some(operands) = node.operands.iter().map(later).collect::<Option<Vec<_>>>()
        {
            let own = trial.add(&node.op, &operands, node.kind);
            next.insert(value, own);
            if node.is_data && own != value && body.binary_search(&own).is_ok() {
                found.push((value, own));
            }
        }
    }
    found.into_iter()
}
