//! Pointers, and what is read and written through them.

use std::rc::Rc;

use super::layout::Leaf;
use super::{Flattener, Result};
use crate::ir::{self, Id, Space, Type, VariableId, recurse};
use crate::ssa::{Buffer, Kind, Memory, Op, Origin, Value};

/// A subscript that could pick more numbers than this needs its array in memory.
const MOST_CHOICES: usize = 32;
/// So do reads that pick among more than this in all, since each choice is a select.
const MOST_CHOICES_IN_ALL: usize = 384;
/// Among more constants than this, a load is quicker than selects.
const MOST_CONSTANT_CHOICES: usize = 6;
/// Objects are taken to lie so many bytes apart, for the guards that subtract one address from another.
const SPACING: i64 = 1 << 48;

#[derive(Clone)]
pub(super) enum Object {
    /// Its numbers are the slots from `start` on.
    Variable {
        variable: Option<VariableId>,
        start: usize,
        leaves: Rc<[Leaf]>,
    },
    Constant(Rc<[Leaf]>, Rc<[Value]>),
    /// The buffer of this number, and whether it may change.
    Buffer(usize, bool),
}

/// Some numbers at a pointer.
pub(super) struct Place {
    pub pointer: Value,
    pub leaves: Vec<Leaf>,
}

