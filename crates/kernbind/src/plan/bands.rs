//! Gives an iterated stencil a shortcut that does several iterations in each pass over memory.

use kernbind_lang::Slot;

use super::planner::Planner;
use super::{Argument, Contents, LaunchPlan, Operation};

/// Fewer iterations do not pay for compiling a second program.
const FEWEST_ITERATIONS: u32 = 4;

impl Planner<'_> {
    /// Plans `count` rounds of `body` in bands, if it is a stencil that allows it. Says whether it did.
    pub(super) fn iterate_in_bands(&mut self, count: u32, body: &[Operation]) -> bool {
        let [
            Operation::Launch(plain),
            swap @ Operation::Swap(..),
            advance @ Operation::Advance(_),
        ] = body
        else {
            return false;
        };
        let banded = (count >= FEWEST_ITERATIONS)
            .then(|| plain.kernel.generate_banded(&plain.origin.placement));
        let Some(banded) = banded.flatten() else {
            return false;
        };
        let rings = self.add_buffer("rings", banded.ring_bytes, Contents::Nothing, true);
        let (slots, range) = (
            banded.code.slots.clone(),
            banded.code.geometry.range.clone(),
        );
        let program = self.add_program(
            &format!("{} in bands", plain.label),
            &plain.kernel,
            banded.code,
        );
        let plain_slots = self.plan.programs[plain.program].code.slots.clone();

        let most = banded.levels as u32;
        for (times, levels) in [(count / most, most), (1, count % most)]
            .into_iter()
            .filter(|&(times, levels)| times * levels > 0)
        {
            let argument = |slot: &Slot| match slot {
                Slot::Rings => Some(Argument::Write(rings)),
                Slot::Levels => Some(Argument::Value(levels.to_ne_bytes().to_vec())),
                Slot::Doubt => Some(Argument::Doubt),
                _ => Some(
                    plain.arguments[plain_slots.iter().position(|other| other == slot)?].clone(),
                ),
            };
            let launch = LaunchPlan {
                program,
                arguments: slots.iter().filter_map(argument).collect(),
                range: range.clone(),
                ..plain.variant(format!("{}, {levels} iteration(s) at once", plain.label))
            };
            let then = std::iter::once(swap.clone())
                .chain((0..levels).map(|_| advance.clone()))
                .collect();
            let otherwise = vec![Operation::Repeat {
                count: levels,
                body: body.to_vec(),
            }];
            self.push(Operation::Repeat {
                count: times,
                body: vec![Operation::Shortcut {
                    launch,
                    then,
                    otherwise,
                }],
            });
        }
        true
    }
}
