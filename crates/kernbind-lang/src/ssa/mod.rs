//! The form in which schedules are built: predicated SSA on single numbers.
//!
//! [`flatten`] inlines every call, takes vectors and structs apart, and turns branches into
//! selects and predicates. What is left is one list of nodes, each after its operands, in which only loops
//! nest. A pure node is made once, and belongs to the innermost loop that it depends on. Every node may be
//! evaluated at any time, so [`print`] is free to put branches back where they pay, and to run several
//! elements side by side in the lanes of a vector. A nest keeps a node from being evaluated early, as a load from a tile must
//! be, by making it depend on an [`Op::Pin`].

mod bounds;
mod build;
mod copy;
mod flatten;
mod op;
mod print;
mod shape;

use std::collections::{BTreeSet, HashMap};
use std::ops::Index;

use kernbind_types::Scalar;

pub(crate) use self::bounds::{Bounds, Number, Position};
pub(crate) use self::build::Affine;
pub(crate) use self::copy::{Copier, Element, Site};
pub(crate) use self::flatten::{Obstacle, Signature, flatten};
pub(crate) use self::op::{Arithmetic, Call, Combine, Kind, Memory, Op, Size};
pub(crate) use self::print::{Dialect, print};
pub(crate) use self::shape::{Shape, Shapes};
use crate::analysis::Interval;
use crate::ir::{Name, Space};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Value(pub usize);

/// The function's own body, or a loop's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Scope(pub usize);

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub op: Op,
    pub operands: Vec<Value>,
    pub kind: Kind,
    pub scope: Scope,
    /// Holds for an integer or a truth whenever it is evaluated, needed or not.
    pub range: Interval,
    /// Whether it comes of data rather than of positions, so that sums gain nothing by looking into it.
    pub is_data: bool,
    /// The first variable that held it.
    pub name: Option<Name>,
}

#[derive(Clone, Debug)]
pub(crate) struct Buffer {
    pub name: String,
    pub scalar: Scalar,
    pub space: Space,
    /// Its size, or that of one of the parts that `count` counts.
    pub bytes: usize,
    pub count: Option<Count>,
    pub origin: Origin,
}

/// The length of a buffer that is known only at the launch.
#[derive(Clone, Debug)]
pub(crate) struct Count {
    /// In terms of the parameters. It is 1 or more.
    pub expression: String,
    /// Whether every index into it is known to be in range all the same.
    pub is_clamped: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Origin {
    /// One of the kernel's parameters.
    Parameter,
    /// The same, of which the launch stores every number that it reaches.
    Filled,
    /// An array of one element's own.
    Declared,
    /// An array that a nest declares for all the elements of a work-item or a group.
    Shared,
    /// A table of these constants.
    Table(Vec<Op>),
}

#[derive(Clone, Debug)]
pub(crate) struct Function {
    pub nodes: Vec<Node>,
    pub buffers: Vec<Buffer>,
    /// How many elements there are along each axis, or the most there may be if `sides` has the number.
    pub extent: [usize; 3],
    pub sides: [Option<Size>; 3],
    /// The loops that the device's compiler is asked to unroll, and how far.
    unrolled: HashMap<Scope, usize>,
    /// For each scope, the one around it. Inner scopes have higher numbers.
    parents: Vec<Scope>,
    /// Where effects are being added.
    scope: Scope,
    pure: HashMap<(Op, Vec<Value>, Kind), Value>,
}

impl Value {
    pub const FALSE: Self = Self(0);
    pub const TRUE: Self = Self(1);
}

impl Scope {
    pub const ROOT: Self = Self(0);
}

impl Index<Value> for Function {
    type Output = Node;

    fn index(&self, value: Value) -> &Node {
        &self.nodes[value.0]
    }
}

impl Buffer {
    /// An array of `length` numbers that the kernel declares.
    pub fn declared(name: String, space: Space, scalar: Scalar, length: usize) -> Self {
        Self {
            name,
            scalar,
            space,
            bytes: length * scalar.size(),
            count: None,
            origin: Origin::Declared,
        }
    }
}

/// The nodes that a function's effects need.
pub(crate) struct Live {
    /// For each scope, its nodes in order.
    pub blocks: Vec<Vec<Value>>,
    /// For each node, how many of those have it as an operand.
    pub uses: Vec<usize>,
    /// For each scope, the node of its loop.
    pub loops: Vec<Option<Value>>,
}

impl Live {
    /// All of them in order.
    pub fn nodes(&self) -> Vec<Value> {
        let mut nodes = self.blocks.concat();
        nodes.sort_unstable();
        nodes
    }
}

impl Function {
    pub fn new(buffers: Vec<Buffer>, extent: [usize; 3]) -> Self {
        let mut function = Self {
            nodes: Vec::new(),
            buffers,
            extent,
            sides: Default::default(),
            unrolled: HashMap::new(),
            parents: vec![Scope::ROOT],
            scope: Scope::ROOT,
            pure: HashMap::new(),
        };
        for truth in [0, 1] {
            function.integer(Kind::Truth, truth);
        }
        function
    }

    /// The element's position, for a function of one element.
    pub fn position(&mut self) -> [Value; 3] {
        [0, 1, 2].map(|axis| self.index(Op::Position(axis), self.extent[axis]))
    }

