//! Stages what all elements read in the same round of a long loop, as with all pairs or a search of a table.
//!
//! Each work-item fetches the numbers of one round. Those then lie side by side, and are read as one word.

use std::collections::{HashMap, HashSet};

use kernbind_types::Scalar;

use super::{Budget, MOST_SIZE, Rectangle, Worker, clamped, spans};
use crate::ir::Space;
use crate::nest::survey::Survey;
use crate::ssa::{
    Arithmetic, Combine, Element, Function, Kind, Live, Memory, Op, Scope, Site, Value,
};

const MOST_NUMBERS: usize = 8;
/// A loop with fewer rounds is over before the group has met.
const FEWEST_ROUNDS: i128 = 64;

pub(in crate::nest) struct Broadcast<'a> {
    element: &'a Function,
    /// Those that all elements go through alike. A work-item with no element of its own must too, for the others' sake.
    pub loops: Vec<Value>,
    /// For each loop that is staged, its counter and the numbers that are staged.
    numbers: Vec<(Value, Vec<Value>)>,
    cells: Memory,
    /// The elements of a work-item, and the rounds that are unrolled.
    pub each: usize,
    pub unrolling: usize,
}

impl<'a> Broadcast<'a> {
    /// Those of `element`, unless it has no such loop.
    pub fn of(
        element: &'a Function,
        survey: &Survey,
        to: &mut Function,
        budget: Budget,
    ) -> Option<Self> {
        let live = element.live();
        let is_varying = differing(element, &live);
        let staged = |&the_loop: &Value| {
            let (&Op::Loop(body), &[predicate, _]) = element.parts(the_loop) else {
                return None;
            };
            let (counter, last) = (
                element.counter_of(&live, body)?,
                element.last_round(the_loop)?,
            );
            let numbers = uniform_data(element, &live, &is_varying, counter);
            let suits = element.is_innermost(&live, the_loop)
                && !is_varying[predicate.0]
                && !is_varying[last.0]
                && element[counter].range.high + 1 >= FEWEST_ROUNDS
                && (1..=MOST_NUMBERS).contains(&numbers.len());
            suits.then_some((counter, numbers))
        };
        let numbers = Vec::from_iter(live.blocks[Scope::ROOT.0].iter().filter_map(staged));
        let most = numbers.iter().map(|(_, own)| own.len()).max()?;
        let length = Some(budget.group_size * most.next_power_of_two())
            .filter(|length| 4 * length <= budget.bytes)?;
        let share = |operations: usize| (operations / survey.size.max(1)).max(1);
        let each = if survey.has_private_arrays {
            1
        } else {
            1 << share(MOST_SIZE / 8)
                .min(budget.most_elements)
                .clamp(1, 4)
                .ilog2()
        };
        Some(Self {
            element,
            each,
            loops: live
                .loops
                .iter()
                .flatten()
                .copied()
                .filter(|own| !is_varying[own.0])
                .collect(),
            numbers,
            cells: to.add_shared(Space::Local, Scalar::F32, length),
            unrolling: 1
                << share(MOST_SIZE / each)
                    .min(budget.group_size)
                    .min(32)
                    .ilog2(),
        })
    }

    /// Runs `body` on all elements within `bounds`, a few at a time. All work-items of a group do so equally often.
    pub fn cover(
        &self,
        to: &mut Function,
        worker: Worker,
        bounds: Rectangle,
        state: &mut [Value],
        body: impl FnOnce(&mut Function, &[Element], &mut [Value]),
    ) {
        let (extent, size, each) = (self.element.extent, worker.group_size, self.each);
        let (count, has_any) = (extent.iter().product::<usize>(), spans(to, bounds, [1, 1]));
        let [parts, none] = [count.div_ceil(each * size), 0].map(|parts| to.int(parts));
        let parts = to.select(has_any, parts, none);
        to.each_of(
            worker.group,
            worker.groups,
            parts,
            state,
            |to, part, state| {
                let elements = Vec::from_iter((0..each).map(|own| {
                    let terms = [(part, (each * size) as i64), (worker.rank, 1)];
                    let number = to.sum(Kind::Int, &terms, (own * size) as i64);
                    let mut predicate = to.is_within(number, count);
                    let number = to.apply(Arithmetic::Min, number, count - 1);
                    let [x, rest] = to.split(number, extent[0]);
                    let [y, z] = to.split(rest, extent[1]);
                    // An element outside the bounds is replaced by the nearest inside, whose effects are masked.
                    let [x, y] = [(x, 0), (y, 1)].map(|(own, axis)| {
                        let inside = clamped(to, own, bounds[axis], 1);
                        let is_inside = to.equal(inside, own);
                        predicate = to.and(predicate, is_inside);
                        inside
                    });
                    Element {
                        position: [x, y, z],
                        predicate,
                    }
                }));
                body(to, &elements, state);
            },
        );
    }

