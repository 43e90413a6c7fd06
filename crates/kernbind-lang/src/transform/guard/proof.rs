//! Which accesses need no guard, and what the others are held to.

use super::Guard;
use crate::analysis::{Interval, Object};
use crate::ir::{Address, Id, Op, Space, Touch, Type};
use crate::kernel::Kind;

impl Guard<'_> {
    /// The index and the length, if `part` is a subscript of an array or a vector.
    pub(super) fn subscript(&self, part: Id) -> Option<(Id, usize)> {
        let (Op::Index, &[whole, index]) = self.program.parts(part) else {
            return None;
        };
        match self.program[whole].ty {
            Type::Array(_, length) | Type::Number(_, length) => Some((index, length)),
            _ => None,
        }
    }

    pub(super) fn is_proved_index(&self, index: Id, length: usize) -> bool {
        let inside = Interval::new(0, length as i128 - 1);
        self.ranges.is_unreachable(index)
            || self
                .ranges
                .number(index)
                .is_some_and(|index| index.range.is_within(inside))
    }

    pub(super) fn is_proved(&self, touch: &Touch) -> bool {
        let Address::Pointer { node, bytes, .. } = touch.reach else {
            return true;
        };
        let objects = self.objects(touch);
        let fits = |address: Interval| {
            objects.iter().all(|&object| {
                address.is_within(Interval::new(0, self.least_bytes(object) - bytes as i128))
            })
        };
        let is_whole =
            objects.len() == self.pointers.objects(touch.reach).len() && !objects.is_empty();
        self.ranges.is_unreachable(node) || is_whole && self.ranges.address(node).is_some_and(fits)
    }

    /// The objects that `touch` may be in.
    pub(super) fn objects(&self, touch: &Touch) -> Vec<Object> {
        let Address::Pointer { pointer, .. } = touch.reach else {
            return Vec::new();
        };
        let space = self.program[pointer]
            .ty
            .pointee()
            .and_then(|pointee| pointee.space);
        let suits = |object: &Object| {
            let own = match *object {
                Object::Binding(binding) if self.bindings[binding].constant => Space::Constant,
                Object::Binding(_) | Object::Offsets(_) => Space::Global,
                Object::Variable(variable) => {
                    self.program[variable].ty.space.unwrap_or(Space::Private)
                }
                Object::Text(_) => Space::Constant,
            };
            Some(own) == space
                && !(touch.writes
                    && (own == Space::Constant || matches!(object, Object::Offsets(_))))
        };
        self.pointers
            .targets(pointer)
            .into_iter()
            .filter(suits)
            .collect()
    }

    /// The size of `object`. It may be longer unless it is fixed.
    pub(super) fn least_bytes(&self, object: Object) -> i128 {
        let bytes = match object {
            Object::Binding(binding) if self.bindings[binding].kind == Kind::Ramp => {
                self.facts.shapes[binding].tuple_size
                    * self.bindings[binding].value_type.scalar.size()
            }
            Object::Binding(binding) | Object::Offsets(binding)
                if self.facts.shapes[binding].varies =>
            {
                0
            }
            Object::Binding(binding) => self.facts.shapes[binding].bytes,
            Object::Offsets(binding) if self.facts.shapes[binding].is_bound => {
                4 * (self.facts.shapes[binding].len + 1)
            }
            Object::Offsets(_) => 0,
            Object::Variable(variable) => self.program.size_of(&self.program[variable].ty.ty),
            Object::Text(text) => self.program.size_of(&self.program[text].ty),
        };
        bytes as i128
    }

    pub(super) fn is_fixed(&self, object: Object) -> bool {
        match object {
            Object::Binding(binding) if self.bindings[binding].kind == Kind::Ramp => false,
            Object::Binding(binding) | Object::Offsets(binding) => {
                !self.facts.shapes[binding].varies
            }
            Object::Variable(_) | Object::Text(_) => true,
        }
    }
}
