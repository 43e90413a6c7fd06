//! Builds on the device what the searches of `bvh` and `pointbvh` bindings need.

/// The text of these files in `kernels`, one after another.
macro_rules! source {
    ($($name:literal),*) => {
        concat!($(include_str!(concat!("../../../kernels/", $name, ".cl"))),*)
    };
}

mod grid;
mod tree;

use kernbind_data::Class;
use kernbind_lang::{Domain, Linear, Options, Part, Storage};
use kernbind_types::Scalar;

pub use self::grid::Grid;
pub use self::tree::Tree;
use super::{BlockCall, Operand, internal_kernel};
use crate::error::Result;
use crate::graph::Graph;
use crate::operation::{Argument, Operation};
use crate::value::Value;

/// With fewer elements, all that a search reads stays in a cache, in whatever order they come.
const FEWEST_TO_ORDER: usize = 1 << 15;

/// Something that is built from positions.
#[derive(Clone)]
pub enum Index {
    Tree(Box<Tree>),
    Grid(Box<Grid>),
    /// Their numbers, with those that are near one another together. It stays valid when they move.
    Order(Box<Value>),
}

impl Index {
    /// An order for a launch of `count` elements, if that would pay.
    pub fn order<Work>(graph: &mut Graph<Work>, count: usize) -> Option<Self> {
        (count >= FEWEST_TO_ORDER).then(|| Self::Order(part(graph, Part::Order, count).into()))
    }

    /// Its data, and what a kernel binds each as.
    pub fn parts(&self) -> Vec<(Part, &Value)> {
        match self {
            Self::Tree(tree) => tree.parts(),
            Self::Grid(grid) => grid.parts(),
            Self::Order(order) => vec![(Part::Order, order)],
        }
    }

    pub(super) fn build(&self, graph: &mut Graph, points: &Value) -> Result<Vec<Operation>> {
        let mut builder = Builder {
            graph,
            points,
            subject: match self {
                Self::Tree(_) => "tree",
                Self::Grid(_) => "grid",
                Self::Order(_) => "order",
            },
            defines: Vec::new(),
            operations: Vec::new(),
        };
        match self {
            Self::Tree(tree) => builder.tree(tree)?,
            Self::Grid(grid) => builder.grid(grid)?,
            Self::Order(order) => builder.order(order)?,
        }
        Ok(builder.operations)
    }
}

fn part<Work>(graph: &mut Graph<Work>, part: Part, count: usize) -> Value {
    let ty = part.value_type();
    table(graph, part.name(), (ty.scalar, ty.tuple_size_or(1)), count)
}

fn table<Work>(
    graph: &mut Graph<Work>,
    name: &str,
    (scalar, channels): (Scalar, usize),
    count: usize,
) -> Value {
    let size = [count, 1, 1];
    let storage = Storage::Linear(Linear::dense(scalar, channels, size));
    Value {
        buffers: graph.add_storage(name, storage, size),
        ..Value::new(name, Class::Prim, size, storage)
    }
}

struct Builder<'a> {
    graph: &'a mut Graph,
    points: &'a Value,
    subject: &'static str,
    /// The macros of the kernels that follow.
    defines: Vec<String>,
    operations: Vec<Operation>,
}

impl Builder<'_> {
    /// Adds a launch over `work` elements. `values` are for the kernel's first bindings, and `parms` for the rest.
    fn launch(
        &mut self,
        (name, source): (&'static str, &str),
        values: &[&Value],
        parms: &[Argument],
        work: usize,
    ) -> Result<()> {
        let options = Options {
            defines: self.defines.clone(),
            ..Options::default()
        };
        let kernel = internal_kernel(name, source, options)?;
        let operand =
            |(identity, &value): (usize, &&Value)| Some(Operand::in_place(identity, value.clone()));
        let mut operands = Vec::from_iter(values.iter().enumerate().map(operand));
        operands.resize(kernel.bindings.len(), None);
        let call = BlockCall {
            label: format!("{} of {}: {name}", self.subject, self.points.label()),
            kernel,
            block: 0,
            operands,
            domain: Domain::Elements(work),
            site: None,
            tile: None,
            parms: parms.to_vec(),
        };
        self.operations.extend(call.launches(self.graph)?);
        Ok(())
    }
}
