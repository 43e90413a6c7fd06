//! A tile's results. A work-item has a run of elements, so they are transposed in local memory before they are stored.

use std::collections::BTreeMap;

use super::tiles::Shape;
use super::window::strides;
use crate::ssa::{Arithmetic, Function, Kind, Memory, Op, Scope, Value};

/// A work-item's numbers, by their buffer and their place in its block.
pub(super) type Results = BTreeMap<(usize, usize), Value>;

/// The stores that fill an element of a buffer, in the order of its numbers.
pub(super) struct Output<'a> {
    element: &'a Function,
    pub memory: Memory,
    pub stores: Vec<Value>,
}

impl<'a> Output<'a> {
    /// The buffers of which `element` stores all of its own numbers, and nothing else.
    pub fn all(element: &'a Function) -> Vec<Self> {
        let mut by_buffer = BTreeMap::<usize, Self>::new();
        for store in element.live().nodes() {
            if let Op::Store(memory) = element[store].op {
                let output = by_buffer.entry(memory.buffer).or_insert(Self {
                    element,
                    memory,
                    stores: Vec::new(),
                });
                output.stores.push(store);
            }
        }
        let index = |store: Value| element.affine(element[store].operands[1]);
        let whole = |mut output: Self| {
            output.stores.sort_by_key(|&store| index(store).constant);
            let first = index(output.stores[0]);
            let is_next = |(&store, number): (&Value, i64)| {
                matches!(element.parts(store), (&Op::Store(memory), [Value::TRUE, ..]) if memory == output.memory)
                    && element[store].scope == Scope::ROOT
                    && (index(store).terms, index(store).constant)
                        == (first.terms.clone(), first.constant + number)
            };
            let suits = strides(element, &first)?[0] == output.stores.len() as i64
                && Kind::of(output.memory.scalar).bits() == 32
                && output.stores.iter().zip(0..).all(is_next);
            suits.then_some(output)
        };
        by_buffer.into_values().filter_map(whole).collect()
    }

    /// Stores the `results` of each `thread` of a tile, by way of the local `cells`, so that neighbours store neighbours.
    pub fn store(
        &self,
        to: &mut Function,
        Shape { block, threads }: Shape,
        cells: Memory,
        thread: [Value; 2],
        results: &Results,
        [x, y, z]: [Value; 3],
    ) {
        let cells = Memory {
            scalar: Kind::of(self.memory.scalar).scalar(),
            ..cells
        };
        let length = self.stores.len() * block[0];
        let (pitch, numbers) = (
            length * threads[0],
            (0..length * block[1]).map(|own| [own % length, own / length]),
        );
        let first_row = to.apply(Arithmetic::Multiply, thread[1], block[1]);
        to.barrier();
        for [number, row] in numbers.clone() {
            let terms = [(thread[0], length as i64), (first_row, pitch as i64)];
            let index = to.sum(Kind::Int, &terms, (row * pitch + number) as i64);
            to.store(
                Value::TRUE,
                cells,
                index,
                results[&(self.memory.buffer, row * length + number)],
            );
        }
        to.barrier();
        for [number, row] in numbers {
            let column = to.offset(thread[0], (number * threads[0]) as i64);
            let row = to.offset(first_row, row as i64);
            let index = to.sum(Kind::Int, &[(column, 1), (row, pitch as i64)], 0);
            let (value, y) = (to.read(cells, index), to.binary(Arithmetic::Add, y, row));
            let start = to.import(
                self.element,
                self.element[self.stores[0]].operands[1],
                [x, y, z],
            );
            let index = to.sum(to[start].kind, &[(start, 1), (column, 1)], 0);
            to.store(Value::TRUE, self.memory, index, value);
        }
    }
}
