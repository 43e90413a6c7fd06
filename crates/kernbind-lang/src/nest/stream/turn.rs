//! What a work-item does for each line: it takes in the newest values, runs each step, and swaps its edges.

use super::{Cells, Lane, Streams, Thread};
use crate::kernel::Border;
use crate::nest::chain::{ROUND, bordered, neighbour};
use crate::ssa::{Arithmetic, Copier, Element, Function, Kind, Op, Value};
use std::collections::HashMap;

/// One turn of the loop.
pub(super) struct Turn<'a> {
    pub streams: &'a Streams<'a>,
    pub thread: &'a Thread,
    pub cells: &'a Cells,
    pub front: Value,
    /// Whether lines beyond the edges may have to be made up.
    pub is_near_edge: bool,
    /// Which half of the local memory is written. The other is read.
    pub parity: Value,
    /// Each lane's lines by their age.
    pub window: HashMap<(Lane, i64), Value>,
}

impl Streams<'_> {
    /// The numbers of the lanes that are loaded, on `line`.
    pub(super) fn load(&self, to: &mut Function, thread: &Thread, line: Value) -> Vec<Value> {
        let positions = self.positions(to, thread, line);
        Vec::from_iter(self.loaded().map(|(((field, _), channel, _), element)| {
            let (memory, index) = self.chain.place(to, field, positions[element], channel);
            to.load(memory, index)
        }))
    }

    /// Those of a block's elements on `line`.
    fn positions(&self, to: &mut Function, thread: &Thread, line: Value) -> Vec<[Value; 3]> {
        let (chain, [columns, rows], zero) = (self.chain, &thread.positions, to.int(0));
        let line = bordered(to, chain.edge(), line, chain.extent[chain.outer_axis()]);
        match chain.outer_axis() {
            2 => rows
                .iter()
                .flat_map(|&y| columns.iter().map(move |&x| [x, y, line]))
                .collect(),
            _ => columns.iter().map(|&x| [x, line, zero]).collect(),
        }
    }
}

