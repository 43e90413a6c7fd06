//! The values that each integer and pointer can take, by abstract interpretation.
//!
//! The program is run on [`Number`]s in place of values: every branch, every call with its own arguments,
//! and each loop until nothing changes. A pointer's number is its offset in bytes within its object.
//! Bounds guards, stencil footprints and trip counts are all read off the result.

mod condition;
mod control;
mod number;
mod place;
mod value;

use std::collections::{BTreeMap, HashMap, HashSet};

use kernbind_types::Scalar;

use self::number::Position;
pub(crate) use self::number::{Interval, Number};
use super::{Object, Pointers};
use crate::front::Facts;
use crate::ir::{Address, FunctionId, Id, Lifetime, Op, Program, Space, Type, VariableId};
use crate::kernel::{Binding, Kind};

/// The steps after which the analysis gives up, and proves nothing. That is a few tenths of a second.
const FUEL: usize = 1 << 21;
/// A struct with more integers than this is not followed.
const MOST_LEAVES: usize = 64;

/// The integers and pointers in a value, in order. All of an array's elements share one set.
type Value = Vec<Number>;

#[derive(Clone, Debug, Default)]
pub(crate) struct Ranges {
    /// For each node that can be reached, all that it can be. Nothing, if the analysis gave up.
    values: Vec<Option<Value>>,
    /// For each load or store through a pointer, the offset of its first byte.
    addresses: HashMap<Id, Interval>,
    trips: HashMap<Id, Trips>,
}

/// How often a loop goes round.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Trips {
    pub most: Option<u64>,
    /// The part of all elements that may reach it.
    pub share: f64,
}

#[derive(Clone, PartialEq)]
struct State {
    position: Position,
    /// A variable that is not here may hold anything.
    variables: BTreeMap<VariableId, Value>,
}

struct Interpreter<'a> {
    program: &'a Program,
    bindings: &'a [Binding],
    facts: &'a Facts,
    has_worksets: bool,
    /// The variables that may change behind our back.
    untracked: HashSet<VariableId>,
    /// For each struct, the types of its leaves.
    record_leaves: Vec<Option<Vec<Scalar>>>,
    constants: HashMap<VariableId, Value>,
    /// For each parm that no element changes, a variable under which to keep what conditions say of it.
    parms: HashMap<usize, VariableId>,
    calls: HashMap<(FunctionId, Vec<Value>, Position), Value>,
    /// `None` where no element can be.
    state: Option<State>,
    frame: control::Frame,
    fuel: usize,
    ranges: Ranges,
}

impl Ranges {
    pub fn of(
        program: &Program,
        pointers: &Pointers,
        bindings: &[Binding],
        facts: &Facts,
        has_worksets: bool,
    ) -> Self {
        let nodes = program.reached_nodes();
        let stores = program
            .touches(&nodes)
            .into_iter()
            .filter(|touch| touch.writes && matches!(touch.reach, Address::Pointer { .. }));
        let handed = nodes
            .iter()
            .filter(|&&id| matches!(program[id].op, Op::Opaque(_)))
            .map(|&id| pointers.reachable(&program[id].operands));
        let changed = stores
            .map(|touch| pointers.objects(touch.reach))
            .chain(handed)
            .flatten();
        let shared = (0..program.variables.len())
            .map(VariableId)
            .filter(|&variable| program[variable].ty.space == Some(Space::Local));
        let as_variable = |object| {
            if let Object::Variable(variable) = object {
                Some(variable)
            } else {
                None
            }
        };
        let as_parm = |variable: VariableId| match program[program[variable].initial?].op {
            Op::Access(binding, _)
                if program[variable].lifetime == Lifetime::Entry
                    && bindings[binding].kind == Kind::Parm =>
            {
                Some((binding, variable))
            }
            _ => None,
        };
        let mut interpreter = Interpreter {
            program,
            bindings,
            facts,
            has_worksets,
            untracked: changed.filter_map(as_variable).chain(shared).collect(),
            record_leaves: vec![None; program.records.len()],
            constants: HashMap::new(),
            parms: (0..program.variables.len())
                .map(VariableId)
                .filter_map(as_parm)
                .collect(),
            calls: HashMap::new(),
            state: None,
            frame: control::Frame::default(),
            fuel: FUEL,
            ranges: Self {
                values: vec![None; program.nodes.len()],
                ..Self::default()
            },
        };
        interpreter.state = Some(State {
            position: interpreter.everywhere(),
            variables: BTreeMap::new(),
        });
        for constant in program.reached_constants() {
            let value = program[constant]
                .initial
                .map(|initial| interpreter.evaluate(initial));
            interpreter
                .constants
                .extend(value.map(|value| (constant, value)));
        }
        interpreter.call(program.entry, Vec::new());
        if interpreter.fuel == 0 {
            Self::default()
        } else {
            interpreter.ranges
        }
    }

