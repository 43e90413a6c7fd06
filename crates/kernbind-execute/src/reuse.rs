//! Readies an executor for another run that has nothing to do with the last.

use kernbind_plan::shading::Shading;
use kernbind_plan::{Argument, Operation, Parm};
use kernbind_runtime::{Counters, Queue};

use super::Executor;
use crate::Seconds;

impl Executor {
    /// Starts afresh on `queue`: the counts begin at 0, and `persist` data is made anew.
    pub fn restart(&mut self, queue: &Queue) {
        self.state.counted_elsewhere = match self.state.frames {
            // What was uploaded for the plan counts towards its first run.
            0 => self.state.queue.counters(),
            _ => {
                self.seconds = Seconds::default();
                Counters::default()
            }
        };
        self.state.counted_before = queue.counters();
        if let Some(shaders) = &mut self.state.shaders {
            shaders.counted_before = shaders.queue.counters();
        }
        self.state.queue = queue.clone();
        self.state.frames = 0;
    }

    /// Lets go of the supplied and the working buffers, so that whoever took an output has it alone.
    /// Returns the size of the working ones.
    pub fn release(&mut self) -> usize {
        let mut bytes = 0;
        for (planned, buffer) in self.plan.buffers.iter().zip(&mut self.state.buffers) {
            if planned.owned {
                bytes += buffer.take().map_or(0, |buffer| buffer.len());
            }
        }
        for &id in self.plan.interface.inputs.iter().flatten() {
            self.state.buffers[id] = None;
        }
        bytes
    }

    /// Calls `visitor` on each parm that a launch takes as an argument.
    pub fn visit_parms(&mut self, mut visitor: impl FnMut(&mut Parm)) {
        Operation::walk(&mut self.plan.operations, &mut |operation| {
            if let Operation::Work(launch) = operation {
                for argument in &mut launch.arguments {
                    if let Argument::Parm(parm) = argument {
                        visitor(parm);
                    }
                }
            } else if let Operation::Shade(Shading::Dispatch(dispatch)) = operation {
                dispatch.parms_mut().for_each(&mut visitor);
            }
        });
    }
}