impl Turn<'_> {
    /// `loaded` is what [`Streams::load`] gave for the front.
    pub fn run(&mut self, to: &mut Function, loaded: &[Value]) {
        let (streams, chain) = (self.streams, self.streams.chain);
        for &lane in streams.ages.keys().filter(|lane| !streams.is_own(lane.2)) {
            let value = self.receive(to, lane);
            self.enter(to, lane, 1, value);
        }
        for ((lane, _), &value) in streams.loaded().zip(loaded) {
            self.enter(to, lane, 0, value);
        }
        for round in 0..streams.rounds {
            (0..chain.steps.len()).for_each(|step| self.step(to, step, round));
        }
        for (&(stream, channel), (cell, edge)) in self.cells {
            for (slot, &element) in edge.iter().enumerate() {
                let slot = to.int(slot);
                let index = self.cell_index(to, edge.len(), self.parity, slot, self.thread.rank);
                to.store(
                    Value::TRUE,
                    *cell,
                    index,
                    self.window[&((stream, channel, streams.split(element, [0; 3]).0), 0)],
                );
            }
        }
    }

    fn cell_index(
        &self,
        to: &mut Function,
        slots: usize,
        half: Value,
        slot: Value,
        [x, y]: [Value; 2],
    ) -> Value {
        let [across, down] = self.streams.threads.map(|count| count as i64);
        let index = to.sum(Kind::Int, &[(slot, across * down), (y, across), (x, 1)], 0);
        let index = bordered(to, Border::Clamp, index, slots * (across * down) as usize);
        to.sum(
            Kind::Int,
            &[(half, slots as i64 * across * down), (index, 1)],
            0,
        )
    }

    /// What the work-item that has `lane` made of it in the last turn.
    fn receive(&self, to: &mut Function, (stream, channel, column): Lane) -> Value {
        let (streams, chain, (cell, edge)) = (
            self.streams,
            self.streams.chain,
            &self.cells[&(stream, channel)],
        );
        let [[column, x], [row, y]] = [0, 1].map(|axis| {
            let (block, unit) = (streams.block[axis], streams.unit(axis) as i64);
            let mut at = to.sum(
                Kind::Int,
                &[(self.thread.rank[axis], block as i64)],
                column[axis],
            );
            if !chain.wraps() && !(0..block as i64).contains(&column[axis]) {
                let whole = to.sum(Kind::Int, &[(at, 1), (self.thread.origin[axis], unit)], 0);
                let whole = bordered(to, streams.border(stream), whole, chain.extent[axis]);
                at = to.sum(
                    Kind::Int,
                    &[(whole, 1), (self.thread.origin[axis], -unit)],
                    0,
                );
            }
            let at = bordered(to, Border::Clamp, at, block * streams.threads[axis]);
            to.split(at, block)
        });
        let (element, mut slot) = (
            to.sum(Kind::Int, &[(row, streams.block[0] as i64), (column, 1)], 0),
            to.int(0),
        );
        for (number, &own) in edge.iter().enumerate() {
            let (own, number) = (to.int(own), to.int(number));
            let is_meant = to.equal(element, own);
            slot = to.select(is_meant, number, slot);
        }
        let half = to.sum(Kind::Int, &[(self.parity, -1)], 1);
        let index = self.cell_index(to, edge.len(), half, slot, [x, y]);
        to.read(*cell, index)
    }

    /// Takes `value` as the newest line of `lane`, which has that `age`, and makes up the lines beyond the edges.
    fn enter(&mut self, to: &mut Function, lane: Lane, age: i64, mut value: Value) {
        let (streams, chain) = (self.streams, self.streams.chain);
        let Some(&oldest) = streams.ages.get(&lane) else {
            return;
        };
        let (border, count) = (
            streams.border(lane.0),
            chain.extent[chain.outer_axis()] as i64,
        );
        let reach = if self.is_near_edge {
            streams.reach(lane.0.0, chain.outer_axis())
        } else {
            0
        };
        let line = to.offset(self.front, -streams.lag(lane.0) - age);
        let is_line = |to: &mut Function, number: i64| {
            let number = to.int(number);
            to.equal(line, number)
        };
        for beyond in (0..reach).filter(|_| age == 0) {
            let (is_there, back) = (
                is_line(to, count + beyond),
                if border == Border::Mirror {
                    2 * beyond + 1
                } else {
                    1
                },
            );
            value = to.select(is_there, self.window[&(lane, back)], value);
        }
        for beyond in 0..reach {
            let source = if border == Border::Mirror { beyond } else { 0 };
            let (is_there, older) = (is_line(to, source), age + source + beyond + 1);
            if older <= oldest {
                let made = to.select(is_there, value, self.window[&(lane, older)]);
                self.window.insert((lane, older), made);
            }
        }
        self.window.insert((lane, age), value);
    }

    fn step(&mut self, to: &mut Function, number: usize, round: usize) {
        let (streams, chain) = (self.streams, self.streams.chain);
        let (function, lag, mut made) = (
            &chain.steps[number].function,
            streams.lags[round][number],
            Vec::new(),
        );
        let line = to.offset(self.front, -lag);
        let elements = Vec::from_iter(
            streams
                .positions(to, self.thread, line)
                .into_iter()
                .map(Element::from),
        );
        Copier::new(function).copy(
            to,
            &elements,
            &mut [],
            &mut |to, site| match function[site.old].op {
                Op::Input(ref name) if **name == *ROUND => Some(to.int(round)),
                Op::Load(memory) => {
                    let ((offsets, channel), (stream, own_lag)) = (
                        neighbour(to, site.operands[0])?,
                        streams.source(memory.buffer, round),
                    );
                    let (column, line) = streams.split(site.element, offsets);
                    Some(self.window[&((stream, channel, column), lag - own_lag - line)])
                }
                Op::Store(memory) => {
                    made.push((
                        memory.buffer,
                        to.constant(site.operands[1])? as usize,
                        site.element,
                        site.operands[2],
                    ));
                    Some(Value::FALSE)
                }
                _ => None,
            },
        );
        let count = chain.extent[chain.outer_axis()];
        let within = to.binary(Arithmetic::Subtract, line, self.thread.top);
        let is_kept = [
            to.is_within(within, streams.strip),
            to.is_within(line, count),
        ]
        .into_iter()
        .fold(self.thread.is_kept, |all, holds| to.and(all, holds));
        for (field, channel, element, value) in made {
            if chain.fields[field].is_output && round + 1 == streams.rounds {
                let (memory, index) = chain.place(to, field, elements[element].position, channel);
                to.store(is_kept, memory, index, value);
            }
            self.enter(
                to,
                (
                    (field, Some(round)),
                    channel,
                    streams.split(element, [0; 3]).0,
                ),
                0,
                value,
            );
        }
    }
}
