//! Joins launches that follow one another over the same elements, so that memory is crossed once.

use std::collections::HashSet;

use kernbind_lang::{Placement, Remark, Residence, Slot, Span, Stage, Storage, Write};

use super::planner::Planner;
use super::{Argument, BufferId, LaunchPlan, Operation};
use crate::error::Result;

const FUSION: &str = "fusion";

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
    /// Where it touches others.
    beyond: Option<Span>,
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

    /// `operations`, with one launch for each run of launches that can be joined.
    pub(super) fn fuse(&mut self, operations: Vec<Operation>) -> Result<Vec<Operation>> {
        let (mut done, mut run) = (Vec::new(), Vec::new());
        for operation in operations {
            let goes_on = match &operation {
                Operation::Launch(launch) if launches(&run).next().is_some() => {
                    let obstacle = self.obstacle(&run, launch);
                    obstacle
                        .inspect_err(|(culprit, remark)| self.remark(&culprit.kernel, remark))
                        .is_ok()
                }
                Operation::Advance(_) => true,
                _ => false,
            };
            if !goes_on {
                done.extend(self.join(std::mem::take(&mut run))?);
            }
            match operation {
                Operation::Launch(_) | Operation::Advance(_) => run.push(operation),
                Operation::Repeat { count, body } => done.push(Operation::Repeat {
                    count,
                    body: self.fuse(body)?,
                }),
                _ => done.push(operation),
            }
        }
        done.extend(self.join(run)?);
        Ok(done)
    }

    fn touches(&self, launch: &LaunchPlan) -> Vec<Touch> {
        let (
            program,
            Origin {
                block, placement, ..
            },
        ) = (&self.plan.programs[launch.program], &*launch.origin);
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
            let beyond = launch.kernel.beyond_own_element(*block, placement, binding);
            let replaces = writes && matches!(place.write, Write::Fresh(_));
            // A launch that reads neighbours still writes its second buffer one element at a time.
            let elementwise =
                ((beyond.is_none() || replaces) && storage.buffers().len() == 1).then_some(storage);
            Some(Touch {
                buffer: buffer_of(argument)?,
                writes,
                replaces,
                elementwise,
                beyond,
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

    /// Fails unless doing `next` for each element right after `run` is the same as doing it after all of `run`.
    fn obstacle<'a>(
        &self,
        run: &'a [Operation],
        next: &'a LaunchPlan,
    ) -> Result<(), (&'a LaunchPlan, Remark)> {
        let all = || launches(run).chain([next]);
        let missed = |launch: &'a LaunchPlan, span: Option<Span>, text: &str| {
            let span = span.unwrap_or(launch.kernel.blocks[launch.origin.block].span);
            Err((launch, Remark::missed(FUSION, span, text)))
        };
        for launch in all() {
            let Origin {
                block, placement, ..
            } = &*launch.origin;
            if let Some(remark) = launch.kernel.fusion_obstacle(*block, placement) {
                return Err((launch, remark));
            }
            if placement.domain.size() != next.origin.placement.domain.size() {
                return missed(
                    next,
                    None,
                    "this runs over other elements than the launch before it",
                );
            }
        }
        let has_counted = |argument: &Argument| {
            run.iter().any(|operation| matches!((operation, argument), (Operation::Advance(a), Argument::Iteration(b)) if a == b))
        };
        if all().count() > MOST_STAGES {
            return missed(
                next,
                None,
                &format!("{MOST_STAGES} launches before this are joined already"),
            );
        } else if next.arguments.iter().any(has_counted) {
            return missed(
                next,
                None,
                "this has another `@Iteration` than the launch before it",
            );
        }
        let of_launch = |launch: &'a LaunchPlan| {
            self.touches(launch)
                .into_iter()
                .map(move |touch| (launch, touch))
        };
        let touches: Vec<(&LaunchPlan, Touch)> = all().flat_map(of_launch).collect();
        for (_, write) in touches.iter().filter(|(_, touch)| touch.writes) {
            let clashes = |(_, other): &&(_, Touch)| {
                other.buffer == write.buffer
                    && (other.elementwise.is_none() || other.elementwise != write.elementwise)
            };
            if let Some((launch, other)) = touches.iter().find(clashes) {
                let name = &self.plan.buffers[write.buffer].label;
                return missed(
                    launch,
                    other.beyond,
                    &format!("this reaches other elements of `{name}`, which is being written"),
                );
            }
        }
        Ok(())
    }

    fn join(&mut self, run: Vec<Operation>) -> Result<Vec<Operation>> {
        let parts: Vec<&LaunchPlan> = launches(&run).collect();
        let [_, .., last] = parts[..] else {
            return Ok(run);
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
        let fused = match kernbind_lang::fuse(&stages)? {
            Ok(fused) => fused,
            Err(remark) => {
                self.remark(&last.kernel, &remark);
                return Ok(run);
            }
        };
        let label = parts
            .iter()
            .map(|launch| launch.label.as_str())
            .collect::<Vec<_>>()
            .join(" + ");
        let span = last.kernel.blocks[last.origin.block].span;
        self.remark(
            &last.kernel,
            &Remark::applied(FUSION, span, format!("{label} are one launch")),
        );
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
        Ok([Operation::Launch(launch)]
            .into_iter()
            .chain(advances)
            .collect())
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