    /// An empty function with the same buffers and elements.
    pub fn blank(&self) -> Self {
        Self {
            sides: self.sides.clone(),
            ..Self::new(self.buffers.clone(), self.extent)
        }
    }

    /// Whether the number of elements is known only at the launch.
    pub fn is_general(&self) -> bool {
        self.sides.iter().any(Option::is_some)
    }

    /// How many elements `source` has along each axis.
    pub fn sides_of(&mut self, source: &Self) -> [Value; 3] {
        [0, 1, 2].map(|axis| match &source.sides[axis] {
            Some(size) => self.add(&Op::Size(size.clone()), &[], Kind::Int),
            None => self.int(source.extent[axis]),
        })
    }

    /// The operation and operands of a node, for matching.
    pub fn parts(&self, value: Value) -> (&Op, &[Value]) {
        (&self[value].op, &self[value].operands)
    }

    /// `scope`, and each one around it.
    pub fn enclosing(&self, scope: Scope) -> impl Iterator<Item = Scope> {
        let parent = |&scope: &Scope| (scope != Scope::ROOT).then(|| self.parents[scope.0]);
        std::iter::successors(Some(scope), parent)
    }

    /// Adds `buffer`, and gives the way to its numbers.
    pub fn add_buffer(&mut self, buffer: Buffer) -> Memory {
        let scalar = buffer.scalar;
        self.buffers.push(buffer);
        Memory {
            buffer: self.buffers.len() - 1,
            scalar,
        }
    }

    /// Adds an array of `length` numbers that a nest needs.
    pub fn add_shared(&mut self, space: Space, scalar: Scalar, length: usize) -> Memory {
        let name = format!("kb_shared_{}", self.buffers.len());
        self.add_buffer(Buffer {
            origin: Origin::Shared,
            ..Buffer::declared(name, space, scalar, length)
        })
    }

    /// Whether `value` is read from a private array, of which each element has its own.
    pub fn reads_own_array(&self, value: Value) -> bool {
        matches!(self[value].op, Op::Read(memory) if self.buffers[memory.buffer].space == Space::Private)
    }

    /// Whether `value` follows from the arguments alone.
    pub fn is_fixed_at_launch(&self, value: Value) -> bool {
        self.cone(value).into_iter().all(|part| {
            let node = &self[part];
            node.scope == Scope::ROOT
                && !node.op.is_ordered()
                && !matches!(node.op, Op::Position(_))
        })
    }

    /// How many numbers there are at least in `memory`.
    pub fn length(&self, memory: Memory) -> i128 {
        (self.buffers[memory.buffer].bytes / memory.scalar.size()) as i128
    }

    /// `value` and all that it is made of, in order.
    pub fn cone(&self, value: Value) -> BTreeSet<Value> {
        let (mut found, mut waiting) = (BTreeSet::from([value]), vec![value]);
        while let Some(value) = waiting.pop() {
            waiting.extend(
                self[value]
                    .operands
                    .iter()
                    .filter(|&&operand| found.insert(operand)),
            );
        }
        found
    }

    pub fn live(&self) -> Live {
        let mut live = Live {
            blocks: vec![Vec::new(); self.parents.len()],
            uses: vec![0; self.nodes.len()],
            loops: vec![None; self.parents.len()],
        };
        let mut waiting = Vec::new();
        for (number, node) in self.nodes.iter().enumerate() {
            match node.op {
                Op::Loop(body) => live.loops[body.0] = Some(Value(number)),
                _ if node.op.has_effect() => waiting.push(Value(number)),
                _ => {}
            }
        }
        let mut is_live = vec![false; self.nodes.len()];
        while let Some(value) = waiting.pop() {
            if !std::mem::replace(&mut is_live[value.0], true) {
                let node = &self[value];
                waiting.extend(node.operands.iter().chain(&live.loops[node.scope.0]));
                (node.operands.iter()).for_each(|operand| live.uses[operand.0] += 1);
            }
        }
        for number in (0..self.nodes.len()).filter(|&number| is_live[number]) {
            live.blocks[self.nodes[number].scope.0].push(Value(number));
        }
        live
    }

    /// For each node, whether elements may differ in it.
    pub fn varying(&self, live: &Live) -> Vec<bool> {
        self.dependents(live, |value| {
            matches!(
                self[value].op,
                Op::Position(_) | Op::Read(_) | Op::Atomic(..) | Op::Neighbour(..)
            )
        })
    }

    /// For each node, whether it depends on those that `is_source` picks, by data or by how often a loop goes round.
    pub fn dependents(&self, live: &Live, is_source: impl Fn(Value) -> bool) -> Vec<bool> {
        let (nodes, mut depends) = (live.nodes(), vec![false; self.nodes.len()]);
        loop {
            let mut has_changed = false;
            for &value in &nodes {
                let deciders = match self.parts(value) {
                    (Op::Counter, _) => &[],
                    (Op::Loop(_), operands) => &operands[1..],
                    (_, operands) => operands,
                };
                if !depends[value.0]
                    && (is_source(value) || deciders.iter().any(|decider| depends[decider.0]))
                {
                    (depends[value.0], has_changed) = (true, true);
                }
            }
            if !has_changed {
                return depends;
            }
        }
    }
}
