//! Where each pointer may lead.
//!
//! This is an inclusion-based analysis that ignores the order of statements. It tells a struct's members
//! apart, and also calls, since the parser gives each its own instance of a function that takes pointers.

use std::collections::{BTreeSet, HashMap};

use crate::ir::{Address, FunctionId, Id, Op, Program, RecordId, Type, VariableId};

/// A stretch of memory that no pointer may leave.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Object {
    /// The data of the binding with this number.
    Binding(usize),
    /// Where each of its lists starts.
    Offsets(usize),
    Variable(VariableId),
    /// A string literal.
    Text(Id),
}

/// A member of a struct that holds a pointer.
type Field = Option<(RecordId, usize)>;

/// What the pointers in a value lead to, each with the member that it is in, if that is known.
type Targets = BTreeSet<(Field, Object)>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Holder {
    Value(Id),
    Memory(Object),
    Result(FunctionId),
    /// Any integer, and any code that we do not know.
    Escaped,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Pointers {
    held: HashMap<Holder, Targets>,
    has_changed: bool,
}

impl Pointers {
    pub fn of(program: &Program) -> Self {
        let mut pointers = Self::default();
        let matters = |&id: &Id| {
            std::iter::once(&id)
                .chain(&program[id].operands)
                .any(|&id| program.holds_pointers(&program[id].ty))
        };
        let trees = |root: Id| {
            program
                .tree(root)
                .into_iter()
                .filter(matters)
                .collect::<Vec<_>>()
        };
        for constant in program.reached_constants() {
            if let Some(root) = program[constant].initial {
                trees(root)
                    .into_iter()
                    .for_each(|id| pointers.visit(program, program.entry, id));
                pointers.flow(
                    Holder::Value(root),
                    Holder::Memory(Object::Variable(constant)),
                );
            }
        }
        let functions = program.reached_functions().into_iter();
        let mut functions: Vec<_> = functions
            .map(|function| (function, trees(program[function].body)))
            .collect();
        loop {
            // Arguments flow one way through the calls, and results the other.
            functions.reverse();
            for (function, nodes) in &functions {
                nodes
                    .iter()
                    .for_each(|&id| pointers.visit(program, *function, id));
            }
            if !std::mem::take(&mut pointers.has_changed) {
                return pointers;
            }
        }
    }

    /// What the value `id` may lead to.
    pub fn targets(&self, id: Id) -> BTreeSet<Object> {
        self.get(Holder::Value(id))
            .into_iter()
            .map(|(_, object)| object)
            .collect()
    }

    /// The memory that `reach` may be in.
    pub fn objects(&self, reach: Address) -> BTreeSet<Object> {
        match reach {
            Address::Variable(variable) => [Object::Variable(variable)].into(),
            Address::Pointer { pointer, .. } => self.targets(pointer),
            Address::Value => BTreeSet::new(),
        }
    }

    /// All that code could get at from the values `ids`, through any number of pointers.
    pub fn reachable(&self, ids: &[Id]) -> BTreeSet<Object> {
        let (mut found, mut waiting) = (
            BTreeSet::new(),
            Vec::from_iter(ids.iter().flat_map(|&id| self.targets(id))),
        );
        while let Some(object) = waiting.pop() {
            if found.insert(object) {
                waiting.extend(
                    self.get(Holder::Memory(object))
                        .into_iter()
                        .map(|(_, inner)| inner),
                );
            }
        }
        found
    }

    fn get(&self, holder: Holder) -> Targets {
        self.held.get(&holder).cloned().unwrap_or_default()
    }

    fn add(&mut self, holder: Holder, targets: impl IntoIterator<Item = (Field, Object)>) {
        for target in targets {
            self.has_changed |= self.held.entry(holder).or_default().insert(target);
        }
    }

    fn flow(&mut self, from: Holder, to: Holder) {
        self.add(to, self.get(from));
    }

    /// What `value` holds, once it is in the member `field`.
    fn put_in(&self, field: Field, value: Id) -> Targets {
        self.get(Holder::Value(value))
            .into_iter()
            .map(|(own, object)| (field.or(own), object))
            .collect()
    }

    fn visit(&mut self, program: &Program, function: FunctionId, id: Id) {
        let (own, bare) = (Holder::Value(id), |object: Object| (None, object));
        let is_pointer = |id: Id| program[id].ty.pointee().is_some();
        match program.parts(id) {
            (&Op::Access(binding, method), _) if method.name == "offsets" => {
                self.add(own, [bare(Object::Offsets(binding))])
            }
            (&Op::Access(binding, _), _) => self.add(own, [bare(Object::Binding(binding))]),
            (Op::Address, &[place]) if matches!(program[place].op, Op::Text(_)) => {
                self.add(own, [bare(Object::Text(place))])
            }
            (Op::Address, &[place]) => self.add(
                own,
                self.objects(program.reach(place)).into_iter().map(bare),
            ),
            (Op::Convert { .. }, &[value])
                if !is_pointer(id)
                    && !matches!(program[id].ty, Type::Image { .. } | Type::Bool) =>
            {
                self.flow(Holder::Value(value), Holder::Escaped)
            }
            (Op::Convert { .. }, &[value])
                if !is_pointer(value) && program.constant(value) != Some(0) =>
            {
                self.flow(Holder::Escaped, own)
            }
            (Op::Opaque(_), operands) => self.add(
                Holder::Escaped,
                self.reachable(operands).into_iter().map(bare),
            ),
            (&Op::Declare(variable), &[value]) => self.flow(
                Holder::Value(value),
                Holder::Memory(Object::Variable(variable)),
            ),
            (Op::Return, &[value]) => self.flow(Holder::Value(value), Holder::Result(function)),
            (&Op::Call(callee), arguments) => {
                for (&argument, &parameter) in arguments.iter().zip(&program[callee].parameters) {
                    self.flow(
                        Holder::Value(argument),
                        Holder::Memory(Object::Variable(parameter)),
                    );
                }
                self.flow(Holder::Result(callee), own);
            }
            _ if !program.holds_pointers(&program[id].ty) => {}
            (&Op::Member(index), &[whole]) => {
                let field = field(program, whole, index);
                let kept = self
                    .get(Holder::Value(whole))
                    .into_iter()
                    .filter(|(other, _)| field.and(*other).is_none() || *other == field);
                // What was stored as one of a union's structs may be read as another.
                let is_within = field.is_none() && !program.is_in_union(whole);
                self.add(
                    own,
                    kept.map(|(other, object)| (other.filter(|_| is_within), object)),
                );
            }
            (Op::Index, &[whole, _]) if !is_pointer(whole) => self.flow(Holder::Value(whole), own),
            (Op::Variable(_) | Op::Deref | Op::Index, _) => {
                for object in self.objects(program.reach(id)) {
                    let stored = self.get(Holder::Memory(object)).into_iter();
                    self.add(
                        own,
                        stored.map(|(field, object)| (field.filter(|_| !is_pointer(id)), object)),
                    );
                }
            }
            (Op::Assign(None), &[place, value]) => {
                let member = program
                    .path(place)
                    .find_map(|part| match program.parts(part) {
                        (&Op::Member(index), &[whole]) => Some(field(program, whole, index)),
                        _ => None,
                    });
                for object in self.objects(program.reach(place)) {
                    self.add(Holder::Memory(object), self.put_in(member.flatten(), value));
                }
                self.flow(Holder::Value(value), own);
            }
            (Op::Aggregate(positions), values) => {
                for (&index, &value) in positions.iter().zip(values) {
                    self.add(own, self.put_in(field(program, id, index), value));
                }
            }
            (Op::Comma | Op::Statements, &[.., value])
            | (
                Op::Binary(_) | Op::Assign(_) | Op::Step { .. } | Op::Convert { .. },
                &[value, ..],
            ) => {
                self.flow(Holder::Value(value), own);
            }
            (Op::Select, [_, choices @ ..]) => choices
                .iter()
                .for_each(|&choice| self.flow(Holder::Value(choice), own)),
            _ => {}
        }
    }
}

/// Member number `index` of `whole`, if it is a pointer or an array of them that shares no memory with another.
fn field(program: &Program, whole: Id, index: usize) -> Field {
    let Type::Record(record) = program[whole].ty else {
        return None;
    };
    let mut ty = &program[record].members[index].ty.ty;
    while let Type::Array(element, _) = ty {
        ty = element;
    }
    (!program[record].is_union && !matches!(ty, Type::Record(_))).then_some((record, index))
}
