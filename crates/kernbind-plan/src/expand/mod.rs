//! Turns tasks into launches: each call with its ping-pong buffers, and each conversion into a fill, a copy or a kernel.

mod call;
mod convert;
mod ping_pong;
mod search;

pub use self::call::{BlockCall, Operand, Site};
pub(crate) use self::call::{internal_kernel, internal_launch};
pub use self::search::{Grid, Index, Tree};
use super::graph::Graph;
use super::operation::Operation;
use super::value::Value;
use crate::error::Result;

/// The work in a graph that has just been bound.
#[derive(Clone)]
pub enum Task {
    Call(Box<BlockCall>),
    /// The first value's numbers go to the second's buffers, in its storage.
    Convert(Box<[Value; 2]>),
    /// Fills the index, for these points.
    Build(Box<(Value, Index)>),
}

struct Expander {
    graph: Graph,
}

pub(super) fn expand(graph: Graph<Task>) -> Result<Graph> {
    let (tasks, graph) = graph.split();
    let mut expander = Expander { graph };
    expander.graph.operations = expander.expand(tasks)?;
    Ok(expander.graph)
}

impl Expander {
    fn expand(&mut self, tasks: Vec<Operation<Task>>) -> Result<Vec<Operation>> {
        use Operation::{
            Advance, Break, CheckRange, Choose, Copy, Fill, Once, Repeat, Shade, Swap, Work,
        };

        let mut done = Vec::new();
        for task in tasks {
            done.extend(match task {
                Work(Task::Call(call)) => self.protect_from_races(*call)?,
                Work(Task::Convert(values)) => self.convert(*values)?,
                Work(Task::Build(own)) => own.1.build(&mut self.graph, &own.0)?,
                Repeat { count, body } => {
                    let body = self.expand(body)?;
                    vec![Repeat { count, body }]
                }
                Once(body) => vec![Once(self.expand(body)?)],
                Shade(shading) => vec![Shade(shading)],
                Copy { from, to } => vec![Copy { from, to }],
                Fill { buffer, pattern } => vec![Fill { buffer, pattern }],
                Swap(first, second) => vec![Swap(first, second)],
                Break(flag, scalar) => vec![Break(flag, scalar)],
                Advance(counter) => vec![Advance(counter)],
                CheckRange(check) => vec![CheckRange(check)],
                Choose(choice) => vec![Choose(choice)],
            });
        }
        Ok(done)
    }
}
