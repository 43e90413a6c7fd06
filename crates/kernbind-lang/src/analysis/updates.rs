//! Plain updates of memory that elements share, such as `@total += x`, of which all but one may be lost.

use super::{Dependence, Object, Pointers};
use crate::ir::{Address, Id, Op, Program};
use crate::kernel::{Access, Binding};

/// A store whose value, or whose taking place, depends on what the same data held.
pub(crate) struct Update {
    /// The assignment, or the call of `.set` or `.setAt`.
    pub by: Id,
    pub binding: usize,
    /// Whether every element makes it, in the same place.
    pub is_certain: bool,
}

/// The updates of any detail, and of other data at a place that is the same for all elements.
pub(crate) fn updates(program: &Program, pointers: &Pointers, bindings: &[Binding]) -> Vec<Update> {
    let nodes = program.reached_nodes();
    let only_binding = |reach: Address| match Vec::from_iter(pointers.objects(reach))[..] {
        [Object::Binding(binding)] => Some(binding),
        _ => None,
    };
    // Each store, with its binding and the values that say where it goes.
    let store = |&by: &Id| match program.parts(by) {
        (&Op::Access(binding, method), [index @ .., _]) if method.access.writes() => {
            let is_shared = bindings[binding].kind.is_detail()
                || method.access == Access::WriteIndexed
                    && matches!(bindings[binding].kind, crate::Kind::Attribute(_));
            is_shared.then(|| (by, binding, index.to_vec()))
        }
        (Op::Assign(_) | Op::Step { .. }, &[place, ..]) => Some((
            by,
            only_binding(program.reach(place))?,
            program[program.root(place)].operands.clone(),
        )),
        _ => None,
    };
    let mut stores: Vec<(Id, usize, Vec<Id>)> = nodes.iter().filter_map(store).collect();
    if stores.is_empty() {
        return Vec::new();
    }
    let varying = Dependence::on_element(program, pointers, bindings);
    let is_uniform = |index: &[Id]| !index.iter().any(|&id| varying.decides_value(id));
    stores.retain(|(_, binding, index)| bindings[*binding].kind.is_detail() || is_uniform(index));
    stores.sort_by_key(|&(_, binding, _)| binding);
    let touches = program.touches(&nodes);
    let mut found = Vec::new();
    for stores in stores.chunk_by(|one, other| one.1 == other.1) {
        let binding = stores[0].1;
        let loads = touches
            .iter()
            .filter(|touch| touch.reads && only_binding(touch.reach) == Some(binding));
        let loads: std::collections::HashSet<Id> = loads.filter_map(|touch| touch.place).collect();
        let stale = Dependence::on(program, pointers, &|id| match program[id].op {
            Op::Access(other, method) => {
                other == binding && matches!(method.access, Access::ReadOwn | Access::ReadIndexed)
            }
            _ => loads.contains(&id),
        });
        for (by, _, index) in stores {
            let value = program[*by].operands.last().copied().unwrap_or(*by);
            let is_compound = matches!(program[*by].op, Op::Assign(Some(_)) | Op::Step { .. });
            let is_changed = is_compound || stale.decides_value(value);
            // Raising a flag is harmless however many do it.
            if is_changed || stale.decides_control(*by) && program.real_constant(value).is_none() {
                let is_certain = is_changed && is_uniform(index) && !varying.decides_control(*by);
                found.push(Update {
                    by: *by,
                    binding,
                    is_certain,
                });
            }
        }
    }
    found
}
