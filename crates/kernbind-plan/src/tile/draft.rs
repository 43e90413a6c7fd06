//! A sweep while operations are added to it, and the halo that they need together.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use kernbind_lang::Line;

use super::step::{Footprint, Role, Step};
use crate::Operation;
use crate::graph::BufferId;

#[derive(Clone, Default)]
pub(super) struct Draft {
    pub steps: Vec<Step>,
    /// The cells that it covers, unless it is done whole.
    pub size: Option<[usize; 3]>,
    pub roles: BTreeMap<BufferId, Role>,
    pub written: BTreeSet<BufferId>,
    /// For each buffer of a tile, how far in from the tile's edge its cells may be wrong by now.
    margins: BTreeMap<BufferId, [usize; 3]>,
    pub halo: [usize; 3],
    pub is_cyclic: [bool; 3],
    pub obstacles: [Option<Rc<str>>; 3],
    /// Whether a launch has left the halo out, so that nothing more can use it.
    pub is_sealed: bool,
}

impl Draft {
    /// One of `step` alone, if that can be one.
    pub fn of(step: &Step) -> Option<Self> {
        Self::default().with(step)
    }

    /// This with `step` too, if each tile can go on to that at once.
    pub fn with(&self, step: &Step) -> Option<Self> {
        let mut draft = self.clone();
        draft.add(step).then_some(draft)
    }

    /// The same in place. After a failure it is of no use.
    pub fn add(&mut self, step: &Step) -> bool {
        if self.roles.is_empty() && self.size.is_none() {
            self.size = step.size();
        }
        self.steps.push(step.clone());
        self.follow(step, false)
    }

    pub fn leaves(&self) -> impl Iterator<Item = &Footprint> {
        self.steps.iter().flat_map(Step::leaves)
    }

    /// The buffers of which each tile has a window of another size, and where those are read.
    pub fn windows(&self) -> impl Iterator<Item = (BufferId, [Line; 3])> {
        self.roles.iter().filter_map(|(&buffer, role)| match *role {
            Role::Mapped(lines) => Some((buffer, lines)),
            _ => None,
        })
    }

    fn follow(&mut self, step: &Step, is_in_loop: bool) -> bool {
        let (count, body) = match step {
            Step::Leaf(_) if step.may_stop() && !is_in_loop => {
                return false;
            }
            Step::Leaf(leaf) => return self.admit(leaf),
            Step::Repeat(count, body) => (*count, body),
        };
        // Margins grow until they cover the whole, if at all.
        for round in 0..count {
            let before = self.margins.clone();
            if !body.iter().all(|step| self.follow(step, true)) {
                return false;
            } else if round > 0 && self.margins == before {
                break;
            }
        }
        true
    }

    fn admit(&mut self, leaf: &Footprint) -> bool {
        if leaf.size != self.size {
            return leaf.touches.is_empty() && leaf.size.is_none();
        }
        let mut reached = [0; 3];
        for touch in &leaf.touches {
            let known = self.roles.get(&touch.buffer).copied();
            let Some(role) = known.map_or(Some(touch.role), |known| known.and(touch.role)) else {
                return false;
            };
            let is_shared = self.size.is_some() && !matches!(role, Role::Own(_));
            if is_shared
                && known.is_some()
                && (touch.writes || self.written.contains(&touch.buffer))
            {
                return false;
            } else if let (Role::Own(radius), true) = (touch.role, touch.reads) {
                let margin = self.margins.get(&touch.buffer).copied().unwrap_or_default();
                reached = [0, 1, 2].map(|axis| reached[axis].max(margin[axis] + radius[axis]));
                if self.is_sealed && (radius != [0; 3] || leaf.scatter != [0; 3]) {
                    return false;
                }
            }
        }
        for touch in &leaf.touches {
            let role = self.roles.entry(touch.buffer).or_insert(touch.role);
            *role = role.and(touch.role).unwrap_or(touch.role);
            self.written.extend(touch.writes.then_some(touch.buffer));
        }
        let Some(size) = self.size else {
            return true;
        };
        match leaf.operation {
            // What is wrong in a halo must not be taken for the data.
            Some(Operation::CheckRange(_)) => return reached == [0; 3] && !self.is_sealed,
            Some(Operation::Swap(first, second)) => {
                let margins =
                    [second, first].map(|id| self.margins.get(&id).copied().unwrap_or_default());
                self.margins
                    .extend([first, second].into_iter().zip(margins));
                return true;
            }
            _ => {}
        }
        let reached = [0, 1, 2].map(|axis| size[axis].min(reached[axis] + leaf.scatter[axis]));
        let written = leaf.touches.iter().filter(|touch| touch.writes);
        self.margins
            .extend(written.map(|touch| (touch.buffer, reached)));
        for (axis, reached) in reached.into_iter().enumerate() {
            self.halo[axis] = self.halo[axis].max(reached);
            self.is_cyclic[axis] |= leaf.is_cyclic[axis];
            self.obstacles[axis] = self.obstacles[axis].take().or(leaf.obstacles[axis].clone());
        }
        self.is_sealed |= leaf.is_core_only;
        true
    }

    /// The buffers that it must be given, and those that it must give back, if those in `live` are needed after it.
    pub fn ports(&self, live: &BTreeSet<BufferId>) -> [BTreeSet<BufferId>; 2] {
        let mut saves = BTreeSet::from_iter(self.written.intersection(live).copied());
        let mut loads = saves.clone();
        self.steps
            .iter()
            .rev()
            .for_each(|step| step.trace(&mut loads));
        let delivered = self.leaves().filter(|leaf| leaf.delivery.is_some());
        saves.extend(
            delivered
                .flat_map(|leaf| &leaf.touches)
                .map(|touch| touch.buffer),
        );
        [loads, saves]
    }
}
