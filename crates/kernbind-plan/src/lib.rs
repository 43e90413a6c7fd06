//! The planner's passes, from a graph of kernels' calls to the launches that do them. A plan is plain data, needs no
//! device, and serves every frame.
//!
//! Each pass takes a [`Graph`] and returns one. Until `allocate`, every value has buffers of its own, and only `lower` keeps
//! code: `fuse_stencils` and `reduce` build a trial nest, to learn its shape.

#![allow(
    missing_docs,
    reason = "most fields of plain data say all in their names"
)]

mod allocate;
mod check_ranges;
pub mod cost;
mod error;
mod expand;
mod fuse;
mod fuse_stencils;
mod generalize;
mod graph;
mod liveness;
mod lower;
mod operation;
mod persistent;
pub mod range;
mod reduce;
pub mod shading;
mod show;
mod tier;
pub mod tile;
mod value;
mod voxel_index;

pub use self::error::{Error, Result};
pub use self::expand::{BlockCall, Grid, Index, Operand, Site, Task, Tree};
pub use self::graph::{BufferId, BufferPlan, Contents, DataOutput, Graph, Output, ResidentPlan};
pub use self::lower::{Plan, Program};
pub use self::operation::{Argument, CheckPlan, Choice, Launch, Operation, Parm, Scan};
pub use self::tier::Outlook;
pub use self::value::{List, Value};
pub use self::voxel_index::voxel_index;

impl Plan {
    /// Plans the tasks of `graph`.
    pub fn new(graph: Graph<Task>, outlook: Outlook) -> Result<Self> {
        let graph = expand::expand(graph)?;
        let graph = check_ranges::check_ranges(graph)?;
        let graph = liveness::liveness(graph);
        let graph = tier::tier(graph, outlook)?;
        let graph = fuse_stencils::fuse_stencils(graph)?;
        let graph = fuse::fuse(graph)?;
        let graph = generalize::generalize(graph)?;
        let graph = reduce::reduce(graph)?;
        let graph = persistent::persistent(graph)?;
        let graph = allocate::allocate(graph);
        lower::lower(graph)
    }
}
