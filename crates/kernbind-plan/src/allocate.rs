//! Lets values that are never live at the same time share buffers: a linear scan over live ranges.

use std::collections::{BTreeSet, HashMap};

use crate::graph::{BufferId, BufferPlan, Contents, Graph};
use crate::operation::Operation;

/// The first and the last operation that need a buffer, counted from 1.
type LiveRange = Option<[usize; 2]>;

pub(super) fn allocate(mut graph: Graph) -> Graph {
    let ranges = live_ranges(&mut graph);
    let mut in_order: Vec<_> = (ranges.into_iter().zip(graph.buffers).enumerate())
        .filter_map(|(id, (range, buffer))| Some((range?, id, buffer)))
        .collect();
    in_order.sort_by_key(|&([first, _], id, _)| (first, id));

    let (mut buffers, mut assigned) = (Vec::new(), HashMap::new());
    // For each size, the buffers that can be used again, each after the last operation that needs it so far.
    let mut pools: HashMap<usize, BTreeSet<(usize, BufferId)>> = HashMap::new();
    for ([first, last], id, buffer) in in_order {
        let (pool, owned) = (pools.entry(buffer.bytes).or_default(), buffer.owned);
        let is_free = pool.first().is_some_and(|&(busy, _)| busy < first);
        let reused = (owned && is_free).then(|| pool.pop_first()).flatten();
        let shared = match reused {
            Some((_, shared)) => shared,
            None => {
                buffers.push(buffer);
                buffers.len() - 1
            }
        };
        if owned {
            pool.insert((last, shared));
        }
        assigned.insert(id, shared);
    }
    graph.buffers = buffers;

    let rename = |buffer: &mut BufferId| *buffer = assigned[buffer];
    Operation::walk(&mut graph.operations, &mut |operation| {
        operation.buffers_mut().into_iter().for_each(rename)
    });
    let outputs = graph.interface.outputs.iter_mut();
    (outputs.flat_map(|output| output.buffers_mut()))
        .chain(graph.interface.inputs.iter_mut().flatten())
        .chain(graph.interface.states.iter_mut().map(|(_, buffer)| buffer))
        .chain(&mut graph.results)
        .for_each(rename);
    graph
}

fn live_ranges(graph: &mut Graph) -> Vec<LiveRange> {
    let initial = |buffer: &BufferPlan| match buffer.contents {
        _ if buffer.persists => Some([0, usize::MAX]),
        Contents::Nothing => None,
        _ => Some([0, 0]),
    };
    let mut ranges: Vec<LiveRange> = graph.buffers.iter().map(initial).collect();
    extend_over(&mut graph.operations, &mut 0, &mut ranges);
    for &result in &graph.results {
        ranges[result].get_or_insert([0, 0])[1] = usize::MAX;
    }
    // An input that nothing reads is never uploaded, which it would be if its buffer were used again.
    let unread = ranges.iter_mut().flatten().filter(|[_, last]| *last == 0);
    unread.for_each(|[_, last]| *last = usize::MAX);
    ranges
}

fn extend_over(operations: &mut [Operation], now: &mut usize, ranges: &mut [LiveRange]) {
    for operation in operations {
        *now += 1;
        let start = *now;
        for &mut buffer in operation.buffers_mut() {
            let [_, last] = ranges[buffer].get_or_insert([start, start]);
            *last = start.max(*last);
        }
        if let Operation::Repeat { body, .. } | Operation::Once(body) = operation {
            extend_over(body, now, ranges);
            // What a loop takes from before it, its next round needs again.
            Operation::walk(body, &mut |inner| {
                for &mut buffer in inner.buffers_mut() {
                    if let Some([first, last]) = &mut ranges[buffer]
                        && *first < start
                    {
                        *last = (*now).max(*last);
                    }
                }
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use kernbind_lang::Target;

    use super::*;

    #[test]
    fn a_chain_of_copies_takes_two_buffers() {
        let mut graph: Graph = Graph::new(Target::SMALL_GPU);
        let chain = [(); 5].map(|()| graph.add_scratch("link", 64));
        let copy = |pair: &[BufferId]| Operation::Copy {
            from: pair[0],
            to: pair[1],
        };
        graph.operations = chain.windows(2).map(copy).collect();
        graph.results = vec![chain[4]];
        let graph = allocate(graph);
        assert_eq!((graph.buffers.len(), graph.results), (2, vec![0]));
    }
}
