//! The typed form of a kernel: trees of nodes with structured control flow.
//!
//! Statements and expressions are both [`Node`]s, and all lie in one arena. So an analysis keeps
//! its facts in a list beside them, and a transform replaces a node where it lies. Macros,
//! typedefs, overloads and `sizeof` are gone, every conversion is a node, and no function calls
//! itself. [`emit`](crate::emit) is its printer.

mod build;
mod constant;
mod memory;
mod op;
mod types;
mod verify;

use std::collections::{BTreeSet, HashSet};
use std::ops::{Index, IndexMut};
use std::sync::Arc;

pub(crate) use constant::{apply, wrap};
pub(crate) use memory::{Address, Touch};
pub(crate) use op::{Binary, Effect, Op, Run, Unary};
pub(crate) use types::{Member, Qualified, Record, Space, Type, integer_of, limits};

use crate::source::Span;

pub(crate) type Name = Arc<str>;

/// All the code that one entry point reaches.
#[derive(Clone, Debug, Default)]
pub(crate) struct Program {
    pub nodes: Vec<Node>,
    pub variables: Vec<Variable>,
    pub functions: Vec<Function>,
    pub records: Vec<Record>,
    pub entry: FunctionId,
    /// The extensions that `#pragma OPENCL EXTENSION` enables.
    pub extensions: Vec<String>,
}

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub op: Op,
    pub operands: Vec<Id>,
    pub ty: Type,
    /// The user's text. Within the library, that is the call that led there.
    pub span: Span,
}

#[derive(Clone, Debug)]
pub(crate) struct Variable {
    pub name: Name,
    pub ty: Qualified,
    pub lifetime: Lifetime,
    /// The value that it starts with, if it has no [`Op::Declare`] or is `const`.
    pub initial: Option<Id>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lifetime {
    /// A parameter, or what an [`Op::Declare`] declares.
    Block,
    /// One of ours, within one expression.
    Temporary,
    /// One for each element, which any function may name until [`lift`](crate::transform::lift) has run.
    Entry,
    /// A constant at file scope.
    Program,
}

#[derive(Clone, Debug)]
pub(crate) struct Function {
    pub name: Name,
    pub parameters: Vec<VariableId>,
    pub result: Type,
    pub body: Id,
    /// Those that the device's compiler must see, such as `reqd_work_group_size(8, 8, 1)`.
    pub attributes: Vec<String>,
    pub is_library: bool,
    pub span: Span,
}

macro_rules! arena {
    ($id:ident, $list:ident, $item:ty, $add:ident) => {
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub(crate) struct $id(pub usize);

        impl Index<$id> for Program {
            type Output = $item;

            fn index(&self, id: $id) -> &$item {
                &self.$list[id.0]
            }
        }

        impl IndexMut<$id> for Program {
            fn index_mut(&mut self, id: $id) -> &mut $item {
                &mut self.$list[id.0]
            }
        }

        impl Program {
            pub fn $add(&mut self, item: $item) -> $id {
                self.$list.push(item);
                $id(self.$list.len() - 1)
            }
        }
    };
}

arena!(Id, nodes, Node, add_node);
arena!(VariableId, variables, Variable, add_variable);
arena!(FunctionId, functions, Function, add_function);
arena!(RecordId, records, Record, add_record);

/// Runs one level of a recursion over the user's text, on more stack if little is left.
pub(crate) fn recurse<T>(level: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 10, 4 << 20, level)
}

impl Program {
    /// The operation and operands of a node, for matching.
    pub fn parts(&self, id: Id) -> (&Op, &[Id]) {
        (&self[id].op, &self[id].operands)
    }

    /// The nodes of the tree at `root`, each after its operands.
    pub fn tree(&self, root: Id) -> Vec<Id> {
        let (mut order, mut waiting) = (Vec::new(), vec![root]);
        while let Some(id) = waiting.pop() {
            order.push(id);
            waiting.extend(&self[id].operands);
        }
        order.reverse();
        order
    }

    /// The functions that the entry reaches, each after those that it calls.
    pub fn reached_functions(&self) -> Vec<FunctionId> {
        let mut is_seen = vec![false; self.functions.len()];
        let (mut order, mut waiting) = (Vec::new(), vec![(self.entry, false)]);
        while let Some((function, is_done)) = waiting.pop() {
            if is_done {
                order.push(function);
            } else if !std::mem::replace(&mut is_seen[function.0], true) {
                waiting.push((function, true));
                for id in self.tree(self[function].body).into_iter().rev() {
                    if let Op::Call(callee) = self[id].op {
                        waiting.push((callee, false));
                    }
                }
            }
        }
        order
    }

    /// The nodes of those functions.
    pub fn reached_nodes(&self) -> Vec<Id> {
        let functions = self.reached_functions().into_iter();
        functions
            .flat_map(|function| self.tree(self[function].body))
            .collect()
    }

    /// The nodes of those that the user wrote.
    pub fn user_nodes(&self) -> Vec<Id> {
        let functions = self.reached_functions().into_iter();
        let written = functions.filter(|&function| !self[function].is_library);
        written
            .flat_map(|function| self.tree(self[function].body))
            .collect()
    }

    /// Those of `nodes` that stand as statements, so that their values are not used.
    pub fn statements(&self, nodes: &[Id]) -> HashSet<Id> {
        let blocks = nodes.iter().filter(|&&id| self[id].op == Op::Block);
        blocks
            .flat_map(|&block| self[block].operands.clone())
            .collect()
    }

    /// The constants at file scope that the entry reaches, each after those that its value names.
    pub fn reached_constants(&self) -> Vec<VariableId> {
        let named = |nodes: Vec<Id>| {
            let constants = nodes.into_iter().filter_map(|id| match self[id].op {
                Op::Variable(variable) if self[variable].lifetime == Lifetime::Program => {
                    Some(variable)
                }
                _ => None,
            });
            let in_order = BTreeSet::from_iter(constants).into_iter();
            in_order.rev().map(|constant| (constant, false))
        };
        let (mut order, mut seen) = (Vec::new(), HashSet::new());
        let mut waiting = Vec::from_iter(named(self.reached_nodes()));
        while let Some((constant, is_done)) = waiting.pop() {
            if is_done {
                order.push(constant);
            } else if seen.insert(constant) {
                waiting.push((constant, true));
                let value = self[constant].initial.map(|root| self.tree(root));
                waiting.extend(named(value.unwrap_or_default()));
            }
        }
        order
    }

    /// Whether evaluating the tree at `root` may change anything.
    pub fn has_effects(&self, root: Id) -> bool {
        self.tree(root)
            .into_iter()
            .any(|id| self[id].op.has_effect())
    }

    /// Whether the node is a part that was left out.
    pub fn is_nothing(&self, id: Id) -> bool {
        matches!(self.parts(id), (Op::Block, []))
    }

    /// The value under any conversions.
    pub fn unconverted(&self, mut id: Id) -> Id {
        while let (Op::Convert { .. }, &[inner]) = self.parts(id) {
            id = inner;
        }
        id
    }
}
