//! Infers the address space of a pointer that names none.
//!
//! OpenCL C 1.2 makes it private, but Houdini's kernels hand `global` pointers to such helpers. So it
//! takes the space of whatever it is given, and is private only if it is given nothing else.

use super::Parser;
use crate::ir::{Space, Type};

/// For each inferred space, what it is known to equal.
#[derive(Default)]
pub(super) struct Spaces(Vec<Option<Space>>);

impl Spaces {
    pub fn fresh(&mut self) -> Space {
        self.0.push(None);
        Space::Inferred(self.0.len() - 1)
    }

    /// `ty` with new unknowns, for another use of a typedef or another instance of a function.
    pub fn refreshed(&mut self, ty: &Type) -> Type {
        ty.with_spaces(&mut |space| {
            if matches!(space, Space::Inferred(_)) {
                self.fresh()
            } else {
                space
            }
        })
    }

    pub fn find(&self, mut space: Space) -> Space {
        while let Space::Inferred(number) = space
            && let Some(equal) = self.0[number]
        {
            space = equal;
        }
        space
    }

    pub fn may_be_equal(&self, one: Option<Space>, other: Option<Space>) -> bool {
        match [one, other].map(|space| space.map(|space| self.find(space))) {
            [Some(Space::Inferred(_)), _] | [_, Some(Space::Inferred(_))] => true,
            [one, other] => one == other,
        }
    }

    /// Makes the spaces of two pointer types equal, and says whether they can be.
    pub fn unify(&mut self, one: &Type, other: &Type) -> bool {
        let (Some(one), Some(other)) = (one.pointee(), other.pointee()) else {
            return true;
        };
        if !self.may_be_equal(one.space, other.space) {
            return false;
        }
        // The newer unknown leads to the older, so that chains stay short.
        match [one.space, other.space].map(|space| self.find(space.unwrap_or(Space::Private))) {
            [Space::Inferred(a), Space::Inferred(b)] if a == b => {}
            [Space::Inferred(a), Space::Inferred(b)] => {
                self.0[a.max(b)] = Some(Space::Inferred(a.min(b)))
            }
            [Space::Inferred(number), known] | [known, Space::Inferred(number)] => {
                self.0[number] = Some(known)
            }
            _ => {}
        }
        self.unify(&one.ty, &other.ty)
    }
}

impl Parser<'_> {
    /// Writes what was inferred into every type.
    pub(super) fn settle_spaces(&mut self) {
        let (program, spaces) = (&mut self.program, &self.spaces);
        let mut settle = |space: Space| match spaces.find(space) {
            Space::Inferred(_) => Space::Private,
            known => known,
        };
        let members = program
            .records
            .iter_mut()
            .flat_map(|record| &mut record.members);
        let types = (program.nodes.iter_mut().map(|node| &mut node.ty))
            .chain(
                program
                    .variables
                    .iter_mut()
                    .map(|variable| &mut variable.ty.ty),
            )
            .chain(
                program
                    .functions
                    .iter_mut()
                    .map(|function| &mut function.result),
            )
            .chain(members.map(|member| &mut member.ty.ty));
        for ty in types {
            *ty = ty.with_spaces(&mut settle);
        }
    }
}
