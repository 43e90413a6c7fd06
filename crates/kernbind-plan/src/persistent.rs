//! Has one launch do several iterations of a loop, as a persistent kernel.

use kernbind_lang::{Persistent, Remark, Schedule, Slot};

use crate::error::Result;
use crate::graph::Graph;
use crate::operation::{Argument, Launch, Operation};

/// Fewer iterations do not pay for it.
const FEWEST_ITERATIONS: u32 = 4;

/// A loop's body that is one launch, the swaps of its ping-pong buffers, and the count.
struct Iteration<'a> {
    launch: &'a Launch,
    swaps: &'a [Operation],
    advance: &'a Operation,
}

pub(super) fn persistent(graph: Graph) -> Result<Graph> {
    let (operations, mut graph) = graph.split();
    graph.operations = schedule_loops(&mut graph, operations)?;
    Ok(graph)
}

fn schedule_loops(graph: &mut Graph, operations: Vec<Operation>) -> Result<Vec<Operation>> {
    let mut done = Vec::new();
    for operation in operations {
        let Operation::Repeat { count, body } = operation else {
            done.push(operation);
            continue;
        };
        match choose(graph, count, &body)? {
            Some((iteration, chosen)) => done.extend(apply(graph, count, &iteration, chosen)?),
            None => done.push(Operation::Repeat {
                count,
                body: schedule_loops(graph, body)?,
            }),
        }
    }
    Ok(done)
}

/// The schedule for `count` iterations of `body`, if any suits.
fn choose<'a>(
    graph: &mut Graph,
    count: u32,
    body: &'a [Operation],
) -> Result<Option<(Iteration<'a>, Persistent)>> {
    let [Operation::Work(launch), swaps @ .., advance] = body else {
        return Ok(None);
    };
    if count < FEWEST_ITERATIONS {
        return Ok(None);
    }
    let schedule = graph.schedules.of(launch).clone();
    let stage = schedule.last_stage();
    if matches!(schedule, Schedule::Pipelined(_)) || stage.placement.is_general() {
        return Ok(None);
    }
    if !matches!(
        (&schedule, advance),
        (Schedule::Single(_), Operation::Advance(_))
    ) || !swaps.iter().all(|swap| matches!(swap, Operation::Swap(..)))
    {
        let span = stage.kernel.blocks.last().map(|block| block.span);
        let text = "an iteration is more than one launch of one step";
        graph.remark(
            &stage.kernel,
            &Remark::missed("persistent kernel", span, text),
        );
        return Ok(None);
    }
    let chosen = stage.persistent()?;
    graph.remark(
        &stage.kernel,
        chosen
            .as_ref()
            .map_or_else(|missed| missed, |chosen| &chosen.remark),
    );
    let iteration = Iteration {
        launch,
        swaps,
        advance,
    };
    Ok(chosen.ok().map(|chosen| (iteration, chosen)))
}

/// The operations that do `one` iteration `count` times in the `chosen` way.
fn apply(
    graph: &mut Graph,
    count: u32,
    one: &Iteration,
    chosen: Persistent,
) -> Result<Vec<Operation>> {
    let scratch = graph.add_scratch("scratch", chosen.scratch_bytes);
    let (program, slots) = graph.schedules.add(chosen.schedule)?;
    let is_swapped = |buffer| {
        let mut swaps = one.swaps.iter();
        swaps.any(|swap| matches!(*swap, Operation::Swap(current, _) if current == buffer))
    };
    let plain = |slot: &Slot| {
        let mut plain_slots = graph.schedules.slots(one.launch).iter();
        Some(&one.launch.arguments[plain_slots.position(|own| own == slot)?])
    };
    let repeat = |(times, iterations): (u32, u32)| {
        let argument = |slot: &Slot| match (slot, plain(slot)) {
            (Slot::Iterations, _) => Ok(Argument::Value(iterations.to_ne_bytes().to_vec())),
            (Slot::Claims, _) => Ok(Argument::Write(scratch)),
            (_, Some(&Argument::Read(id))) if is_swapped(id) => Ok(Argument::Write(id)),
            (_, same) => same
                .cloned()
                .ok_or_else(|| Launch::lacks_data(&one.launch.label)),
        };
        let launch = Operation::Work(Launch {
            iterations,
            program,
            arguments: slots.iter().map(argument).collect::<Result<_>>()?,
            ..one.launch.clone()
        });
        let clear = Operation::Fill {
            buffer: scratch,
            pattern: vec![0],
        };
        let swaps = (one.swaps.iter()).filter(|_| iterations % 2 == 1);
        let then = swaps.chain((0..iterations).map(|_| one.advance)).cloned();
        let body = [clear, launch].into_iter().chain(then).collect();
        Ok(Operation::Repeat { count: times, body })
    };
    let parts = [
        (count / chosen.most_iterations, chosen.most_iterations),
        (1, count % chosen.most_iterations),
    ];
    let parts = parts.into_iter().filter(|(times, each)| times * each > 0);
    parts.map(repeat).collect()
}
