//! What it takes to run a frame again, by this plan or by another: its inputs, and the state before it.

use kernbind_plan::{Argument, Operation};
use kernbind_runtime::Buffer;

use super::Executor;
use crate::error::Result;

impl Executor {
    /// What input number `input` was last supplied.
    pub fn supplied(&self, input: usize) -> Vec<Buffer> {
        let ids = self.plan.interface.inputs[input].iter();
        ids.filter_map(|&id| self.state.buffers[id].clone())
            .collect()
    }

    /// Supplies `buffers` so that they stay as they are: as copies, if the plan works in them.
    pub fn supply_intact(&mut self, input: usize, buffers: &[Buffer]) -> Result<()> {
        let (ids, mut is_written) = (self.plan.interface.inputs[input].clone(), false);
        Operation::walk(&mut self.plan.operations, &mut |operation| {
            is_written |= match operation {
                Operation::Work(launch) => launch
                    .arguments
                    .iter()
                    .any(|own| matches!(own, Argument::Write(id) if ids.contains(id))),
                Operation::Copy { to, .. } | Operation::Fill { buffer: to, .. } => ids.contains(to),
                _ => false,
            }
        });
        let own = |buffer: &Buffer| {
            if is_written {
                self.copy_of(buffer)
            } else {
                Ok(buffer.clone())
            }
        };
        self.supply(input, buffers.iter().map(own).collect::<Result<Vec<_>>>()?);
        Ok(())
    }

    /// A copy of each of the plan's states.
    pub fn save(&mut self) -> Result<Vec<(String, Buffer)>> {
        let mut saved = Vec::new();
        for (form, id) in &self.plan.interface.states {
            let buffer = self.state.buffer(&self.plan, *id)?;
            saved.push((form.clone(), self.copy_of(&buffer)?));
        }
        Ok(saved)
    }

    /// Gives each state what was `saved` for it, if all have something. Says whether they had.
    pub fn restore(&mut self, saved: &[(String, Buffer)]) -> Result<bool> {
        let states = &self.plan.interface.states;
        if !states
            .iter()
            .map(|own| &own.0)
            .eq(saved.iter().map(|own| &own.0))
        {
            return Ok(false);
        }
        for ((_, id), (_, buffer)) in states.iter().zip(saved) {
            self.state.buffers[*id] = Some(self.copy_of(buffer)?);
        }
        Ok(true)
    }

    fn copy_of(&self, buffer: &Buffer) -> Result<Buffer> {
        let copy = self.queue().device().allocate(buffer.len())?;
        self.queue().copy(buffer, &copy)?;
        Ok(copy)
    }
}
