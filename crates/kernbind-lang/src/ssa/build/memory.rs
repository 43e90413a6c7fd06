//! Loads and stores.

use crate::analysis::Interval;
use crate::ssa::{Arithmetic, Function, Kind, Memory, Op, Origin, Value};

/// All that a number in `memory` can be.
pub(super) fn range(memory: Memory) -> Interval {
    match memory.scalar.size() < 4 && !memory.scalar.is_float() {
        true => Interval::of_type(memory.scalar),
        false => Kind::of(memory.scalar).range(),
    }
}

impl Function {
    /// The kind of an index into `memory`. One that is in range is known by its low half, if that leaves room for an offset.
    pub fn index_kind(&self, memory: Memory) -> Kind {
        if self.length(memory) < 1 << 30 {
            Kind::Int
        } else {
            Kind::Long
        }
    }

    /// The index of the number that is `offset` bytes into `memory`.
    pub fn index_at(&mut self, memory: Memory, offset: Value) -> Value {
        let (size, kind) = (memory.scalar.size() as i64, self.index_kind(memory));
        let [whole, rest] = self.affine(offset).split(size);
        let shifted = self.apply(Arithmetic::ShiftRight, offset, size.trailing_zeros());
        let index = match kind == Kind::Int
            && rest.terms.is_empty()
            && self[shifted].op == Op::Binary(Arithmetic::ShiftRight)
        {
            true => self.sum(Kind::Long, &whole.terms, rest.constant.div_euclid(size)),
            false => shifted,
        };
        self.convert(index, kind, false)
    }

    /// Whether `index` is proved to be within `memory`.
    pub fn is_inside(&self, memory: Memory, index: Value) -> bool {
        let count = self.buffers[memory.buffer].count.as_ref();
        count.is_some_and(|count| count.is_clamped)
            || (self[index].range).is_within(Interval::new(0, self.length(memory) - 1))
    }

    fn is_empty(&self, memory: Memory) -> bool {
        self.length(memory) == 0 && self.buffers[memory.buffer].count.is_none()
    }

    pub fn load(&mut self, memory: Memory, index: Value) -> Value {
        let (kind, mut range) = (Kind::of(memory.scalar), range(memory));
        if let Origin::Table(entries) = &self.buffers[memory.buffer].origin {
            let at = self
                .constant(index)
                .and_then(|index| usize::try_from(index).ok());
            if let Some(entry) = at.and_then(|at| entries.get(at)).cloned() {
                return self.add(&entry, &[], kind);
            }
            let integers = entries.iter().filter_map(|entry| match *entry {
                Op::Integer(value) => Some(Interval::of(value.into())),
                _ => None,
            });
            range = integers.reduce(Interval::hull).unwrap_or(range);
        }
        match self.is_empty(memory) {
            true => self.zero(kind),
            false => self.node(Op::Load(memory), &[index], kind, range),
        }
    }

    pub fn read(&mut self, memory: Memory, index: Value) -> Value {
        match self.is_empty(memory) {
            true => self.zero(Kind::of(memory.scalar)),
            false => self.add(&Op::Read(memory), &[index], Kind::of(memory.scalar)),
        }
    }

    /// What `value` would be once it was stored in `memory` and read again, unless that holds halves.
    pub fn as_stored(&mut self, memory: Memory, value: Value) -> Value {
        self.wrapped(value, memory.scalar)
    }

    pub fn store(&mut self, predicate: Value, memory: Memory, index: Value, value: Value) {
        self.add(&Op::Store(memory), &[predicate, index, value], Kind::Truth);
    }

    pub fn barrier(&mut self) {
        self.add(&Op::Barrier, &[], Kind::Truth);
    }
}
