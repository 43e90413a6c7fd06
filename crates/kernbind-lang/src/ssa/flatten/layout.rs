//! The single numbers that a value is made of.

use super::{Flattener, Result};
use crate::ir::{RecordId, Type, recurse};
use crate::ssa::Value;

/// No value has more numbers.
const MOST_LEAVES: usize = 1 << 14;

/// A number or a pointer within a value.
#[derive(Clone, Debug)]
pub(super) struct Leaf {
    /// In bytes.
    pub offset: usize,
    pub ty: Type,
}

impl Flattener<'_> {
    /// Those of a `ty`, in order. A union has those of its longest member.
    pub(super) fn leaves(&self, ty: &Type) -> Result<Vec<Leaf>> {
        let mut leaves = Vec::new();
        self.add_leaves(ty, 0, &mut leaves)?;
        Ok(leaves)
    }

    fn add_leaves(&self, ty: &Type, offset: usize, leaves: &mut Vec<Leaf>) -> Result<()> {
        match *ty {
            _ if leaves.len() > MOST_LEAVES => return self.obstacle("this variable is too large"),
            Type::Void => {}
            Type::Number(scalar, lanes) => leaves.extend((0..lanes).map(|lane| Leaf {
                offset: offset + lane * scalar.size(),
                ty: Type::Number(scalar, 1),
            })),
            Type::Array(ref element, length) => {
                let size = self.program.size_of(element);
                for index in 0..length.min(MOST_LEAVES + 2) {
                    recurse(|| self.add_leaves(element, offset + index * size, leaves))?;
                }
            }
            Type::Record(record) => {
                for index in self.stored_members(record) {
                    let member = &self.program[record].members[index];
                    recurse(|| self.add_leaves(&member.ty.ty, offset + member.offset, leaves))?;
                }
            }
            _ => leaves.push(Leaf {
                offset,
                ty: ty.clone(),
            }),
        }
        Ok(())
    }

    fn stored_members(&self, record: RecordId) -> Vec<usize> {
        let members = &self.program[record].members;
        let size = |&index: &usize| self.program.size_of(&members[index].ty.ty);
        match self.program[record].is_union {
            true => Vec::from_iter((0..members.len()).max_by_key(size)),
            false => Vec::from_iter(0..members.len()),
        }
    }

    /// The `ty` that is all zeros.
    pub(super) fn zeros(&mut self, ty: &Type) -> Result<Vec<Value>> {
        let mut zeros = Vec::new();
        for leaf in self.leaves(ty)? {
            zeros.push(self.function.zero(self.kind(&leaf.ty)?));
        }
        Ok(zeros)
    }

    /// `value`, which was stored as a `from`, read as a `to`.
    pub(super) fn pun(&mut self, value: Value, from: &Type, to: &Type) -> Result<Value> {
        let is_alike = self.program.size_of(from) == self.program.size_of(to);
        match (from, to) {
            (Type::Pointer(_), Type::Pointer(_)) | (Type::Bool, Type::Bool) => Ok(value),
            (Type::Number(..) | Type::Sampler, Type::Number(..) | Type::Sampler) if is_alike => {
                let value = self.function.reinterpret(value, self.kind(to)?);
                Ok(to
                    .scalar()
                    .map_or(value, |scalar| self.function.wrapped(value, scalar)))
            }
            _ => self.obstacle("this reads a variable as a type of another size"),
        }
    }
}
