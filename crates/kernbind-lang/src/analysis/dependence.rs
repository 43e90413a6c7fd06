//! What depends on given values, by data or by control. What does not depend on the element is uniform.

use std::collections::{HashMap, HashSet};

use super::{Object, Pointers};
use crate::ir::{Address, Effect, FunctionId, Id, Op, Program, Space, VariableId, recurse};
use crate::kernel::{Access, Binding, Kind, is_uniform_global};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Fact {
    /// The node's value depends on the sources. For a loop: how often it goes round.
    Value(Id),
    /// Whether the node is reached does.
    Control(Id),
    Memory(Object),
    Result(FunctionId),
    Called(FunctionId),
    /// A `goto` does, and so may all that the function assigns.
    Jumps(FunctionId),
}

pub(crate) struct Dependence(HashSet<Fact>);

struct Walk<'a> {
    program: &'a Program,
    pointers: &'a Pointers,
    is_source: &'a dyn Fn(Id) -> bool,
    facts: HashSet<Fact>,
    function: FunctionId,
    /// How deep in the tree the walk is, and the innermost branch that depends on the sources.
    depth: usize,
    branch: Option<usize>,
    /// Whether a `return` before this point depends on them.
    may_have_left: bool,
    declared_at: HashMap<VariableId, usize>,
    /// The loops and switches that are open, with their depths.
    breakable: Vec<(Id, usize)>,
}

impl Dependence {
    /// What may differ from element to element.
    pub fn on_element(program: &Program, pointers: &Pointers, bindings: &[Binding]) -> Self {
        Self::on(program, pointers, &|id| match &program[id].op {
            Op::Global(name) => !is_uniform_global(name),
            Op::Access(binding, method)
                if matches!(bindings[*binding].kind, Kind::Parm)
                    || bindings[*binding].kind.is_detail() =>
            {
                false
            }
            Op::Access(_, method) => {
                method.access == Access::ReadOwn || ["tuple", "dCdx", "dCdy"].contains(&method.name)
            }
            Op::Builtin(name, Effect::WorkItem | Effect::Group) => name.ends_with("_id"),
            Op::Builtin(_, Effect::Atomic) | Op::Opaque(_) => true,
            Op::Variable(variable) => program[*variable].ty.space == Some(Space::Local),
            _ => false,
        })
    }

    /// What depends on the nodes that `is_source` picks.
    pub fn on(program: &Program, pointers: &Pointers, is_source: &dyn Fn(Id) -> bool) -> Self {
        let mut functions = program.reached_functions();
        let mut walk = Walk {
            program,
            pointers,
            is_source,
            facts: HashSet::new(),
            function: program.entry,
            depth: 0,
            branch: None,
            may_have_left: false,
            declared_at: HashMap::new(),
            breakable: Vec::new(),
        };
        loop {
            let known = walk.facts.len();
            functions.reverse();
            for &function in &functions {
                (walk.function, walk.may_have_left) = (function, false);
                walk.branch = walk
                    .facts
                    .contains(&Fact::Jumps(function))
                    .then_some(usize::MAX);
                walk.visit(program[function].body);
            }
            if walk.facts.len() == known {
                return Self(walk.facts);
            }
        }
    }

    /// Whether the node's value depends on them, or for a loop, how often it goes round.
    pub fn decides_value(&self, id: Id) -> bool {
        self.0.contains(&Fact::Value(id))
    }

    /// Whether it depends on them that the node is reached.
    pub fn decides_control(&self, id: Id) -> bool {
        self.0.contains(&Fact::Control(id))
    }
}

