//! Decides where each node is printed: within another's expression, on a line of its own, or in a branch.
//!
//! A node's guard is the conditions that hold whenever it is needed. Where one condition guards enough
//! work, that work goes into a branch, which is taken if any lane needs it.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet, VecDeque};

use super::Dialect;
use super::stores::group_stores;
use crate::ir::recurse;
use crate::ssa::{Arithmetic, Function, Live, Op, Shapes, Value};

/// The cost that pays for a branch that all lanes take alike, and for one that tests a mask.
const UNIFORM_BRANCH: usize = 6;
const MASKED_BRANCH: usize = 14;
/// A branch looks for more of its work past so many other nodes.
const LONGEST_WAIT: usize = 64;
/// The most nodes in one expression.
const LONGEST_EXPRESSION: usize = 6;

/// A truth, and whether it must hold or must not.
pub(super) type Literal = (Value, bool);

pub(super) enum Item {
    Node(Value),
    Branch {
        literal: Literal,
        items: Vec<Item>,
        /// Its values that are needed behind it. A select has the arm that it is if the branch is not taken.
        escaping: Vec<(Value, Option<Value>)>,
    },
}

pub(super) struct Layout {
    /// These three have an entry for each scope.
    pub blocks: Vec<Vec<Item>>,
    pub phis: Vec<Vec<Value>>,
    pub exits: Vec<Vec<Value>>,
    /// These two have one for each node.
    pub is_inline: Vec<bool>,
    pub is_used: Vec<bool>,
    /// For a store that is printed, those that it makes in one go.
    pub stores: HashMap<Value, Vec<Value>>,
}

struct Planner<'a> {
    function: &'a Function,
    /// For each node, those that its text names.
    inputs: Vec<Vec<Value>>,
    /// For each node, the statements of its own scope that name it, or have a loop that does.
    users: Vec<Vec<Value>>,
    guards: Vec<Vec<Literal>>,
    is_inline: Vec<bool>,
}

pub(super) fn literal(function: &Function, truth: Value) -> Literal {
    match function.parts(truth) {
        (Op::Not, &[opposite]) => (opposite, false),
        _ => (truth, true),
    }
}

impl Layout {
    pub fn new(function: &Function, live: &Live, shapes: &Shapes, dialect: Dialect) -> Self {
        let (count, stores) = (
            function.nodes.len(),
            group_stores(function, live, shapes, dialect),
        );
        let mut planner = Planner {
            function,
            inputs: vec![Vec::new(); count],
            users: vec![Vec::new(); count],
            guards: vec![Vec::new(); count],
            is_inline: vec![false; count],
        };
        let nodes = planner.find_inputs(live, &stores);
        planner.find_guards(&nodes, live, shapes);
        let mut is_used = vec![false; count];
        nodes
            .iter()
            .flat_map(|node| &planner.inputs[node.0])
            .for_each(|input| is_used[input.0] = true);
        planner.is_inline = planner.inline(&nodes);
        let is_inline = planner.is_inline.clone();
        let scopes = live.blocks.len();
        let (mut statements, mut phis, mut exits) = (
            vec![Vec::new(); scopes],
            vec![Vec::new(); scopes],
            vec![Vec::new(); scopes],
        );
        for &value in nodes.iter().filter(|value| !is_inline[value.0]) {
            let list = match function[value].op {
                Op::Phi | Op::Counter => &mut phis,
                Op::Exit => &mut exits,
                _ => &mut statements,
            };
            list[function[value].scope.0].push(value);
            planner.note_uses(value, live);
        }
        let blocks = statements
            .iter()
            .map(|block| planner.arrange(block, &[]))
            .collect();
        Self {
            blocks,
            phis,
            exits,
            is_inline,
            is_used,
            stores,
        }
    }
}

