//! Joins launches that follow one another over the same elements, so that memory is crossed once.

use std::collections::HashSet;

use kernbind_lang::{Placement, Residence, Slot, Stage, Storage, Write};

use super::planner::Planner;
use super::{Argument, BufferId, LaunchPlan, Operation};

/// Beyond this many, the joined kernel gains little and may run out of registers.
const MOST_STAGES: usize = 8;

/// What a launch was generated from.
#[derive(Clone)]
pub(crate) struct Origin {
    pub block: usize,
    pub placement: Placement,
    /// The buffers that are needed after it, if it ends a step.
    pub needed_after: Option<HashSet<BufferId>>,
}

/// What one launch does with one buffer.
struct Touch {
    buffer: BufferId,
    writes: bool,
    /// Whether it overwrites every element without reading it.
    replaces: bool,
    /// How the data lies, if the launch touches only each work-item's own element.
    elementwise: Option<Storage>,
}

fn buffer_of(argument: &Argument) -> Option<BufferId> {
    match *argument {
        Argument::Read(buffer) | Argument::Write(buffer) => Some(buffer),
        _ => None,
    }
}

/// The launches among `operations`.
fn launches(operations: &[Operation]) -> impl Iterator<Item = &LaunchPlan> + Clone {
    operations.iter().filter_map(|operation| match operation {
        Operation::Launch(launch) => Some(launch),
        _ => None,
    })
}

