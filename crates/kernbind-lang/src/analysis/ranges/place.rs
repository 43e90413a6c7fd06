//! Loads and stores.

use kernbind_types::Scalar;

use super::{Interpreter, Interval, Number, Value, either};
use crate::ir::{Id, Op, Type, VariableId, recurse};

pub(super) struct Place {
    /// What it holds.
    pub value: Value,
    /// Its offset within its object.
    pub address: Number,
    /// The variable that it is in, if that is followed, and which of the variable's leaves.
    variable: Option<VariableId>,
    leaves: Vec<usize>,
    /// Whether it is only one of several that share those leaves.
    pub is_shared: bool,
}

impl Interpreter<'_> {
    /// `address`, moved by `index` times `step` bytes.
    pub(super) fn moved(&self, address: Number, index: &Value, of: Id, step: i128) -> Number {
        match (index.first(), self.program[of].ty.scalar()) {
            (Some(index), Some(scalar)) => {
                let bytes = index
                    .converted(scalar, Scalar::I64)
                    .scaled(step)
                    .stored(Scalar::I64);
                address.plus(bytes).stored(Scalar::I64)
            }
            _ => Number::unknown(Scalar::I64),
        }
    }

    /// The variable that `op` names, or that stands for its parm.
    pub(super) fn variable_of(&self, op: &Op) -> Option<VariableId> {
        match *op {
            Op::Variable(variable) => Some(variable),
            Op::Access(binding, method) if method.name == "get" => {
                self.parms.get(&binding).copied()
            }
            _ => None,
        }
    }

    pub(super) fn locate(&mut self, id: Id) -> Place {
        let (program, position) = (self.program, self.position());
        let mut place = Place {
            value: Vec::new(),
            address: Number::of(0),
            variable: None,
            leaves: Vec::new(),
            is_shared: false,
        };
        match program.parts(id) {
            (op, _) if let Some(variable) = self.variable_of(op) => {
                let known = self
                    .state
                    .as_ref()
                    .and_then(|state| state.variables.get(&variable))
                    .or(self.constants.get(&variable));
                place.value = match known {
                    Some(value) => value
                        .iter()
                        .map(|number| number.within(&position))
                        .collect(),
                    None => self.unknown(&program[id].ty),
                };
                place.variable =
                    Some(variable).filter(|variable| !self.untracked.contains(variable));
                place.leaves = (0..place.value.len()).collect();
            }
            (Op::Deref | Op::Index, &[pointer, ref index @ ..]) if program.whole(id).is_none() => {
                place.address = self.evaluate(pointer)[0];
                if let &[index] = index {
                    let value = self.evaluate(index);
                    place.address = self.moved(
                        place.address,
                        &value,
                        index,
                        program.stride_of(&program[pointer].ty) as i128,
                    );
                }
                self.record_address(id, place.address);
                place.value = self.unknown(&program[id].ty);
            }
            (Op::Index | Op::Member(_) | Op::Swizzle(_), &[whole, ..]) => {
                place = recurse(|| self.locate(whole));
                self.narrow_to_part(&mut place, id, whole);
            }
            _ => {
                return Place {
                    value: self.evaluate(id),
                    ..place
                };
            }
        }
        self.record(id, &place.value);
        place
    }

    /// Turns the place of `whole` into that of its part `id`.
    fn narrow_to_part(&mut self, place: &mut Place, id: Id, whole: Id) {
        let (program, position) = (self.program, self.position());
        let ty = &program[id].ty;
        let picked: Vec<usize> = match (program.parts(id), &program[whole].ty) {
            ((Op::Index, &[_, index]), of) => {
                let value = self.evaluate(index);
                let length = if let Type::Array(_, length) = of {
                    *length
                } else {
                    of.lanes()
                };
                let is_inside = value.first().is_some_and(|index| {
                    index.range.is_within(Interval::new(0, length as i128 - 1))
                });
                place.address =
                    self.moved(place.address, &value, index, program.size_of(ty) as i128);
                place.is_shared = true;
                if of.is_vector() {
                    place.value = self.unknown(ty);
                } else if !is_inside {
                    place.value = either(&place.value, &position, &self.zero(ty), &position);
                }
                return;
            }
            ((&Op::Member(index), _), &Type::Record(record)) => {
                let members = &program[record].members;
                place.address = place
                    .address
                    .plus(Number::of(members[index].offset as i128))
                    .stored(Scalar::I64);
                let start: usize = members[..index]
                    .iter()
                    .map(|member| self.leaves(&member.ty.ty).len())
                    .sum();
                (start..start + self.leaves(ty).len()).collect()
            }
            ((Op::Swizzle(lanes), _), _) if ty.is_integer() => lanes.clone(),
            _ => Vec::new(),
        };
        if place.value.is_empty() {
            (place.value, place.variable) = (self.unknown(ty), None);
        } else {
            place.value = picked.iter().map(|&leaf| place.value[leaf]).collect();
            place.leaves = picked
                .iter()
                .filter_map(|&leaf| place.leaves.get(leaf).copied())
                .collect();
        }
    }

    pub(super) fn store(&mut self, place: &Place, value: &Value) {
        let Some(variable) = place.variable.filter(|_| !value.is_empty()) else {
            return;
        };
        let unknown = self.unknown(&self.program[variable].ty.ty);
        if let Some(state) = &mut self.state {
            let held = state.variables.entry(variable).or_insert(unknown);
            for (&leaf, &number) in place.leaves.iter().zip(value.iter().cycle()) {
                held[leaf] = if place.is_shared {
                    held[leaf].or(&state.position, number, &state.position)
                } else {
                    number
                };
            }
        }
    }

    /// Gives a variable that comes into being its `value`.
    pub(super) fn define(&mut self, variable: VariableId, value: Option<Value>) {
        let value = value.filter(|value| !value.is_empty() && !self.untracked.contains(&variable));
        if let Some(state) = &mut self.state {
            state.variables.remove(&variable);
            state.variables.extend(value.map(|value| (variable, value)));
        }
    }
}