    /// Whether the analysis came to an end.
    pub fn is_complete(&self) -> bool {
        !self.values.is_empty()
    }

    pub fn is_unreachable(&self, id: Id) -> bool {
        self.values.get(id.0) == Some(&None)
    }

    /// What is known of each lane of the node, if anything.
    pub fn numbers(&self, id: Id) -> Vec<Number> {
        self.values.get(id.0).cloned().flatten().unwrap_or_default()
    }

    pub fn number(&self, id: Id) -> Option<Number> {
        self.numbers(id).first().copied()
    }

    pub fn constant(&self, id: Id) -> Option<i128> {
        self.number(id)?.range.single()
    }

    /// Where the node, which is a [`Address::Pointer`]'s, starts within its object.
    pub fn address(&self, id: Id) -> Option<Interval> {
        self.addresses.get(&id).copied()
    }

    /// For a loop that can be reached.
    pub fn trips(&self, id: Id) -> Option<Trips> {
        let unknown = Trips {
            most: None,
            share: 1.0,
        };
        self.trips
            .get(&id)
            .copied()
            .or((!self.is_complete()).then_some(unknown))
    }
}

impl Interpreter<'_> {
    fn everywhere(&self) -> Position {
        self.facts
            .extent
            .map(|extent| Interval::new(0, extent.max(1) as i128 - 1))
    }

    fn position(&self) -> Position {
        self.state
            .as_ref()
            .map_or_else(|| self.everywhere(), |state| state.position)
    }

    /// Takes `steps` of fuel, and says whether any is left.
    fn spend(&mut self, steps: usize) -> bool {
        self.fuel = self.fuel.saturating_sub(steps);
        self.fuel > 0
    }

    /// The type of each number in a [`Value`] of `ty`.
    fn leaves(&mut self, ty: &Type) -> Vec<Scalar> {
        match ty {
            Type::Pointer(_) => vec![Scalar::I64],
            Type::Array(element, _) => self.leaves(element),
            Type::Record(id) if self.record_leaves[id.0].is_none() => {
                let record = &self.program[*id];
                let all: Vec<Scalar> = record
                    .members
                    .iter()
                    .flat_map(|member| self.leaves(&member.ty.ty))
                    .collect();
                self.record_leaves[id.0]
                    .insert(if record.is_union || all.len() > MOST_LEAVES {
                        Vec::new()
                    } else {
                        all
                    })
                    .clone()
            }
            Type::Record(id) => self.record_leaves[id.0].clone().unwrap_or_default(),
            _ => ty
                .scalar()
                .filter(|scalar| !scalar.is_float())
                .map_or(Vec::new(), |scalar| vec![scalar; ty.lanes()]),
        }
    }

    fn unknown(&mut self, ty: &Type) -> Value {
        self.leaves(ty).into_iter().map(Number::unknown).collect()
    }

    /// A null pointer is nowhere in particular.
    fn zero(&mut self, ty: &Type) -> Value {
        match self.program.holds_pointers(ty) {
            true => self.unknown(ty),
            false => vec![Number::of(0); self.leaves(ty).len()],
        }
    }

    /// Adds `value` to what node `id` is known to be at times.
    fn record(&mut self, id: Id, value: &Value) {
        let (everywhere, scalars) = (self.everywhere(), self.leaves(&self.program[id].ty));
        let exact: Value = value
            .iter()
            .zip(scalars)
            .map(|(number, scalar)| number.exact(scalar))
            .collect();
        let known = &mut self.ranges.values[id.0];
        *known = Some(known.as_ref().map_or(exact.clone(), |known| {
            either(known, &everywhere, &exact, &everywhere)
        }));
    }

    fn record_address(&mut self, id: Id, address: Number) {
        self.ranges
            .addresses
            .entry(id)
            .and_modify(|known| *known = known.hull(address.range))
            .or_insert(address.range);
    }

    /// The state of an element that came either way.
    fn merge(&mut self, one: Option<State>, other: Option<State>) -> Option<State> {
        let (Some(one), Some(other)) = (&one, &other) else {
            return one.or(other);
        };
        self.spend(one.variables.len() / 4);
        let both = |(&variable, value): (&VariableId, &Value)| {
            Some((
                variable,
                either(
                    value,
                    &one.position,
                    other.variables.get(&variable)?,
                    &other.position,
                ),
            ))
        };
        let position = [0, 1, 2].map(|axis| one.position[axis].hull(other.position[axis]));
        Some(State {
            position,
            variables: one.variables.iter().filter_map(both).collect(),
        })
    }

    /// Lets elements in `other` come here too.
    fn admit(&mut self, other: Option<State>) {
        let own = self.state.take();
        self.state = self.merge(own, other);
    }
}

fn either(one: &Value, here: &Position, other: &Value, there: &Position) -> Value {
    one.iter()
        .zip(other)
        .map(|(one, other)| {
            if one == other {
                *one
            } else {
                one.or(here, *other, there)
            }
        })
        .collect()
}
