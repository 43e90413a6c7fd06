//! Finds the loops within one element whose rounds can be the lanes of a vector, as where a kernel goes along a row by itself.

use crate::ssa::{Affine, Function, Live, Memory, Op, Scope, Value};

/// Those outermost loops of `element` that have at least two vectors of so many `lanes` to do.
pub(super) fn parallel_loops(element: &Function, lanes: usize) -> Vec<Value> {
    let live = element.live();
    let is_parallel = |&the_loop: &Value| {
        let (&Op::Loop(body), Some(count)) =
            (&element[the_loop].op, element.fixed_rounds(the_loop))
        else {
            return false;
        };
        let stores = independent_stores(element, &live, the_loop, body);
        count >= 2 * lanes as i64 && stores.is_some_and(|stores| are_apart(&stores, count))
    };
    let outermost = live.blocks[Scope::ROOT.0].iter().copied();
    outermost.filter(is_parallel).collect()
}

/// A store's index: so many times the round, plus what stays the same throughout the loop.
struct Store {
    memory: Memory,
    step: i64,
    rest: Affine,
}

/// The stores of a loop, unless one round can tell of another, or goes round an inner loop more often.
fn independent_stores(
    element: &Function,
    live: &Live,
    the_loop: Value,
    body: Scope,
) -> Option<Vec<Store>> {
    let is_inside = |value: Value| {
        element
            .enclosing(element[value].scope)
            .any(|scope| scope == body)
    };
    let counter = element[element[the_loop].operands[1]].operands[0];
    let by_round = element.dependents(live, |value| value == counter);
    let (mut stores, mut read) = (Vec::new(), Vec::new());
    for value in live.nodes() {
        match element.parts(value) {
            (Op::Exit, &[left, _]) if left == the_loop => return None,
            _ if !is_inside(value) => {}
            (Op::Phi, _) if element[value].scope == body => return None,
            (Op::Loop(_), _) if by_round[value.0] => return None,
            (&Op::Read(memory), _) => read.push(memory.buffer),
            (&Op::Store(memory), &[_, index, _]) => {
                let mut rest = element.affine(index);
                let step = rest.factor(counter);
                rest.terms.retain(|term| term.0 != counter);
                if rest.terms.iter().any(|term| is_inside(term.0)) {
                    return None;
                }
                stores.push(Store { memory, step, rest });
            }
            (op, _) if op.has_effect() => return None,
            _ => {}
        }
    }
    let is_read = |store: &Store| read.contains(&store.memory.buffer);
    (!stores.iter().any(is_read)).then_some(stores)
}

/// Whether no two of `count` rounds store to the same place.
fn are_apart(stores: &[Store], count: i64) -> bool {
    let is_apart = |one: &Store, other: &Store| {
        let gap = (i128::from(one.rest.constant) - i128::from(other.rest.constant)).abs();
        let (step, count) = (i128::from(one.step).abs(), i128::from(count));
        (one.memory, one.step, &one.rest.terms) == (other.memory, other.step, &other.rest.terms)
            && step > 0
            && gap + step * count < 1 << 31
            && (gap == 0 || gap % step != 0 || gap >= step * count)
    };
    stores.iter().all(|one| {
        let mut others = stores
            .iter()
            .filter(|other| other.memory.buffer == one.memory.buffer);
        others.all(|other| is_apart(one, other))
    })
}
