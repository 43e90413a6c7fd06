//! Gives each of the elements that a work-item has at once its own copy of the private arrays, interleaved.

use crate::ir::Space;
use crate::ssa::{Arithmetic, Function, Kind, Op, Origin, Site, Value};

pub(super) struct PrivateArrays {
    /// The length of each buffer that is one, for a single element.
    lengths: Vec<Option<i128>>,
    copies: usize,
}

impl PrivateArrays {
    /// Makes room in `to` for so many `copies` of those of `element`.
    pub fn new(element: &Function, to: &mut Function, copies: usize) -> Self {
        let grow = |buffer: &mut crate::ssa::Buffer| {
            let length = (buffer.bytes / buffer.scalar.size()) as i128;
            let is_array = (buffer.space, &buffer.origin) == (Space::Private, &Origin::Declared);
            buffer.bytes *= if is_array { copies } else { 1 };
            is_array.then_some(length)
        };
        let lengths = to.buffers[..element.buffers.len()]
            .iter_mut()
            .map(grow)
            .collect();
        Self { lengths, copies }
    }

    /// Leads an access of `op` to the copy number `own`.
    pub fn rewrite(&self, to: &mut Function, op: &Op, site: &Site, own: Value) -> Option<Value> {
        let (memory, index) = op.access().filter(|_| self.copies > 1)?;
        let length = (*self.lengths.get(memory.buffer)?)?;
        let (zero, index) = (to.int(0), site.operands[index]);
        let index = to.max(index, zero);
        let index = to.apply(Arithmetic::Min, index, length - 1);
        let index = to.sum(Kind::Int, &[(index, self.copies as i64), (own, 1)], 0);
        let old = to.read(memory, index);
        if let &[predicate, _, value] = site.operands {
            let value = to.select(predicate, value, old);
            to.store(Value::TRUE, memory, index, value);
        }
        Some(old)
    }
}
