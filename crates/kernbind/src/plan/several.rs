//! Does several iterations of a step in each launch, on a CPU.

use kernbind_lang::{DeviceCode, Remark, Slot};

use super::planner::Planner;
use super::{Argument, Contents, LaunchPlan, Operation};
use crate::error::Result;

/// Fewer iterations do not pay for compiling a second program.
const FEWEST_ITERATIONS: u32 = 4;
/// The most iterations on small data in one launch, so that a cancelled run ends soon.
const MOST_ROUNDS: u32 = 256;

/// One iteration: a launch, the swaps that follow it, and the count.
struct Iteration<'a> {
    launch: &'a LaunchPlan,
    swaps: &'a [Operation],
    advance: &'a Operation,
}

/// Code that stands in for several iterations.
struct Several {
    code: DeviceCode,
    /// How it works, in words.
    manner: &'static str,
    most: u32,
    /// Whether its result goes from buffer to buffer with each iteration, and not once for them all.
    alternates: bool,
    /// The size of its own working space.
    room_bytes: usize,
}

impl Planner<'_> {
    /// Plans `count` rounds of `body` several at a time, if it allows that. Says whether it did.
    pub(super) fn iterate_several_at_once(
        &mut self,
        count: u32,
        body: &[Operation],
    ) -> Result<bool> {
        let Some((Operation::Launch(launch), [swaps @ .., advance])) =
            body.split_first().filter(|_| count >= FEWEST_ITERATIONS)
        else {
            return Ok(false);
        };
        let (kernel, placement) = (&launch.kernel, &launch.origin.placement);
        if !swaps.iter().all(|swap| matches!(swap, Operation::Swap(..))) {
            let span = kernel.blocks.last().map(|block| block.span);
            self.remark(
                kernel,
                &Remark::missed(
                    "temporal blocking",
                    span,
                    "an iteration takes more than one launch",
                ),
            );
            return Ok(false);
        }
        let several = match kernel.generate_banded(placement)? {
            Ok(banded) => Ok(Several {
                code: banded.code,
                manner: "in bands",
                most: banded.levels as u32,
                alternates: false,
                room_bytes: banded.ring_bytes,
            }),
            Err(remark) => {
                self.remark(kernel, &remark);
                kernel.generate_rounds(placement)?.map(|rounds| Several {
                    code: rounds.code,
                    manner: "in rounds",
                    most: MOST_ROUNDS,
                    alternates: true,
                    room_bytes: rounds.claim_bytes,
                })
            }
        };
        let is_planned = several.is_ok();
        match several {
            Ok(several) => self.plan_several(
                count,
                &Iteration {
                    launch,
                    swaps,
                    advance,
                },
                several,
            ),
            Err(remark) => self.remark(kernel, &remark),
        }
        Ok(is_planned)
    }

    fn plan_several(&mut self, count: u32, one: &Iteration, several: Several) {
        let Several {
            code,
            manner,
            most,
            alternates,
            room_bytes,
        } = several;
        let plain = one.launch;
        let room = self.add_buffer("working space", room_bytes, Contents::Nothing, true);
        let (slots, range) = (code.slots.clone(), code.geometry.range.clone());
        let program = self.add_program(&format!("{} {manner}", plain.label), &plain.kernel, code);
        let plain_slots = self.plan.programs[plain.program].code.slots.clone();
        let is_swapped = |buffer| {
            let mut swaps = one.swaps.iter();
            swaps.any(|swap| matches!(*swap, Operation::Swap(current, _) if current == buffer))
        };

        let launches = [(count / most, most), (1, count % most)];
        for (times, levels) in launches
            .into_iter()
            .filter(|(times, levels)| times * levels > 0)
        {
            let argument = |slot: &Slot| match slot {
                Slot::Rings | Slot::Claims => Some(Argument::Write(room)),
                Slot::Levels => Some(Argument::Value(levels.to_ne_bytes().to_vec())),
                _ => Some(
                    match plain.arguments[plain_slots.iter().position(|own| own == slot)?] {
                        Argument::Read(id) if alternates && is_swapped(id) => Argument::Write(id),
                        ref same => same.clone(),
                    },
                ),
            };
            let launch = LaunchPlan {
                program,
                arguments: slots.iter().filter_map(argument).collect(),
                range: range.clone(),
                ..plain.variant(format!("{}, {levels} iteration(s) at once", plain.label))
            };
            let swaps = one.swaps.iter().filter(|_| !alternates || levels % 2 == 1);
            let then = swaps.chain((0..levels).map(|_| one.advance)).cloned();
            let clear = slots.contains(&Slot::Claims).then(|| Operation::Fill {
                buffer: room,
                pattern: vec![0],
            });
            self.push(Operation::Repeat {
                count: times,
                body: clear
                    .into_iter()
                    .chain([Operation::Launch(launch)])
                    .chain(then)
                    .collect(),
            });
        }
    }
}
