//! Values that last from frame to frame.

use kernbind_lang::Storage;
use kernbind_plan::Operation;

use super::Binder;
use super::layout::Member;
use super::matching::Matched;
use super::value::ValueId;
use crate::error::Result;

impl Binder<'_> {
    /// Checks the numbers that the step will see. A value that is to last gets its home first, for the first frame only.
    pub(super) fn check_or_persist(
        &mut self,
        step: &Matched,
        member: &Member,
        storage: Storage,
    ) -> Result<()> {
        let (id, names) = (member.value, &member.bindings);
        let scalar = step.kernel.bindings[member.lead].value_type.scalar;
        let pointee = member.usage.raw.map(|_| scalar);
        if !self.starts_to_persist(step, id) {
            return self.check_narrowing(step, names, id, pointee);
        }
        self.make_home(id, storage, |binder| {
            binder.check_narrowing(step, names, id, pointee)?;
            if pointee.is_none() {
                binder.check_persistent(step, member.lead, id, storage)?;
            }
            Ok(())
        })
    }

    /// Gives value `id` the buffers in which it lasts. In the first frame, it is copied there after `check`.
    pub(super) fn make_home(
        &mut self,
        id: ValueId,
        storage: Storage,
        check: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let start = self.collect(|binder| {
            check(binder)?;
            binder.replace_with_copy(id, storage);
            Ok(())
        })?;
        self.push(Operation::Once(start));
        let home = self.values[id].buffers.clone();
        home.iter()
            .for_each(|&buffer| self.graph.buffers[buffer].persists = true);
        self.values[id].home = Some((storage, home));
        // Those were built from the first frame's points.
        self.values[id].indexes = Default::default();
        Ok(())
    }

    /// Whether `step` is the first to make `id` last.
    pub(super) fn starts_to_persist(&self, step: &Matched, id: ValueId) -> bool {
        let mut names = step.present().filter(|&(_, _, other)| other == id);
        self.values[id].home.is_none() && names.any(|(_, binding, _)| binding.persist)
    }

    /// Leaves what lasts from frame to frame where the next frame will look for it.
    pub(super) fn return_persistent_data(&mut self) {
        for id in Vec::from_iter(self.scope.live()) {
            let Some((storage, home)) = self.values[id].home.clone() else {
                continue;
            };
            self.convert_in_place(id, storage);
            let value = &self.values[id];
            let state = |(plane, &buffer)| {
                (
                    format!("{} {plane} {:?} {storage:?}", value.name, value.size),
                    buffer,
                )
            };
            self.graph
                .interface
                .states
                .extend(home.iter().enumerate().map(state));
            let current = std::mem::replace(&mut self.values[id].buffers, home.clone());
            let moved = current
                .into_iter()
                .zip(home)
                .filter(|(current, home)| current != home);
            self.graph
                .operations
                .extend(moved.map(|(current, home)| Operation::Swap(current, home)));
        }
    }
}
