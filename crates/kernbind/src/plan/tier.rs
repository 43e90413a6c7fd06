//! Decides how much compiling a job is worth, from how long it will run.

use std::collections::HashMap;

use super::cost::{COMPILE_SECONDS, seconds};
use super::graph::{Graph, Schedules};
use super::operation::Operation;
use super::request::{Input, InputKind};
use crate::pipeline::Pipeline;

/// What is known of how a plan will be used.
#[derive(Clone, Copy)]
pub(crate) struct Outlook {
    /// Whether it runs more than once, so that fixed inputs must stay as they are.
    pub repeats: bool,
    /// How often the same job has run before. It is taken to run as often again.
    pub runs: u64,
    /// Whether the same steps also run on data of other sizes.
    pub sizes_vary: bool,
}

impl Outlook {
    /// That of a plan for many frames of one size.
    pub const FRAMES: Self = Self {
        repeats: true,
        runs: 0,
        sizes_vary: false,
    };

    /// That of one run of `pipeline` on still `inputs`, which its kernels take note of.
    pub fn of(pipeline: &Pipeline, inputs: &[Input]) -> Self {
        let mut sizes = Vec::from_iter(
            pipeline
                .settings
                .size
                .iter()
                .flat_map(|size| size.extents().to_vec()),
        );
        for input in inputs {
            if let InputKind::Fixed(data) | InputKind::Varying(data) = &input.kind {
                let layouts =
                    (0..data.document.fields.len()).filter_map(|field| data.layout(field).ok());
                sizes.extend(layouts.flat_map(|(_, shape)| shape));
            }
        }
        let first = pipeline.calls().next();
        let (runs, sizes_vary) = first.map_or((0, false), |call| call.kernel.record.note(sizes));
        Self {
            repeats: false,
            runs,
            sizes_vary,
        }
    }
}

pub(super) fn tier(mut graph: Graph, outlook: Outlook) -> Graph {
    if outlook.sizes_vary && graph.target.optimizes() {
        let each = duration(&graph.schedules, &graph.operations, &mut HashMap::new());
        let runs = (COMPILE_SECONDS / each) as u64;
        graph.is_general = outlook.runs < runs;
        graph.outgrown_after = graph.is_general.then_some(runs);
    }
    graph
}

/// About how long `operations` take. `known` has the time of each schedule so far.
fn duration(
    schedules: &Schedules,
    operations: &[Operation],
    known: &mut HashMap<usize, f64>,
) -> f64 {
    let each = |operation: &Operation| match operation {
        Operation::Work(launch) => *known
            .entry(launch.program)
            .or_insert_with(|| seconds(schedules.of(launch).last_stage())),
        Operation::Repeat { count, body } => f64::from(*count) * duration(schedules, body, known),
        Operation::Once(body) => duration(schedules, body, known),
        _ => 0.0,
    };
    operations.iter().map(each).sum()
}
