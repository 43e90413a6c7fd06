//! Plans a pipeline into plain data before anything runs. A plan needs no device, and serves every frame.
//!
//! Each pass takes a [`Graph`](graph::Graph) and returns one. Until `allocate`, every value has
//! buffers of its own, and until `lower` there is no code.

mod allocate;
mod assets;
mod bind;
mod check_ranges;
pub(crate) mod cost;
mod expand;
mod fuse;
mod generalize;
mod graph;
mod liveness;
mod lower;
mod operation;
mod pipeline;
pub(crate) mod range;
mod reduce;
mod request;
mod schedule;
mod show;
#[cfg(test)]
mod tests;
mod tier;
mod value;

use kernbind_lang::Target;

use self::assets::Assets;
pub(crate) use self::bind::reads_numbers;
pub(crate) use self::graph::{BufferId, BufferPlan, Contents, Output};
pub(crate) use self::lower::{Plan, Program};
pub(crate) use self::operation::{Argument, CheckPlan, Launch, Operation, Parm, Scan};
use self::request::Request;
pub(crate) use self::request::{Delivery, Input, InputKind, Want, target};
pub(crate) use self::tier::Outlook;
use crate::error::Result;
use crate::pipeline::Pipeline;

impl Plan {
    /// Plans `pipeline` on `inputs`.
    pub fn new(
        pipeline: &Pipeline,
        inputs: Vec<Input>,
        wants: &[Want],
        target: Target,
        outlook: Outlook,
    ) -> Result<Self> {
        let request = Request {
            pipeline,
            settings: &pipeline.settings,
            assets: &Assets::read(pipeline)?,
            wants,
            target,
            repeats: outlook.repeats,
        };
        let graph = bind::bind(request, inputs)?;
        let graph = expand::expand(graph)?;
        let graph = check_ranges::check_ranges(graph)?;
        let graph = liveness::liveness(graph);
        let graph = tier::tier(graph, outlook)?;
        let graph = pipeline::pipeline(graph)?;
        let graph = fuse::fuse(graph)?;
        let graph = generalize::generalize(graph)?;
        let graph = reduce::reduce(graph)?;
        let graph = schedule::schedule(graph)?;
        let graph = allocate::allocate(graph);
        lower::lower(graph)
    }
}
