//! Copies a function into another, for one element or for several at once.
//!
//! Each node is made anew, so what is known of the position folds through it. Several elements share the loops
//! that all go round equally often: unroll and jam.

use super::{Arithmetic, Function, Kind, Live, Op, Scope, Value};
use crate::ir::recurse;

/// A node that is being copied.
pub(crate) struct Site<'a> {
    pub old: Value,
    pub op: &'a Op,
    /// For which of the elements.
    pub element: usize,
    pub operands: &'a [Value],
    /// What stands for each node that has been copied for this element.
    pub copies: &'a [Value],
    /// Values of the rewriter's own, which are carried through the loops.
    pub state: &'a mut [Value],
}

/// Gives what stands for a node in the copy, or `None` to have it copied as it is.
pub(crate) type Rewrite<'a> = &'a mut dyn FnMut(&mut Function, Site) -> Option<Value>;

/// An element to make a copy for.
#[derive(Clone, Copy)]
pub(crate) struct Element {
    pub position: [Value; 3],
    /// Whether its effects take place.
    pub predicate: Value,
}

pub(crate) struct Copier<'a> {
    source: &'a Function,
    live: Live,
    unrolling: usize,
    /// How far the device's compiler is to unroll the other innermost loops.
    hint: usize,
    /// The loops that are entered even for an element whose effects do not take place.
    converged: &'a [Value],
    is_speculative: bool,
    /// The loops whose rounds become so many lanes.
    widened: (&'a [Value], usize),
}

struct Run<'a, 'b> {
    copier: &'a Copier<'a>,
    to: &'a mut Function,
    elements: &'a [Element],
    rewrite: Rewrite<'b>,
    /// For each element, what stands for each node.
    maps: Vec<Vec<Value>>,
    /// For each node, whether the elements may differ in it.
    differs: Vec<bool>,
    /// The scope that the copy is added in.
    outer: Scope,
}

impl From<[Value; 3]> for Element {
    fn from(position: [Value; 3]) -> Self {
        Self {
            position,
            predicate: Value::TRUE,
        }
    }
}

impl<'a> Copier<'a> {
    pub fn new(source: &'a Function) -> Self {
        Self {
            source,
            live: source.live(),
            unrolling: 1,
            hint: 1,
            converged: &[],
            is_speculative: false,
            widened: (&[], 1),
        }
    }

    /// The same, with so many `rounds` at a time of each innermost loop that is counted and has no other end.
    #[must_use]
    pub fn unrolling(self, rounds: usize) -> Self {
        Self {
            unrolling: rounds,
            ..self
        }
    }

    /// The same, where the device's compiler is asked for so many `rounds` at a time of the other innermost loops.
    #[must_use]
    pub fn hinting(self, rounds: usize) -> Self {
        Self {
            hint: rounds,
            ..self
        }
    }

    /// The same, with `loops` entered whatever an element's predicate, so that a group can meet in them.
    #[must_use]
    pub fn converging(self, loops: &'a [Value]) -> Self {
        Self {
            converged: loops,
            ..self
        }
    }

    /// The same, for a copy that runs whether or not any element would. It takes over no ranges.
    #[must_use]
    pub fn speculating(self) -> Self {
        Self {
            is_speculative: true,
            ..self
        }
    }

    /// The same, with so many `lanes` of each of `loops` at a time. They must have fixed rounds, which may be done twice.
    #[must_use]
    pub fn widening(self, loops: &'a [Value], lanes: usize) -> Self {
        Self {
            widened: (loops, lanes),
            ..self
        }
    }

    /// Adds a copy for each of `elements` to `to`, which must have the same buffers.
    pub fn copy(
        &self,
        to: &mut Function,
        elements: &[Element],
        state: &mut [Value],
        rewrite: Rewrite,
    ) {
        let differs = match elements {
            [first, others @ ..] if !others.is_empty() => {
                self.source
                    .dependents(&self.live, |value| match self.source[value].op {
                        Op::Position(axis) => others
                            .iter()
                            .any(|other| other.position[axis] != first.position[axis]),
                        Op::Read(_) | Op::Atomic(..) | Op::Neighbour(..) => true,
                        _ => false,
                    })
            }
            _ => vec![false; self.source.nodes.len()],
        };
        let maps = vec![vec![Value::FALSE; self.source.nodes.len()]; elements.len()];
        let present = Vec::from_iter(elements.iter().map(|element| element.predicate).enumerate());
        Run {
            copier: self,
            outer: to.scope,
            to,
            elements,
            rewrite,
            maps,
            differs,
        }
        .block(Scope::ROOT, &present, state);
    }

