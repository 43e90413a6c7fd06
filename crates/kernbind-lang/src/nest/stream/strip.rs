//! The loop in which a work-item slides down its strip of lines.

use super::turn::Turn;
use super::{Cells, Lane, PREFETCH, Streams, Thread};
use crate::ssa::{Arithmetic, Function, Kind, Value};

/// The turns in a stretch. They are unrolled, so that the windows slide by renaming.
const TURNS: i64 = 4;

pub(super) struct Strip<'a> {
    streams: &'a Streams<'a>,
    thread: &'a Thread,
    cells: &'a Cells,
    /// Each lane's lines, from the one before its newest to its oldest. The loop carries those, and then the lines that are loaded ahead.
    slots: Vec<(Lane, i64)>,
    /// The front in the first turn.
    start: Value,
}

impl<'a> Strip<'a> {
    pub fn new(
        streams: &'a Streams,
        thread: &'a Thread,
        cells: &'a Cells,
        to: &mut Function,
    ) -> Self {
        let lines = |(&lane, &oldest): (&Lane, &i64)| {
            (1 + i64::from(!streams.is_own(lane.2))..=oldest).map(move |age| (lane, age))
        };
        let halo = streams
            .chain
            .halo(streams.chain.outer_axis(), streams.rounds);
        Self {
            streams,
            thread,
            cells,
            slots: streams.ages.iter().flat_map(lines).collect(),
            start: to.offset(thread.top, -halo),
        }
    }

    pub fn cover(&self, to: &mut Function) {
        let (streams, chain) = (self.streams, self.streams.chain);
        let kinds = self
            .slots
            .iter()
            .map(|(((field, _), ..), _)| Kind::of(chain.fields[*field].linear.scalar));
        let mut state = Vec::from_iter(kinds.map(|kind| to.zero(kind)));
        for ahead in 0..PREFETCH {
            let line = to.offset(self.start, ahead as i64);
            state.extend(streams.load(to, self.thread, line));
        }
        let (count, zero) = (chain.extent[chain.outer_axis()] as i64, to.int(0));
        let left = to.sum(Kind::Int, &[(self.thread.top, -1)], count);
        let lines = to.apply(Arithmetic::Min, left, streams.strip);
        let turns = to.offset(lines, streams.overlap() + TURNS - 1);
        let stretches = to.apply(Arithmetic::Divide, turns, TURNS);
        if chain.wraps() {
            return self.inside(to, [zero, stretches], &mut state);
        }
        // From the stretch `head` up to `tail`, every step is far enough from the edges to need no border.
        let [head, tail] = [streams.overlap() + TURNS, count].map(|line| {
            let turns = to.sum(Kind::Int, &[(self.start, -1)], line);
            let turns = to.max(turns, zero);
            let whole = to.apply(Arithmetic::Divide, turns, TURNS);
            to.min(whole, stretches)
        });
        let (tail, ends) = (to.max(tail, head), to.int(2));
        // Both ends share their code.
        to.repeat(Value::TRUE, ends, &mut state, |to, end, state| {
            to.unroll(1);
            let is_head = to.equal(end, zero);
            let [first, middle, last] = [(zero, tail), (head, stretches), (tail, stretches)]
                .map(|(at_head, at_tail)| to.select(is_head, at_head, at_tail));
            let turns = to.sum(Kind::Int, &[(middle, TURNS), (first, -TURNS)], 0);
            self.turns(to, first, turns, true, state);
            self.inside(to, [middle, last], state);
        });
    }

    /// Does the stretches from `first` to `end`, which are far from the edges.
    fn inside(&self, to: &mut Function, [first, end]: [Value; 2], state: &mut [Value]) {
        let (count, turns) = (to.binary(Arithmetic::Subtract, end, first), to.int(TURNS));
        to.repeat(Value::TRUE, count, state, |to, round, state| {
            let stretch = to.binary(Arithmetic::Add, first, round);
            self.turns(to, stretch, turns, false, state);
        });
    }

    /// Does so many `turns` from the start of `stretch`.
    fn turns(
        &self,
        to: &mut Function,
        stretch: Value,
        turns: Value,
        is_near_edge: bool,
        state: &mut [Value],
    ) {
        to.repeat(Value::TRUE, turns, state, |to, number, state| {
            to.unroll(if is_near_edge { 1 } else { TURNS as usize });
            let (lines, queue) = state.split_at_mut(self.slots.len());
            let front = to.sum(
                Kind::Int,
                &[(self.start, 1), (stretch, TURNS), (number, 1)],
                0,
            );
            let ahead = to.offset(front, PREFETCH as i64);
            // The newest line joins the queue, and the one that is due leaves it.
            let mut due = self.streams.load(to, self.thread, ahead);
            queue[..due.len()].swap_with_slice(&mut due);
            queue.rotate_left(due.len());
            let mut turn = Turn {
                streams: self.streams,
                thread: self.thread,
                cells: self.cells,
                front,
                is_near_edge,
                parity: to.apply(Arithmetic::And, number, 1),
                window: self
                    .slots
                    .iter()
                    .copied()
                    .zip(lines.iter().copied())
                    .collect(),
            };
            turn.run(to, &due);
            for (line, &(lane, age)) in lines.iter_mut().zip(&self.slots) {
                *line = turn.window[&(lane, age - 1)];
            }
            to.barrier();
        });
    }
}