impl Planner<'_> {
    /// Notes what is still needed after the step that was just planned, if a launch is its last act.
    pub(super) fn note_needed_buffers(&mut self) {
        let mut needed: HashSet<BufferId> = self
            .live()
            .flat_map(|datum| self.data[datum].buffers.clone())
            .collect();
        needed.extend(
            self.data
                .iter()
                .filter_map(|datum| datum.home.as_ref())
                .flat_map(|(_, home)| home),
        );
        if let [.., Operation::Launch(launch), Operation::Advance(_)] =
            &mut self.plan.operations[..]
        {
            launch.origin.needed_after = Some(needed);
        }
    }

    /// `operations`, with a shortcut for each run of launches that can be joined.
    pub(super) fn fuse(&mut self, operations: Vec<Operation>) -> Vec<Operation> {
        let (mut done, mut run) = (Vec::new(), Vec::new());
        for operation in operations {
            let goes_on = match &operation {
                Operation::Launch(launch) => self.can_join(&run, launch),
                Operation::Advance(_) => true,
                _ => false,
            };
            if !goes_on {
                done.extend(self.join(std::mem::take(&mut run)));
            }
            match operation {
                Operation::Launch(_) | Operation::Advance(_) => run.push(operation),
                Operation::Repeat { count, body } => done.push(Operation::Repeat {
                    count,
                    body: self.fuse(body),
                }),
                _ => done.push(operation),
            }
        }
        done.extend(self.join(run));
        done
    }

    fn touches(&self, launch: &LaunchPlan) -> Vec<Touch> {
        let (
            program,
            Origin {
                block, placement, ..
            },
        ) = (&self.plan.programs[launch.program], &launch.origin);
        let touch = |(slot, argument): (&Slot, &Argument)| {
            let (Slot::Read { binding, .. } | Slot::Write { binding, .. }) = *slot else {
                return None;
            };
            let (place, writes) = (
                placement.places[binding].as_ref()?,
                matches!(slot, Slot::Write { .. }),
            );
            let storage = if writes {
                place.written_storage()
            } else {
                place.storage
            };
            let is_elementwise = storage.buffers().len() == 1
                && launch.kernel.is_elementwise(*block, placement, binding);
            let replaces = writes && matches!(place.write, Write::Fresh(_));
            // A launch that reads neighbours still writes its second buffer one element at a time.
            let elementwise =
                (is_elementwise || (replaces && storage.buffers().len() == 1)).then_some(storage);
            Some(Touch {
                buffer: buffer_of(argument)?,
                writes,
                replaces,
                elementwise,
            })
        };
        program
            .code
            .slots
            .iter()
            .zip(&launch.arguments)
            .filter_map(touch)
            .collect()
    }

    /// Whether doing `next` for each element right after `run` is the same as doing it after all of `run`.
    fn can_join(&self, run: &[Operation], next: &LaunchPlan) -> bool {
        let all = || launches(run).chain([next]);
        let size = next.origin.placement.domain.size();
        let fits = |launch: &LaunchPlan| {
            launch.origin.placement.domain.size() == size
                && launch
                    .kernel
                    .can_fuse(launch.origin.block, &launch.origin.placement)
        };
        let has_counted = |argument: &Argument| {
            run.iter().any(|operation| matches!((operation, argument), (Operation::Advance(a), Argument::Iteration(b)) if a == b))
        };
        if all().count() > MOST_STAGES || !all().all(fits) || next.arguments.iter().any(has_counted)
        {
            return false;
        }
        let touches: Vec<Touch> = all().flat_map(|launch| self.touches(launch)).collect();
        let agrees = |write: &Touch, other: &Touch| {
            other.buffer != write.buffer
                || (write.elementwise.is_some() && other.elementwise == write.elementwise)
        };
        touches
            .iter()
            .filter(|touch| touch.writes)
            .all(|write| touches.iter().all(|other| agrees(write, other)))
    }

    fn join(&mut self, run: Vec<Operation>) -> Vec<Operation> {
        let parts: Vec<&LaunchPlan> = launches(&run).collect();
        let [_, .., last] = parts[..] else {
            return run;
        };
        let touches: Vec<Touch> = parts
            .iter()
            .flat_map(|launch| self.touches(launch))
            .collect();
        let only_passes = |buffer: BufferId| {
            let first = touches.iter().find(|touch| touch.buffer == buffer);
            first.is_some_and(|touch| touch.replaces)
                && last
                    .origin
                    .needed_after
                    .as_ref()
                    .is_some_and(|needed| !needed.contains(&buffer))
        };
        let stages: Vec<Stage> = parts
            .iter()
            .map(|launch| self.stage(launch, only_passes))
            .collect();
        let Some(fused) = kernbind_lang::fuse(&stages) else {
            return run;
        };
        let label = parts
            .iter()
            .map(|launch| launch.label.as_str())
            .collect::<Vec<_>>()
            .join(" + ");
        let launch = LaunchPlan {
            arguments: fused
                .arguments
                .iter()
                .map(|&(stage, index)| parts[stage].arguments[index].clone())
                .collect(),
            range: fused.code.geometry.range.clone(),
            program: self.add_program(&label, &last.kernel, fused.code),
            ..last.variant(label)
        };
        let advances = run.iter().filter_map(|operation| match *operation {
            Operation::Advance(counter) => Some(Operation::Advance(counter)),
            _ => None,
        });
        vec![Operation::Shortcut {
            launch,
            then: advances.collect(),
            otherwise: run,
        }]
    }

    fn stage<'a>(
        &self,
        launch: &'a LaunchPlan,
        only_passes: impl Fn(BufferId) -> bool,
    ) -> Stage<'a> {
        let mut placement = launch.origin.placement.clone();
        for (slot, argument) in self.plan.programs[launch.program]
            .code
            .slots
            .iter()
            .zip(&launch.arguments)
        {
            let (Slot::Read { binding, .. } | Slot::Write { binding, .. }) = *slot else {
                continue;
            };
            let identity = placement.places[binding]
                .as_ref()
                .map(|place| place.identity)
                .filter(|_| buffer_of(argument).is_some_and(&only_passes));
            for place in placement
                .places
                .iter_mut()
                .flatten()
                .filter(|place| Some(place.identity) == identity)
            {
                let storage = match (&mut place.write, slot) {
                    (Write::Fresh(written), Slot::Write { .. }) => written,
                    _ => &mut place.storage,
                };
                *storage = storage.residing(Residence::Private);
            }
        }
        Stage {
            kernel: &launch.kernel,
            block: launch.origin.block,
            placement,
            buffers: launch.arguments.iter().map(buffer_of).collect(),
        }
    }
}
