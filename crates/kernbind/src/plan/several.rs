//! Gives an iterated step a shortcut that does several iterations in each launch, on a CPU.

use kernbind_lang::{DeviceCode, Slot};

use super::planner::Planner;
use super::{Argument, Contents, LaunchPlan, Operation};

/// Fewer iterations do not pay for compiling a second program.
const FEWEST_ITERATIONS: u32 = 4;
/// The most iterations on small data in one launch, so that a cancelled run ends soon.
const MOST_ROUNDS: u32 = 256;

/// One iteration: a launch, the swaps that follow it, and the count.
struct Iteration<'a> {
    launch: &'a LaunchPlan,
    swaps: &'a [Operation],
    advance: &'a Operation,
    whole: &'a [Operation],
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
    pub(super) fn iterate_several_at_once(&mut self, count: u32, body: &[Operation]) -> bool {
        let [Operation::Launch(launch), swaps @ .., advance] = body else {
            return false;
        };
        if count < FEWEST_ITERATIONS
            || !swaps.iter().all(|swap| matches!(swap, Operation::Swap(..)))
        {
            return false;
        }
        let (kernel, placement) = (&launch.kernel, &launch.origin.placement);
        let in_bands = kernel.generate_banded(placement).map(|banded| Several {
            code: banded.code,
            manner: "in bands",
            most: banded.levels as u32,
            alternates: false,
            room_bytes: banded.ring_bytes,
        });
        let in_rounds = || {
            kernel.generate_rounds(placement).map(|rounds| Several {
                code: rounds.code,
                manner: "in rounds",
                most: MOST_ROUNDS,
                alternates: true,
                room_bytes: rounds.claim_bytes,
            })
        };
        let iteration = Iteration {
            launch,
            swaps,
            advance,
            whole: body,
        };
        (in_bands.or_else(in_rounds))
            .map(|several| self.plan_several(count, &iteration, several))
            .is_some()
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
                Slot::Doubt => Some(Argument::Doubt),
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
            let then = swaps
                .chain((0..levels).map(|_| one.advance))
                .cloned()
                .collect();
            let otherwise = vec![Operation::Repeat {
                count: levels,
                body: one.whole.to_vec(),
            }];
            let clear = slots.contains(&Slot::Claims).then(|| Operation::Fill {
                buffer: room,
                pattern: vec![0],
            });
            let shortcut = Operation::Shortcut {
                launch,
                then,
                otherwise,
            };
            self.push(Operation::Repeat {
                count: times,
                body: clear.into_iter().chain([shortcut]).collect(),
            });
        }
    }
}