impl Walk<'_> {
    fn note(&mut self, fact: Fact, holds: bool) {
        self.facts.extend(holds.then_some(fact));
    }

    fn is_controlled(&self) -> bool {
        self.branch.is_some()
            || self.may_have_left
            || self.facts.contains(&Fact::Called(self.function))
    }

    /// Visits `ids`, in a branch if `is_branch`. Says whether any of their values depends on the sources.
    fn visit_all(&mut self, ids: &[Id], is_branch: bool) -> bool {
        let outer = self.branch;
        self.branch = outer.max(is_branch.then_some(self.depth));
        let depends = ids.iter().fold(false, |any, &id| self.visit(id) | any);
        self.branch = outer;
        depends
    }

    fn visit(&mut self, id: Id) -> bool {
        self.note(Fact::Control(id), self.is_controlled());
        self.depth += 1;
        let depends = recurse(|| self.evaluate(id)) || (self.is_source)(id);
        self.depth -= 1;
        self.note(Fact::Value(id), depends);
        depends
    }

    fn evaluate(&mut self, id: Id) -> bool {
        let program = self.program;
        match program.parts(id) {
            (op @ (Op::If | Op::Select | Op::Binary(_)), [condition, rest @ ..]) => {
                let decides = self.visit(*condition);
                self.visit_all(
                    rest,
                    decides && !matches!(op, Op::Binary(operator) if !operator.is_logical()),
                ) | decides
            }
            (op @ (Op::For(_) | Op::DoWhile(_) | Op::Switch), parts) => {
                let (start, parts) = parts.split_at(usize::from(matches!(op, Op::For(_))));
                self.visit_all(start, false);
                self.breakable.push((id, self.depth));
                // What the start declares lies outside the rounds.
                self.depth += 2;
                self.visit_all(parts, self.facts.contains(&Fact::Value(id)));
                self.depth -= 2;
                self.breakable.pop();
                let condition = parts[usize::from(matches!(op, Op::DoWhile(_)))];
                self.facts.contains(&Fact::Value(condition))
            }
            (op @ (Op::Break | Op::Continue), _) => {
                let target = self
                    .breakable
                    .iter()
                    .rfind(|&&(target, _)| *op == Op::Break || program[target].op.is_loop());
                if let Some(&(target, depth)) = target {
                    self.note(Fact::Value(target), self.branch > Some(depth));
                }
                false
            }
            (Op::Goto(_), _) => {
                self.note(Fact::Jumps(self.function), self.branch.is_some());
                false
            }
            (Op::Return, value) => {
                let depends = self.visit_all(value, false) || self.branch.is_some();
                self.note(Fact::Result(self.function), depends);
                self.may_have_left |= self.branch.is_some();
                for (target, depth) in self.breakable.clone() {
                    self.note(Fact::Value(target), self.branch > Some(depth));
                }
                false
            }
            (&Op::Declare(variable), value) => {
                self.declared_at.insert(variable, self.depth);
                let depends = self.visit_all(value, false);
                self.note(Fact::Memory(Object::Variable(variable)), depends);
                false
            }
            (&Op::Call(callee), arguments) => {
                for (&argument, &parameter) in arguments.iter().zip(&program[callee].parameters) {
                    let depends = self.visit(argument);
                    self.note(Fact::Memory(Object::Variable(parameter)), depends);
                }
                self.note(Fact::Called(callee), self.is_controlled());
                self.facts.contains(&Fact::Result(callee))
            }
            (op, operands) => {
                let depends = self.visit_all(operands, false);
                let is_loaded = |walk: &Self, reach: Address| {
                    walk.pointers
                        .objects(reach)
                        .into_iter()
                        .any(|object| walk.facts.contains(&Fact::Memory(object)))
                };
                match op {
                    Op::Variable(_) | Op::Deref | Op::Index => {
                        depends || is_loaded(self, program.reach(id))
                    }
                    Op::Address => program.path(operands[0]).any(|part| {
                        let mut finders = program[part]
                            .operands
                            .iter()
                            .filter(|&&operand| program.whole(part) != Some(operand));
                        finders.any(|&finder| self.facts.contains(&Fact::Value(finder)))
                    }),
                    Op::Assign(_) | Op::Step { .. } => {
                        self.store(program.reach(operands[0]), depends)
                    }
                    Op::Opaque(_) => {
                        self.facts.extend(
                            self.pointers
                                .reachable(operands)
                                .into_iter()
                                .map(Fact::Memory),
                        );
                        true
                    }
                    _ => program.touches_of_builtin(id).into_iter().fold(
                        depends,
                        |depends, touch| {
                            (touch.writes && self.store(touch.reach, depends))
                                | depends
                                | (touch.reads && is_loaded(self, touch.reach))
                        },
                    ),
                }
            }
        }
    }

    /// Notes a store of a value that `depends` on the sources or not, and gives that back.
    fn store(&mut self, reach: Address, depends: bool) -> bool {
        // A branch that holds a variable's whole life makes no difference among those that take it.
        let is_conditional = match reach {
            Address::Variable(variable) => {
                self.branch > Some(self.declared_at.get(&variable).copied().unwrap_or(0))
            }
            _ => self.is_controlled(),
        };
        for object in self.pointers.objects(reach) {
            self.note(
                Fact::Memory(object),
                (depends || is_conditional) && matches!(object, Object::Variable(_)),
            );
        }
        depends
    }
}
