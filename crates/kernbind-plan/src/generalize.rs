//! Gives launches general code, which takes its sizes as arguments, where compiling for one size would not pay.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use kernbind_lang::{General, Schedule, Slot};

use crate::error::Result;
use crate::graph::Graph;
use crate::operation::{Argument, Launch, Operation};

/// Up to so many elements, a CPU always sums floats in general code. The last bits of a sum then depend on its data
/// alone, and not on which calls came before.
const MOST_SUMMED: usize = 1 << 22;

pub(super) fn generalize(mut graph: Graph) -> Result<Graph> {
    let (mut operations, mut chosen) = (std::mem::take(&mut graph.operations), HashMap::new());
    Operation::try_each_launch(&mut operations, &mut |launch| {
        replace(&mut graph, launch, &mut chosen)
    })?;
    Ok(Graph {
        operations,
        ..graph
    })
}

/// `chosen` has what was found for each schedule so far.
fn replace(
    graph: &mut Graph,
    launch: &mut Launch,
    chosen: &mut HashMap<usize, Option<General>>,
) -> Result<()> {
    if let Entry::Vacant(unknown) = chosen.entry(launch.program) {
        let schedule = graph.schedules.of(launch).clone();
        unknown.insert(choose(graph, &schedule)?);
    }
    let Some(general) = &chosen[&launch.program] else {
        return Ok(());
    };
    let (program, slots) = graph.schedules.add(general.schedule.clone())?;
    let mut others = std::mem::take(&mut launch.arguments).into_iter();
    let argument = |slot: &Slot| match *slot {
        Slot::Size(number) => Some(Argument::integer(general.sizes[number])),
        _ => others.next(),
    };
    (launch.program, launch.arguments) = (program, slots.iter().filter_map(argument).collect());
    Ok(())
}

fn choose(graph: &mut Graph, schedule: &Schedule) -> Result<Option<General>> {
    let is_wanted = match schedule {
        _ if !graph.target.optimizes() || schedule.last_stage().placement.tile.is_some() => false,
        Schedule::Single(stage) if stage.has_float_atomics()? => {
            graph.target.lanes > 1 && stage.placement.domain.count() <= MOST_SUMMED
        }
        _ => graph.is_general,
    };
    if !is_wanted {
        return Ok(None);
    }
    let general = schedule.generalize()?;
    match &general {
        Ok(general) => graph.remark(&schedule.last_stage().kernel, &general.remark),
        Err((stage, remark)) => graph.remark(&stage.kernel, remark),
    }
    Ok(general.ok())
}