    /// A function that does the same, but for what `rewrite` changes.
    pub fn rewritten(
        &self,
        state: impl FnOnce(&mut Function) -> Vec<Value>,
        rewrite: Rewrite,
    ) -> (Function, Vec<Value>) {
        let mut to = self.source.blank();
        let (position, mut state) = (to.position(), state(&mut to));
        self.copy(&mut to, &[position.into()], &mut state, rewrite);
        (to, state)
    }
}

impl Run<'_, '_> {
    /// `present` has the elements to copy for, each with the predicate of its effects.
    fn block(&mut self, scope: Scope, present: &[(usize, Value)], state: &mut [Value]) {
        let (source, live) = (self.copier.source, &self.copier.live);
        let is_loop = |value: &Value| matches!(source[*value].op, Op::Loop(_));
        for stretch in live.blocks[scope.0].split_inclusive(is_loop) {
            for &(element, predicate) in present {
                for &old in stretch.iter().filter(|&old| !is_loop(old)) {
                    if !matches!(source[old].op, Op::Phi | Op::Counter) {
                        self.maps[element][old.0] = self.node(old, element, predicate, state);
                    }
                }
            }
            if let Some(&the_loop) = stretch.last().filter(|&last| is_loop(last)) {
                let together = if self.differs[the_loop.0] {
                    1
                } else {
                    present.len()
                };
                present
                    .chunks(together)
                    .for_each(|present| recurse(|| self.repeat(the_loop, present, state)));
            }
        }
    }

    fn node(&mut self, old: Value, element: usize, predicate: Value, state: &mut [Value]) -> Value {
        let node = &self.copier.source[old];
        let mut operands = Vec::from_iter(
            node.operands
                .iter()
                .map(|operand| self.maps[element][operand.0]),
        );
        if let Some(own) = operands.first_mut().filter(|_| node.op.has_effect()) {
            *own = self.to.and(predicate, *own);
        }
        let site = Site {
            old,
            op: &node.op,
            element,
            operands: &operands,
            copies: &self.maps[element],
            state,
        };
        let new = (self.rewrite)(self.to, site).unwrap_or_else(|| match node.op {
            Op::Position(axis) => self
                .to
                .narrow(self.elements[element].position[axis], node.range),
            Op::Exit if operands[0] == Value::FALSE => self.to.zero(node.kind),
            Op::Exit => self.to.exit(operands[0], operands[1]),
            _ if self.copier.is_speculative => self.to.add(&node.op, &operands, node.kind),
            _ => self
                .to
                .copy_node(self.copier.source, old, &operands, self.outer),
        });
        node.name
            .as_ref()
            .map_or(new, |name| self.to.named(new, name))
    }

    fn repeat(&mut self, old: Value, present: &[(usize, Value)], state: &mut [Value]) {
        let (source, live) = (self.copier.source, &self.copier.live);
        let (&Op::Loop(body), &[predicate, _]) = source.parts(old) else {
            return;
        };
        let (mut inside, mut any) = (Vec::new(), Value::FALSE);
        for &(element, outer) in present {
            let enters = self.maps[element][predicate.0];
            let own = self.to.and(outer, enters);
            inside.push((element, own));
            any = self.to.or(
                any,
                if self.copier.converged.contains(&old) {
                    enters
                } else {
                    own
                },
            );
        }
        let mut new = Value::FALSE;
        if any != Value::FALSE {
            inside
                .iter_mut()
                .filter(|(_, own)| *own == any)
                .for_each(|(_, own)| *own = Value::TRUE);
            let carried = self.carried(body, &inside);
            let initial = carried
                .iter()
                .map(|&(phi, element)| self.maps[element][source[phi].operands[0].0]);
            let mut values = Vec::from_iter(initial.chain(state.iter().copied()));
            let counter = source.counter_of(live, body);
            let mut last =
                counter.map(|counter| self.maps[inside[0].0][source[counter].operands[0].0]);
            let mut done = self.to.int(0);
            if let Some((count, lanes)) = self.widened(old) {
                last = Some(self.to.int((count - 1) / lanes));
            }
            if let Some(rest) = last.as_mut().filter(|_| self.is_unrolled(old)) {
                let rounds = self.copier.unrolling;
                let count = self.to.apply(Arithmetic::DivideUnsigned, *rest, rounds);
                let (zero, final_round) = (self.to.int(0), self.to.offset(count, -1));
                let has_rounds = self.to.less(zero, count);
                let predicate = self.to.and(any, has_rounds);
                if predicate != Value::FALSE {
                    self.rounds(
                        old,
                        &inside,
                        predicate,
                        [zero, final_round],
                        rounds,
                        &mut values,
                    );
                }
                (done, *rest) = (
                    self.to.apply(Arithmetic::Multiply, count, rounds),
                    self.to.apply(Arithmetic::RemainderUnsigned, *rest, rounds),
                );
            }
            new = self.rounds(
                old,
                &inside,
                any,
                [done, last.unwrap_or(done)],
                1,
                &mut values,
            );
            state.copy_from_slice(&values[carried.len()..]);
        }
        present
            .iter()
            .for_each(|&(element, _)| self.maps[element][old.0] = new);
    }