    /// Reads the number at `site` from local memory, if it is staged. At the first such number, the group fetches more rounds if they are due.
    pub fn rewrite(&self, to: &mut Function, site: &Site, worker: Worker) -> Option<Value> {
        let mut loops = self.numbers.iter();
        let (counter, numbers, slot) = loops.find_map(|(counter, numbers)| {
            Some((
                *counter,
                numbers,
                numbers.iter().position(|&own| own == site.old)?,
            ))
        })?;
        let (unrolling, width) = (
            self.unrolling as i64,
            numbers.len().next_power_of_two() as i64,
        );
        // The round's place among those that are staged, as far as can be by constants.
        let [whole, rest] = to.affine(site.copies[counter.0]).split(unrolling);
        let turn = to.sum(Kind::Int, &whole.terms, rest.constant.div_euclid(unrolling));
        let turn = to.apply(
            Arithmetic::And,
            turn,
            worker.group_size / self.unrolling - 1,
        );
        let within = to.sum(Kind::Int, &rest.terms, rest.constant.rem_euclid(unrolling));
        let place = to.sum(Kind::Int, &[(turn, unrolling), (within, 1)], 0);
        if (slot, site.element) == (0, 0) {
            let zero = to.int(0);
            let is_due = to.equal(place, zero);
            to.when(is_due, &mut [], |to, _| {
                self.fetch(to, site, worker, counter, numbers)
            });
        }
        let index = to.sum(Kind::Int, &[(place, width)], slot as i64);
        let number = to.read(self.cells, index);
        Some(to.reinterpret(number, self.element[site.old].kind))
    }

    fn fetch(
        &self,
        to: &mut Function,
        site: &Site,
        worker: Worker,
        counter: Value,
        numbers: &[Value],
    ) {
        let element = self.element;
        let known = |old: Value| (element[old].scope == Scope::ROOT).then(|| site.copies[old.0]);
        let own = to.binary(Arithmetic::Add, site.copies[counter.0], worker.rank);
        let own = to.combine(
            Combine::MinUnsigned,
            own,
            site.copies[element[counter].operands[0].0],
        );
        let mut copies = HashMap::from([(counter, to.pin(own, element[counter].range))]);
        let values = numbers
            .iter()
            .map(|&old| to.replay(element, old, &known, &mut copies));
        let values = Vec::from_iter(values);
        to.barrier();
        for (slot, value) in values.into_iter().enumerate() {
            let width = numbers.len().next_power_of_two() as i64;
            let index = to.sum(Kind::Int, &[(worker.rank, width)], slot as i64);
            let value = to.reinterpret(value, Kind::Float);
            to.store(Value::TRUE, self.cells, index, value);
        }
        to.barrier();
    }
}

/// For each node, whether elements may differ in it. That includes what a loop leaves that only some of them enter.
fn differing(element: &Function, live: &Live) -> Vec<bool> {
    let is_varying = element.varying(live);
    element.dependents(live, |value| match element.parts(value) {
        (Op::Exit, &[the_loop, _]) => !element.is_fixed_at_launch(element[the_loop].operands[0]),
        _ => is_varying[value.0],
    })
}

/// The data that follows from the `counter` alone and is the same for all elements, where it meets what is not.
fn uniform_data(
    element: &Function,
    live: &Live,
    is_varying: &[bool],
    counter: Value,
) -> Vec<Value> {
    let scope = element[counter].scope;
    // For each node that the counter alone decides, whether it comes of memory.
    let (mut decided, mut found) = (HashMap::from([(counter, false)]), Vec::new());
    for &value in live.blocks[scope.0]
        .iter()
        .filter(|&&value| value != counter)
    {
        let node = &element[value];
        let own = || {
            node.operands
                .iter()
                .filter(|&&operand| element[operand].scope == scope)
        };
        let is_decided = !is_varying[value.0]
            && !node.op.is_ordered()
            && node.op != Op::Phi
            && own().all(|operand| decided.contains_key(operand));
        if is_decided {
            let is_load = matches!(node.op, Op::Load(memory) if element.buffers[memory.buffer].space == Space::Global);
            decided.insert(value, is_load || own().any(|operand| decided[operand]));
        } else {
            found.extend(own());
        }
    }
    // Only numbers of four bytes have a cell. For any other value, what it is made of is staged.
    let (mut seen, mut numbers) = (HashSet::new(), Vec::new());
    while let Some(value) = found.pop() {
        match element[value].kind {
            _ if decided.get(&value) != Some(&true) || !seen.insert(value) => {}
            Kind::Int | Kind::Float => numbers.push(value),
            _ => found.extend(&element[value].operands),
        }
    }
    numbers.sort_unstable();
    numbers
}