impl Planner<'_> {
    /// Gives the nodes that are printed, in order. A predicate is printed by its conjuncts, and an index by its terms.
    fn find_inputs(&mut self, live: &Live, stores: &HashMap<Value, Vec<Value>>) -> Vec<Value> {
        let function = self.function;
        let of = |value: Value| -> Vec<Value> {
            let (op, operands) = function.parts(value);
            let each = |(number, &operand): (usize, &Value)| match op {
                Op::Counter => Vec::new(),
                _ if op.access().is_some_and(|(_, index)| index == number) => function
                    .affine(operand)
                    .terms
                    .into_iter()
                    .map(|term| term.0)
                    .collect(),
                _ if matches!(op, Op::Loop(_)) || op.has_effect() && number == 0 => {
                    function.conjuncts(operand)
                }
                _ => vec![operand],
            };
            operands.iter().enumerate().flat_map(each).collect()
        };
        let is_root = |value: &Value| match function[*value].op {
            Op::Store(_) => stores.contains_key(value),
            ref op => op.has_effect() || matches!(op, Op::Loop(_) | Op::Counter),
        };
        let (mut waiting, mut seen) = (
            Vec::from_iter(live.nodes().into_iter().filter(is_root)),
            HashSet::new(),
        );
        while let Some(value) = waiting.pop() {
            if seen.insert(value) {
                let members = stores
                    .get(&value)
                    .map_or(std::slice::from_ref(&value), Vec::as_slice);
                self.inputs[value.0] = members.iter().flat_map(|&member| of(member)).collect();
                waiting.extend(&self.inputs[value.0]);
            }
        }
        let mut nodes = Vec::from_iter(seen);
        nodes.sort_unstable();
        nodes
    }

    /// The statement of the scope of `input` that `user` is, or is within. What a loop takes at its end, none is.
    fn holder(&self, user: Value, input: Value, live: &Live) -> Option<Value> {
        let (function, mut user) = (self.function, user);
        if function[user].op == Op::Exit {
            user = function[user].operands[0];
        }
        let is_at_end =
            function[user].op == Op::Phi && function[user].scope == function[input].scope;
        while function[user].scope != function[input].scope {
            user = live.loops[function[user].scope.0]?;
        }
        (!is_at_end).then_some(user)
    }

    fn find_guards(&mut self, nodes: &[Value], live: &Live, shapes: &Shapes) {
        let function = self.function;
        let literals = |truth: Value| {
            Vec::from_iter(
                function
                    .conjuncts(truth)
                    .into_iter()
                    .map(|conjunct| literal(function, conjunct)),
            )
        };
        let mut demands: Vec<Option<Vec<Literal>>> = vec![None; function.nodes.len()];
        // A phi's next value comes after it, and is always needed.
        for &phi in nodes.iter().filter(|&&value| function[value].op == Op::Phi) {
            demands[function[phi].operands[1].0] = Some(Vec::new());
        }
        let mut costs = HashMap::<Literal, usize>::new();
        for &value in nodes.iter().rev() {
            let (op, operands) = function.parts(value);
            let mut guard = match op {
                Op::Barrier | Op::Exit => Vec::new(),
                Op::Loop(_) => literals(operands[0]),
                _ if op.has_effect() => literals(operands[0]),
                _ => demands[value.0].take().unwrap_or_default(),
            };
            guard.retain(|literal| literal.0 < value && !function[literal.0].op.is_constant());
            guard.sort_unstable();
            guard.dedup();
            self.guards[value.0] = guard;
            for &input in &self.inputs[value.0] {
                let holder = self.holder(value, input, live);
                let mut demand = holder.map_or(Vec::new(), |holder| self.guards[holder.0].clone());
                match (op, operands) {
                    _ if holder != Some(value) => {}
                    (Op::Select, &[condition, then, _]) if input == then && input != condition => {
                        demand.extend(literals(condition))
                    }
                    (Op::Select, &[condition, _, _]) if input != condition => {
                        demand.push((condition, false))
                    }
                    (Op::Binary(Arithmetic::And), &[first, _])
                        if input != first && function[first].kind == crate::ssa::Kind::Truth =>
                    {
                        demand.push(literal(function, first));
                    }
                    _ => {}
                }
                let known = demands[input.0].get_or_insert_with(|| demand.clone());
                known.retain(|literal| demand.contains(literal));
            }
            let cost = match op {
                // It has a test in any case. As a branch, that takes in the selects of its results.
                Op::Loop(_) => UNIFORM_BRANCH,
                Op::Barrier | Op::Exit => 0,
                _ => op.cost(function[value].kind),
            };
            for &literal in &self.guards[value.0] {
                *costs.entry(literal).or_default() += cost;
            }
        }
        let printed: HashSet<Value> = nodes.iter().copied().collect();
        let pays = |literal: &Literal| {
            printed.contains(&literal.0)
                && costs[literal]
                    >= if shapes.is_uniform(literal.0) {
                        UNIFORM_BRANCH
                    } else {
                        MASKED_BRANCH
                    }
        };
        for value in nodes {
            let guard = &mut self.guards[value.0];
            guard.retain(pays);
            // What guards more work is tested first.
            guard.sort_by_key(|literal| Reverse(costs[literal]));
        }
    }

    /// Says which nodes are printed within their users, and gives those their inputs.
    fn inline(&mut self, nodes: &[Value]) -> Vec<bool> {
        let (function, count) = (self.function, self.function.nodes.len());
        let (mut users, mut sizes) = (vec![Vec::new(); count], vec![1; count]);
        for &user in nodes {
            self.inputs[user.0]
                .iter()
                .for_each(|input| users[input.0].push(user));
            self.guards[user.0]
                .iter()
                .for_each(|literal| users[literal.0.0].push(literal.0));
        }
        let mut is_inline = vec![false; count];
        for &value in nodes {
            let (node, mut inputs) = (&function[value], Vec::new());
            for input in std::mem::take(&mut self.inputs[value.0]) {
                if is_inline[input.0] {
                    inputs.extend(&self.inputs[input.0]);
                    sizes[value.0] += sizes[input.0];
                } else {
                    inputs.push(input);
                }
            }
            self.inputs[value.0] = inputs;
            let is_plain = |op: &Op| {
                !op.is_ordered()
                    && !matches!(
                        op,
                        Op::Phi | Op::Counter | Op::Pin | Op::Load(_) | Op::Across(_)
                    )
            };
            is_inline[value.0] = match (&node.op, &users[value.0][..]) {
                (Op::Integer(_) | Op::Real(_) | Op::Input(_) | Op::Size(_) | Op::Lane, _) => {
                    sizes[value.0] = 0;
                    true
                }
                // Within a sum, the device's compiler would fuse it.
                (Op::Binary(Arithmetic::Multiply), _) if node.kind.is_float() => false,
                _ if self.ends_branch(value) => false,
                (_, &[user])
                    if self.ends_branch(user) && self.guards[user.0] == self.guards[value.0] =>
                {
                    false
                }
                (op, &[user]) => {
                    is_plain(op)
                        && is_plain(&function[user].op)
                        && user != value
                        && node.name.is_none()
                        && sizes[value.0] < LONGEST_EXPRESSION
                        && (function[user].scope, &self.guards[user.0])
                            == (node.scope, &self.guards[value.0])
                }
                _ => false,
            };
        }
        is_inline
    }

    /// The arm that `value` is unless `literal` holds, if it is a select that has one.
    fn fallback(&self, value: Value, literal: Literal) -> Option<Value> {
        let (Op::Select, &[condition, then, otherwise]) = self.function.parts(value) else {
            return None;
        };
        let mut conjuncts = self.function.conjuncts(condition).into_iter();
        match literal == (condition, false) {
            true => Some(then),
            false => conjuncts
                .any(|own| self::literal(self.function, own) == literal)
                .then_some(otherwise),
        }
    }

    /// Whether `value` is a select with an arm that goes into a branch. It can then be an assignment there.
    fn ends_branch(&self, value: Value) -> bool {
        let (Op::Select, [_, arms @ ..]) = self.function.parts(value) else {
            return false;
        };
        let mut literals = arms.iter().flat_map(|arm| &self.guards[arm.0]);
        literals.any(|&literal| self.fallback(value, literal).is_some())
    }

    /// The statement that gives `value` its value.
    fn statement_of(&self, value: Value) -> Value {
        match self.function.parts(value) {
            (Op::Exit, &[the_loop, _]) => the_loop,
            _ => value,
        }
    }

    fn note_uses(&mut self, user: Value, live: &Live) {
        let tested = self.guards[user.0].iter().map(|literal| literal.0);
        for input in Vec::from_iter(self.inputs[user.0].iter().copied().chain(tested)) {
            let holder = self.holder(user, input, live);
            let input = self.statement_of(input);
            self.users[input.0].push(holder.unwrap_or(Value::FALSE));
        }
    }

    /// `statements`, with a branch around each run that has a guard beyond those that are `tested`.
    fn arrange(&self, statements: &[Value], tested: &[Literal]) -> Vec<Item> {
        let (mut items, mut rest) = (Vec::new(), VecDeque::from_iter(statements.iter().copied()));
        while let Some(&first) = rest.front() {
            let Some(&literal) = self.guards[first.0]
                .iter()
                .find(|literal| !tested.contains(literal))
            else {
                items.push(Item::Node(first));
                rest.pop_front();
                continue;
            };
            let (before, run) = self.take_run(&mut rest, literal);
            items.extend(recurse(|| self.arrange(&before, tested)));
            let escapes = |value: &Value| {
                !matches!(self.function[*value].op, Op::Loop(_))
                    && self.users[value.0]
                        .iter()
                        .any(|user| run.binary_search(user).is_err())
            };
            items.push(Item::Branch {
                literal,
                escaping: Vec::from_iter(run.iter().copied().filter(escapes).map(|value| {
                    let is_guarded = self.guards[value.0].contains(&literal);
                    (value, self.fallback(value, literal).filter(|_| !is_guarded))
                })),
                items: recurse(|| self.arrange(&run, &[tested, &[literal]].concat())),
            });
        }
        items
    }

    /// Takes from `rest` the run that `literal` guards, and what lies among it and can go before it.
    /// What needs the run stays, to go behind it.
    fn take_run(&self, rest: &mut VecDeque<Value>, literal: Literal) -> (Vec<Value>, Vec<Value>) {
        let [mut before, mut run, mut behind] = [const { Vec::new() }; 3];
        let [mut needs_run, mut needs_behind] = [(); 2].map(|()| HashSet::<Value>::new());
        let mut taken = 0;
        for (number, &value) in rest.iter().enumerate() {
            let is_ready = |arm: Value| {
                let named = if self.is_inline[arm.0] {
                    &self.inputs[arm.0][..]
                } else {
                    &[arm][..]
                };
                named
                    .iter()
                    .all(|&input| run.binary_search(&self.statement_of(input)).is_err())
            };
            let belongs = self.guards[value.0].contains(&literal)
                || needs_run.contains(&value)
                    && self.fallback(value, literal).is_some_and(is_ready);
            let is_late = needs_behind.contains(&value);
            if belongs && !is_late {
                run.push(value);
                needs_run.extend(&self.users[value.0]);
                taken = number + 1;
            } else if self.function[value].op.is_ordered() || number - taken > LONGEST_WAIT {
                break;
            } else if is_late || needs_run.contains(&value) {
                behind.push(value);
                needs_behind.extend(&self.users[value.0]);
            } else {
                before.push(value);
            }
        }
        let passed = HashSet::<Value>::from_iter(rest.drain(..taken));
        before.retain(|value| passed.contains(value));
        let behind = behind
            .into_iter()
            .rev()
            .filter(|value| passed.contains(value));
        behind.for_each(|value| rest.push_front(value));
        (before, run)
    }
}