impl Flattener<'_> {
    pub(super) fn add_object(&mut self, object: Object) -> usize {
        self.objects.push(object);
        self.objects.len() - 1
    }

    pub(super) fn start_of(&mut self, object: usize) -> Value {
        let zero = self.function.zero(Kind::Long);
        self.function.add(&Op::Address(object), &[zero], Kind::Long)
    }

    /// An object of type `ty` that holds `values`, until the call that is being run ends.
    fn add_variable(
        &mut self,
        variable: Option<VariableId>,
        ty: &Type,
        values: Vec<Value>,
    ) -> Result<usize> {
        let (leaves, start) = (self.leaves(ty)?.into(), self.slots().len());
        self.slots().extend(values);
        Ok(self.add_object(Object::Variable {
            variable,
            start,
            leaves,
        }))
    }

    pub(super) fn allocate(&mut self, variable: VariableId) -> Result<()> {
        let (program, own) = (self.program, &self.program[variable]);
        let object = if self.frame_is_users() && self.in_memory.contains(&variable) {
            let leaves = self.leaves(&own.ty.ty)?;
            let (Type::Number(scalar, _), true) = (
                &leaves[0].ty,
                leaves.iter().all(|leaf| leaf.ty == leaves[0].ty),
            ) else {
                return self.obstacle("this subscript picks among many structs of a private array");
            };
            let name = format!("kb_{}_{}", own.name, self.function.buffers.len());
            let buffer = Buffer::declared(
                name,
                Space::Private,
                *scalar,
                program.size_of(&own.ty.ty) / scalar.size(),
            );
            let memory = self.function.add_buffer(buffer);
            self.add_object(Object::Buffer(memory.buffer, true))
        } else {
            let zeros = self.zeros(&own.ty.ty)?;
            self.add_variable(Some(variable), &own.ty.ty, zeros)?
        };
        self.frame.objects.insert(variable, object);
        Ok(())
    }

    pub(super) fn initialize(&mut self, variable: VariableId, values: &[Value]) -> Result<()> {
        let place = Place {
            pointer: self.address_of(variable)?,
            leaves: self.leaves(&self.program[variable].ty.ty)?,
        };
        self.write(&place, values)
    }

    fn address_of(&mut self, variable: VariableId) -> Result<Value> {
        let known = self
            .frame
            .objects
            .get(&variable)
            .or(self.constants.get(&variable));
        let object = match (known, self.program[variable].initial) {
            (Some(&object), _) => object,
            (None, Some(initial)) => {
                let leaves = self.leaves(&self.program[variable].ty.ty)?;
                let constant = Object::Constant(leaves.into(), self.evaluate(initial)?.into());
                let object = self.add_object(constant);
                *self.constants.entry(variable).or_insert(object)
            }
            (None, None) => return self.obstacle("this constant has no value"),
        };
        Ok(self.start_of(object))
    }

    /// `pointer`, with `change` made of each object and offset that it may stand for.
    fn map_pointer(
        &mut self,
        pointer: Value,
        change: &dyn Fn(&mut Self, usize, Value) -> Value,
    ) -> Result<Value> {
        self.fuel = self.fuel.saturating_sub(1);
        match self.function.parts(pointer) {
            (&Op::Address(object), &[offset]) => Ok(change(self, object, offset)),
            (Op::Select, &[condition, then, otherwise]) if self.fuel > 0 => {
                let then = recurse(|| self.map_pointer(then, change))?;
                let otherwise = recurse(|| self.map_pointer(otherwise, change))?;
                Ok(self.choose(condition, then, otherwise))
            }
            (Op::Integer(0), _) => Ok(pointer),
            _ => self.obstacle("this pointer cannot be traced"),
        }
    }

    /// A select, which keeps a pointer's object in view where it can.
    pub(super) fn choose(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        match [then, otherwise].map(|arm| self.function.parts(arm)) {
            _ if then == otherwise => then,
            [(&Op::Address(object), &[one]), (other, &[another])]
                if *other == Op::Address(object) =>
            {
                let offset = self.function.select(condition, one, another);
                self.function
                    .add(&Op::Address(object), &[offset], Kind::Long)
            }
            _ => self.function.select(condition, then, otherwise),
        }
    }

    /// `pointer`, moved by `terms` and `bytes`.
    pub(super) fn moved(
        &mut self,
        pointer: Value,
        terms: &[(Value, i64)],
        bytes: usize,
    ) -> Result<Value> {
        self.map_pointer(pointer, &|flattener, object, offset| {
            let offset =
                flattener
                    .function
                    .sum(Kind::Long, &[terms, &[(offset, 1)]].concat(), bytes as i64);
            flattener
                .function
                .add(&Op::Address(object), &[offset], Kind::Long)
        })
    }

    /// `pointer`, moved by the value of the node `index` times `step` bytes.
    pub(super) fn indexed(
        &mut self,
        pointer: Value,
        index: Id,
        value: Value,
        step: i64,
    ) -> Result<Value> {
        let value = self.cast(value, &self.program[index].ty, &Type::LONG)?;
        self.moved(pointer, &[(value, step)], 0)
    }

    pub(super) fn as_integer(&mut self, pointer: Value) -> Result<Value> {
        self.map_pointer(pointer, &|flattener, object, offset| {
            flattener
                .function
                .offset(offset, SPACING.wrapping_mul(object as i64 % 32_000 + 1))
        })
    }

    pub(super) fn locate(&mut self, id: Id) -> Result<Place> {
        let program = self.program;
        let (ty, whole) = (&program[id].ty, program.whole(id));
        let pointer = match (program.parts(id), whole) {
            ((&ir::Op::Variable(variable), _), _) => self.address_of(variable)?,
            ((ir::Op::Deref, &[pointer]), _) => self.scalar(pointer)?,
            ((ir::Op::Swizzle(lanes), _), Some(whole)) => {
                let Place { pointer, leaves } = recurse(|| self.locate(whole))?;
                let leaves = lanes.iter().map(|&lane| leaves[lane].clone()).collect();
                return Ok(Place { pointer, leaves });
            }
            ((&ir::Op::Member(index), _), Some(whole))
                if let Type::Record(record) = program[whole].ty =>
            {
                let pointer = self.start(whole)?;
                self.moved(pointer, &[], program[record].members[index].offset)?
            }
            ((ir::Op::Index, &[base, index]), _) => {
                let pointer = if whole.is_some() {
                    self.start(base)?
                } else {
                    self.scalar(base)?
                };
                let value = self.scalar(index)?;
                self.indexed(pointer, index, value, program.size_of(ty) as i64)?
            }
            _ => {
                let constant = Object::Constant(self.leaves(ty)?.into(), self.evaluate(id)?.into());
                let object = self.add_object(constant);
                self.start_of(object)
            }
        };
        // What is only passed through may be far too large to list.
        let leaves = if ty.scalar().is_some() || ty.pointee().is_some() {
            self.leaves(ty)?
        } else {
            Vec::new()
        };
        Ok(Place { pointer, leaves })
    }

    /// The address of the place `id`.
    pub(super) fn start(&mut self, id: Id) -> Result<Value> {
        match self.program[id].op {
            ir::Op::Swizzle(_) => self.obstacle("this picks among a vector's components twice"),
            _ => Ok(recurse(|| self.locate(id))?.pointer),
        }
    }

    /// The place `id`, with all its numbers.
    pub(super) fn place(&mut self, id: Id) -> Result<Place> {
        let mut place = self.locate(id)?;
        if place.leaves.is_empty() {
            place.leaves = self.leaves(&self.program[id].ty)?;
        }
        Ok(place)
    }

    pub(super) fn read(&mut self, place: &Place) -> Result<Vec<Value>> {
        place
            .leaves
            .iter()
            .map(|leaf| self.read_leaf(place.pointer, leaf))
            .collect()
    }

    pub(super) fn write(&mut self, place: &Place, values: &[Value]) -> Result<()> {
        let mut pairs = place.leaves.iter().zip(values);
        pairs
            .try_for_each(|(leaf, &value)| self.write_leaf(Value::TRUE, place.pointer, leaf, value))
    }

    /// Where `leaf` is, if `pointer` leads into one buffer.
    pub(super) fn in_buffer(&mut self, pointer: Value, leaf: &Leaf) -> Result<(Memory, Value)> {
        if let (&Op::Address(object), &[offset]) = self.function.parts(pointer)
            && let (&Object::Buffer(buffer, _), &Type::Number(scalar, _)) =
                (&self.objects[object], &leaf.ty)
            && (self.function.buffers[buffer].space != Space::Private
                || self.function.buffers[buffer].scalar == scalar)
        {
            let (memory, offset) = (
                Memory { buffer, scalar },
                self.function.offset(offset, leaf.offset as i64),
            );
            let form = self.function.affine(offset);
            let size = scalar.size() as i64;
            if form.constant % size == 0 && leaf.offset.is_multiple_of(scalar.size()) {
                return Ok((memory, self.function.index_at(memory, offset)));
            }
        }
        self.obstacle("this is no aligned number in one buffer")
    }

    /// The leaves of an object that a `leaf` at `offset` may be, each with the condition for that.
    fn choices(
        &mut self,
        leaves: &[Leaf],
        offset: Value,
        leaf: &Leaf,
    ) -> Result<Vec<(usize, Value)>> {
        let offset = self.function.offset(offset, leaf.offset as i64);
        let (form, size) = (self.function.affine(offset), self.program.size_of(&leaf.ty));
        let found = |offset: i64| {
            leaves
                .binary_search_by_key(&offset, |own| own.offset as i64)
                .ok()
        };
        let end = leaves
            .last()
            .map_or(0, |last| last.offset + self.program.size_of(&last.ty))
            as i64;
        let offsets = match form.terms.iter().map(|term| term.1.trailing_zeros()).min() {
            None => form.constant..form.constant + 1,
            Some(_) => 0..end,
        };
        let stride = form.terms.iter().fold(0, |common, term| common | term.1);
        let mut choices = Vec::new();
        for at in offsets.filter(|at| {
            (0..end).contains(at)
                && at.wrapping_sub(form.constant).trailing_zeros() >= stride.trailing_zeros()
        }) {
            let wanted = self.function.integer(Kind::Long, at.into());
            match (self.function.equal(offset, wanted), found(at)) {
                (Value::FALSE, _) => {}
                (condition, Some(index)) if self.program.size_of(&leaves[index].ty) == size => {
                    choices.push((index, condition))
                }
                _ => return self.obstacle("this reads a variable as a type of another size"),
            }
        }
        Ok(choices)
    }

    fn too_many_choices<T>(&mut self, variable: Option<VariableId>) -> Result<T> {
        self.wants_memory = variable.filter(|_| self.frame_is_users());
        self.obstacle("this subscript picks among too many values")
    }

    fn read_leaf(&mut self, pointer: Value, leaf: &Leaf) -> Result<Value> {
        let (object, offset) = match self.function.parts(pointer) {
            (&Op::Address(object), &[offset]) => (self.objects[object].clone(), offset),
            (Op::Select, &[condition, then, otherwise]) => {
                let then = recurse(|| self.read_leaf(then, leaf))?;
                let otherwise = recurse(|| self.read_leaf(otherwise, leaf))?;
                return Ok(self.choose(condition, then, otherwise));
            }
            (Op::Integer(0), _) => return Ok(self.function.zero(self.kind(&leaf.ty)?)),
            _ => return self.obstacle("this pointer cannot be traced"),
        };
        let (variable, leaves, values) = match object {
            Object::Buffer(_, may_change) => {
                let (memory, index) = self.in_buffer(pointer, leaf)?;
                return Ok(if may_change {
                    self.function.read(memory, index)
                } else {
                    self.function.load(memory, index)
                });
            }
            Object::Constant(leaves, values) => (None, leaves, values),
            Object::Variable {
                variable,
                start,
                leaves,
            } => match self.slots().get(start..start + leaves.len()) {
                Some(values) => (variable, leaves, values.into()),
                None => return self.obstacle("this pointer outlives its variable"),
            },
        };
        if self.function.constant(offset).is_none()
            && leaves.len() > MOST_CONSTANT_CHOICES
            && let Some(table) = self.table(&leaves, &values, leaf)
        {
            let offset = self.function.offset(offset, leaf.offset as i64);
            let index = self.function.index_at(table, offset);
            return Ok(self.function.load(table, index));
        }
        let choices = self.choices(&leaves, offset, leaf)?;
        let can_move = variable.is_some_and(|variable| self.program[variable].ty.ty.is_array())
            && self.frame_is_users();
        let is_counted = can_move && choices.len() > 1;
        self.budget.choices += choices.len() * usize::from(is_counted);
        if choices.len() > MOST_CHOICES || is_counted && self.budget.choices > MOST_CHOICES_IN_ALL {
            return self.too_many_choices(variable);
        }
        let mut result = None;
        for (index, condition) in choices {
            let value = self.pun(values[index], &leaves[index].ty, &leaf.ty)?;
            result = Some(result.map_or(value, |others| self.choose(condition, value, others)));
        }
        Ok(result.unwrap_or(self.function.zero(self.kind(&leaf.ty)?)))
    }

    /// A buffer of `values`, if they are all constants of the type of `leaf`.
    fn table(&mut self, leaves: &[Leaf], values: &[Value], leaf: &Leaf) -> Option<Memory> {
        let Type::Number(scalar, _) = leaf.ty else {
            return None;
        };
        let mut entries = Vec::new();
        for (own, &value) in leaves.iter().zip(values) {
            let op = Some(&self.function[value].op)
                .filter(|op| op.is_constant() && own.ty == leaf.ty)?;
            entries.resize(own.offset / scalar.size() + 1, op.clone());
        }
        let name = format!("kb_table_{}", self.function.buffers.len());
        let table = Buffer {
            origin: Origin::Table(entries.clone()),
            ..Buffer::declared(name, Space::Constant, scalar, entries.len())
        };
        let mut buffers = self.function.buffers.iter();
        let known =
            buffers.position(|known| (known.scalar, &known.origin) == (scalar, &table.origin));
        Some(known.map_or_else(
            || self.function.add_buffer(table),
            |buffer| Memory { buffer, scalar },
        ))
    }

    fn write_leaf(
        &mut self,
        condition: Value,
        pointer: Value,
        leaf: &Leaf,
        value: Value,
    ) -> Result<()> {
        let (object, offset) = match self.function.parts(pointer) {
            (&Op::Address(object), &[offset]) => (self.objects[object].clone(), offset),
            (Op::Select, &[question, then, otherwise]) => {
                for (holds, arm) in [(question, then), (self.function.not(question), otherwise)] {
                    let condition = self.function.and(condition, holds);
                    recurse(|| self.write_leaf(condition, arm, leaf, value))?;
                }
                return Ok(());
            }
            (Op::Integer(0), _) => return Ok(()),
            _ => return self.obstacle("this pointer cannot be traced"),
        };
        match object {
            Object::Buffer(..) => {
                let ((memory, index), predicate) =
                    (self.in_buffer(pointer, leaf)?, self.predicate());
                let predicate = self.function.and(predicate, condition);
                self.function.store(predicate, memory, index, value);
            }
            Object::Variable {
                variable,
                start,
                leaves,
            } if self.slots().len() >= start + leaves.len() => {
                let choices = self.choices(&leaves, offset, leaf)?;
                if choices.len() > MOST_CHOICES {
                    return self.too_many_choices(variable);
                }
                for (index, is_meant) in choices {
                    let (new, old) = (
                        self.pun(value, &leaf.ty, &leaves[index].ty)?,
                        self.slots()[start + index],
                    );
                    let condition = self.function.and(condition, is_meant);
                    self.slots()[start + index] = self.choose(condition, new, old);
                    if let Some(variable) = variable.filter(|_| self.frame_is_users()) {
                        self.function.named(new, &self.program[variable].name);
                    }
                }
            }
            _ => return self.obstacle("this writes to what is no variable"),
        }
        Ok(())
    }
}
