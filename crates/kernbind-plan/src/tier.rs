//! Decides how much compiling a job is worth, from how long it will run.

use std::collections::HashMap;

use kernbind_lang::{Kind, Schedule, Stage};

use crate::cost::{COMPILE_SECONDS, Parms, most_operations, seconds};
use crate::error::Result;
use crate::graph::{Graph, Schedules};
use crate::operation::{Argument, Operation};

/// One core does so many simple operations, one at a time, in a small part of what compiling takes.
const BRIEF_OPERATIONS: f64 = 1e8;

/// What is known of how a plan will be used.
#[derive(Clone, Copy)]
pub struct Outlook {
    /// Whether it runs more than once, so that fixed inputs must stay as they are.
    pub repeats: bool,
    /// Whether it runs for several frames, each at its own time.
    pub has_frames: bool,
    /// How often the same job has run before. It is taken to run as often again.
    pub runs: u64,
    /// Whether the same steps also run on data of other sizes.
    pub sizes_vary: bool,
    /// Whether the process is likely to end with this run, as a command does.
    pub is_one_shot: bool,
}

impl Outlook {
    /// That of a plan for one run, of which nothing more is known.
    pub const ONCE: Self = Self {
        repeats: false,
        has_frames: false,
        ..Self::FRAMES
    };

    /// That of a plan for many frames of one size.
    pub const FRAMES: Self = Self {
        repeats: true,
        has_frames: true,
        runs: 0,
        sizes_vary: false,
        is_one_shot: false,
    };
}

/// Whether a job of so many simple `operations` is over before compiling would pay.
pub(super) fn is_brief(operations: f64) -> bool {
    operations < BRIEF_OPERATIONS
}

pub(super) fn tier(mut graph: Graph, outlook: Outlook) -> Result<Graph> {
    let total = |measure| {
        total(
            &graph.schedules,
            &graph.operations,
            measure,
            &mut HashMap::new(),
        )
    };
    if !graph.target.optimizes() {
        return Ok(graph);
    } else if outlook.sizes_vary {
        let runs = (COMPILE_SECONDS / total(seconds)) as u64;
        graph.is_general = outlook.runs < runs;
        graph.outgrown_after = graph.is_general.then_some(runs);
    } else if outlook.is_one_shot && is_brief(total(most_operations)) {
        Operation::try_each_launch(&mut graph.operations, &mut |launch| {
            let mut stage = graph.schedules.of(launch).last_stage().clone();
            stage.placement.target.is_brief = true;
            (graph.schedules.add(Schedule::Single(stage)))
                .map(|(number, _)| launch.program = number)
        })?;
    }
    Ok(graph)
}

/// The sum of `measure` over the launches of `operations`. `known` has what it gave so far, by schedule and parms.
fn total(
    schedules: &Schedules,
    operations: &[Operation],
    measure: fn(&Stage, &Parms) -> f64,
    known: &mut HashMap<(usize, Box<Parms>), f64>,
) -> f64 {
    let each = |operation: &Operation| match operation {
        Operation::Work(launch) => {
            let stage = schedules.of(launch).last_stage();
            // A launch that builds a grid is handed a parm of another kernel.
            let is_own = |number: usize| {
                stage
                    .kernel
                    .bindings
                    .get(number)
                    .is_some_and(|own| own.kind == Kind::Parm)
            };
            let parms = launch
                .arguments
                .iter()
                .filter_map(|argument| match argument {
                    Argument::Parm(parm) if is_own(parm.binding) => {
                        Some((parm.binding, parm.bytes.clone()))
                    }
                    _ => None,
                });
            *known
                .entry((launch.program, parms.collect()))
                .or_insert_with_key(|(_, parms)| measure(stage, parms))
        }
        Operation::Repeat { count, body } => {
            f64::from(*count) * total(schedules, body, measure, known)
        }
        Operation::Once(body) => total(schedules, body, measure, known),
        _ => 0.0,
    };
    operations.iter().map(each).sum()
}
