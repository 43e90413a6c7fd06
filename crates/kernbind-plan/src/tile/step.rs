//! An operation as tiles see it: what it touches, and how far from its own element.

use std::collections::BTreeSet;
use std::rc::Rc;

use kernbind_lang::Line;

use crate::graph::BufferId;
use crate::{Operation, Task};

/// An operation, as far as tiles depend on it.
#[derive(Clone)]
pub(super) enum Step {
    Leaf(Rc<Footprint>),
    Repeat(u32, Vec<Step>),
}

#[derive(Clone, Default)]
pub(super) struct Footprint {
    /// None, if it only hands a result to an output.
    pub operation: Option<Operation<Task>>,
    /// The number of that delivery.
    pub delivery: Option<usize>,
    /// The cells that it covers, unless it is done whole.
    pub size: Option<[usize; 3]>,
    pub touches: Vec<Touch>,
    /// How far from its own cell it writes.
    pub scatter: [usize; 3],
    /// Whether it goes around the ends of each axis, and the bindings with which the kernel itself does.
    pub is_cyclic: [bool; 3],
    pub folded: Vec<usize>,
    /// Whether doing a cell twice would show.
    pub is_core_only: bool,
    /// What keeps each axis from being cut, with its line.
    pub obstacles: [Option<Rc<str>>; 3],
    /// The same for what keeps it whole, or makes it hold all of some large data.
    pub burden: Option<Rc<str>>,
    /// The sizes of its data that does not line up with it.
    pub other_sizes: Vec<[usize; 3]>,
    /// Whether it needs a second buffer for what it writes.
    pub has_spare: bool,
    /// Whether it is bound to the first device.
    pub is_tied: bool,
    pub seconds: f64,
    pub effort: f64,
}

#[derive(Clone, Copy)]
pub(super) struct Touch {
    pub buffer: BufferId,
    pub role: Role,
    pub reads: bool,
    pub writes: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    /// It lines up with the work, and is read within this radius.
    Own([usize; 3]),
    /// It is read along these lines.
    Mapped([Line; 3]),
    Whole,
}

impl Role {
    /// That of a buffer that has both, if one can.
    pub fn and(self, other: Self) -> Option<Self> {
        match (self, other) {
            (Self::Own(one), Self::Own(other)) => {
                Some(Self::Own([0, 1, 2].map(|axis| one[axis].max(other[axis]))))
            }
            (Self::Own(_), _) | (_, Self::Own(_)) => None,
            (Self::Mapped(one), Self::Mapped(other)) => Some(Self::Mapped([0, 1, 2].map(|axis| {
                let (one, other) = (one[axis], other[axis]);
                let is_near = one.slope == other.slope && one.edge == other.edge;
                Line {
                    low: one.low.min(other.low),
                    high: if is_near {
                        one.high.max(other.high)
                    } else {
                        f64::INFINITY
                    },
                    ..one
                }
            }))),
            _ => Some(Self::Whole),
        }
    }
}

impl Step {
    /// Its operations in order, each once.
    pub fn leaves(&self) -> Vec<&Footprint> {
        match self {
            Self::Leaf(leaf) => vec![leaf],
            Self::Repeat(_, body) => body.iter().flat_map(Self::leaves).collect(),
        }
    }

    /// Whether it is or holds the end of a loop.
    pub fn may_stop(&self) -> bool {
        self.leaves()
            .iter()
            .any(|leaf| matches!(leaf.operation, Some(Operation::Break(..))))
    }

    pub fn size(&self) -> Option<[usize; 3]> {
        self.leaves().iter().find_map(|leaf| leaf.size)
    }

    fn total(&self, measure: fn(&Footprint) -> f64) -> f64 {
        match self {
            Self::Leaf(leaf) => measure(leaf),
            Self::Repeat(count, body) => {
                f64::from(*count) * body.iter().map(|step| step.total(measure)).sum::<f64>()
            }
        }
    }

    pub fn seconds(&self) -> f64 {
        self.total(|leaf| leaf.seconds)
    }

    pub fn effort(&self) -> f64 {
        self.total(|leaf| leaf.effort)
    }

    pub fn touches(&self) -> impl Iterator<Item = Touch> {
        self.leaves()
            .into_iter()
            .flat_map(|leaf| leaf.touches.iter().copied())
    }

    /// Turns `live`, the buffers that are needed after it, into those that are needed before.
    pub fn trace(&self, live: &mut BTreeSet<BufferId>) {
        match self {
            Self::Leaf(leaf) if let Some(Operation::Swap(first, second)) = leaf.operation => {
                let were_live = [(live.remove(&first), second), (live.remove(&second), first)];
                live.extend(
                    were_live
                        .into_iter()
                        .filter_map(|(was, id)| was.then_some(id)),
                );
            }
            Self::Leaf(leaf) => {
                live.retain(|&id| {
                    !leaf
                        .touches
                        .iter()
                        .any(|own| own.buffer == id && own.writes)
                });
                live.extend(
                    leaf.touches
                        .iter()
                        .filter(|own| own.reads)
                        .map(|own| own.buffer),
                );
            }
            Self::Repeat(0, _) => {}
            Self::Repeat(_, body) => {
                let mut before = Self::live_after_a_round(body, live);
                if !self.may_stop() {
                    body.iter().rev().for_each(|step| step.trace(&mut before));
                }
                *live = before;
            }
        }
    }

    /// What is needed after a round of `body`, by the next round or as `after` the last.
    pub fn live_after_a_round(body: &[Self], after: &BTreeSet<BufferId>) -> BTreeSet<BufferId> {
        let mut live = after.clone();
        loop {
            let mut before = live.clone();
            body.iter().rev().for_each(|step| step.trace(&mut before));
            if before.is_subset(&live) {
                return live;
            }
            live.extend(before);
        }
    }
}

/// The footprint of an operation that is not cut.
pub(super) fn whole(mut touches: Vec<Touch>) -> Footprint {
    touches.iter_mut().for_each(|own| own.role = Role::Whole);
    Footprint {
        touches,
        ..Footprint::default()
    }
}