    /// The phis of a loop, each with the element that it is for. One that does not differ serves all.
    fn carried(&self, body: Scope, present: &[(usize, Value)]) -> Vec<(Value, usize)> {
        let phis = self.copier.live.blocks[body.0]
            .iter()
            .filter(|&&value| self.copier.source[value].op == Op::Phi);
        let each = |&phi: &Value| {
            present[..if self.differs[phi.0] {
                present.len()
            } else {
                1
            }]
                .iter()
                .map(move |&(element, _)| (phi, element))
        };
        phis.flat_map(each).collect()
    }

    /// The rounds of a loop that is widened, and the lanes.
    fn widened(&self, the_loop: Value) -> Option<(i64, i64)> {
        let (loops, lanes) = self.copier.widened;
        let count = self.copier.source.fixed_rounds(the_loop);
        Some((count.filter(|_| loops.contains(&the_loop))?, lanes as i64))
    }

    /// The rounds that vector number `counter` does. The last one overlaps the one before it.
    fn lanes(&mut self, counter: Value, (count, lanes): (i64, i64)) -> Value {
        // In pairs, so that the first round is known to be even.
        let unit = if count % 2 == 0 { 2 } else { 1 };
        let first = self.to.sum(Kind::Int, &[(counter, lanes / unit)], 0);
        let first = self
            .to
            .apply(Arithmetic::Min, first, (count - lanes) / unit);
        let lane = self.to.index(Op::Lane, lanes as usize);
        self.to.sum(Kind::Int, &[(first, unit), (lane, 1)], 0)
    }

    fn is_unrolled(&self, the_loop: Value) -> bool {
        let (source, live) = (self.copier.source, &self.copier.live);
        self.copier.unrolling > 1
            && source.last_round(the_loop).is_some()
            && self.widened(the_loop).is_none()
            && source.is_innermost(live, the_loop)
    }

    /// Makes a loop that does `each` rounds of `old` at a time, from the one after those that are `done`. If it is counted, it goes round
    /// `last + 1` times at most. `values` are those of the phis and then the state, before it and after.
    fn rounds(
        &mut self,
        old: Value,
        present: &[(usize, Value)],
        predicate: Value,
        [done, last]: [Value; 2],
        each: usize,
        values: &mut [Value],
    ) -> Value {
        let (source, live) = (self.copier.source, &self.copier.live);
        let (&Op::Loop(body), &[_, again]) = source.parts(old) else {
            return Value::FALSE;
        };
        let (carried, old_counter) = (self.carried(body, present), source.counter_of(live, body));
        self.to.open();
        if self.copier.hint > 1 && !self.is_unrolled(old) && source.is_innermost(live, old) {
            self.to.unroll(self.copier.hint);
        }
        let trusts = !self.copier.is_speculative;
        let counter =
            old_counter.map(|old| self.to.counter(last, trusts && source[old].range.low >= 0));
        let phis = Vec::from_iter(values.iter().map(|&initial| self.to.phi(initial)));
        let mut next = phis.clone();
        for round in 0..each {
            let number = counter.map(|counter| match self.widened(old) {
                Some(widened) => self.lanes(counter, widened),
                None => self.to.sum(
                    Kind::Int,
                    &[(done, 1), (counter, each as i64)],
                    round as i64,
                ),
            });
            for ((old, own), new) in carried
                .iter()
                .copied()
                .zip(next.clone())
                .chain(old_counter.map(|old| (old, present[0].0)).zip(number))
            {
                let new = if trusts && self.to[new].scope == self.to.scope() {
                    self.to.narrow(new, source[old].range)
                } else {
                    new
                };
                let new = source[old]
                    .name
                    .as_ref()
                    .map_or(new, |name| self.to.named(new, name));
                let sharing = present
                    .iter()
                    .filter(|&&(element, _)| element == own || !self.differs[old.0]);
                sharing.for_each(|&(element, _)| self.maps[element][old.0] = new);
            }
            self.block(body, present, &mut next[carried.len()..]);
            for (value, &(phi, element)) in next.iter_mut().zip(&carried) {
                *value = self.maps[element][source[phi].operands[1].0];
            }
        }
        let again = counter
            .filter(|_| self.is_unrolled(old) || self.widened(old).is_some())
            .map_or(self.maps[present[0].0][again.0], |counter| {
                self.to.below(counter, last)
            });
        (phis.iter().zip(&next)).for_each(|(&phi, &next)| self.to.carry(phi, next));
        let the_loop = self.to.close(predicate, again);
        for (before, next) in values.iter_mut().zip(next) {
            let after = self.to.exit(the_loop, next);
            *before = self.to.select(predicate, after, *before);
        }
        the_loop
    }
}
