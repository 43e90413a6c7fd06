//! The buffers that a command uses, and holding them still while it is submitted.

use std::sync::Arc;

use parking_lot::MutexGuard;

use crate::Buffer;
use crate::bank::Allocation;
use crate::buffer::{Root, State};
use crate::driver::Span;

/// One whole buffer, and all that a command asks of it and of its slices.
#[derive(Clone)]
pub(crate) struct Claim {
    pub root: Arc<Root>,
    pub writes: bool,
    /// Whether the command replaces every byte, so that the old ones need not follow it to a new home.
    pub overwrites: bool,
    /// What the address of borrowed host memory must be a multiple of.
    pub alignment: usize,
    /// The kernel parameters that it is bound to.
    pub parameters: Vec<usize>,
}

/// Claims in order of address, so that all threads lock buffers in the same order.
#[derive(Clone, Default)]
pub(crate) struct Claims(Vec<Claim>);

impl Claims {
    /// Claims `buffer`, which must not be empty.
    pub fn add(&mut self, buffer: &Buffer, writes: bool) -> &mut Claim {
        self.add_root(&buffer.root, writes)
    }

    fn add_root(&mut self, root: &Arc<Root>, writes: bool) -> &mut Claim {
        let position = self.find(root).unwrap_or_else(|position| {
            let claim = Claim {
                root: root.clone(),
                writes,
                overwrites: false,
                alignment: 1,
                parameters: Vec::new(),
            };
            self.0.insert(position, claim);
            position
        });
        self.0[position].writes |= writes;
        &mut self.0[position]
    }

    /// Adds what another command claims, apart from its ties to parameters.
    pub fn merge(&mut self, other: &Self) {
        for theirs in &other.0 {
            let ours = self.add_root(&theirs.root, theirs.writes);
            ours.alignment = ours.alignment.max(theirs.alignment);
        }
    }

    fn find(&self, root: &Arc<Root>) -> Result<usize, usize> {
        self.0
            .binary_search_by_key(&Arc::as_ptr(root), |claim| Arc::as_ptr(&claim.root))
    }

    pub fn lock(&self) -> Held<'_> {
        let states = self.0.iter().map(|claim| claim.root.state.lock()).collect();
        Held {
            claims: self,
            states,
        }
    }
}

/// Claimed buffers, which no other thread can move or use meanwhile.
pub(crate) struct Held<'a> {
    claims: &'a Claims,
    states: Vec<MutexGuard<'a, State>>,
}

impl Held<'_> {
    pub fn iter(&self) -> impl Iterator<Item = (&Claim, &State)> {
        self.claims
            .0
            .iter()
            .zip(self.states.iter().map(|state| &**state))
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (&Claim, &mut State)> {
        self.claims
            .0
            .iter()
            .zip(self.states.iter_mut().map(|state| &mut **state))
    }

    /// The memory of a claimed buffer that has been placed.
    pub fn allocation(&self, buffer: &Buffer) -> &Allocation {
        let position = self
            .claims
            .find(&buffer.root)
            .expect("a command claims all its buffers");
        self.states[position]
            .allocation()
            .expect("buffers are placed before they are used")
    }

    pub fn span(&self, buffer: &Buffer) -> Span<'_> {
        Span {
            memory: &*self.allocation(buffer).memory,
            offset: buffer.offset,
            length: buffer.len(),
        }
    }
}
