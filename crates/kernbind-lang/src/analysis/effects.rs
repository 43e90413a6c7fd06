//! What a program does with each binding, through any macro, helper or pointer.

use super::{Object, Pointers, Ranges};
use crate::diagnostic::Diagnostic;
use crate::ir::{Address, Effect, Id, Op, Program, Space, Touch, VariableId};
use crate::kernel::{Access, Binding, Part};
use crate::source::Span;

/// What code does with one binding. Each part says where it first does so.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Usage {
    /// Reads the element that is being worked on.
    pub reads_own: Option<Span>,
    /// Reads other elements.
    pub reads_indexed: Option<Span>,
    /// Writes the element that is being worked on.
    pub writes_own: Option<Span>,
    /// Writes other elements.
    pub writes_indexed: Option<Span>,
    /// Takes a pointer, so that the data must lie exactly as the binding's type says.
    pub raw: Option<Span>,
    /// May write through that pointer.
    pub writes_raw: Option<Span>,
    /// The tuple sizes that accesses through the pointer imply.
    pub(crate) widths: Vec<(usize, Span)>,
    /// Those of them that a `vload` or `vstore` states of the kernel's argument itself.
    pub(crate) stated_widths: Vec<(usize, Span)>,
    /// Subscripts the pointer with the work-item's own number, so that an element must be one number.
    pub(crate) by_item: Option<Span>,
    /// Whether an access through the pointer moves in step with the work-item's number.
    pub(crate) follows_item: bool,
    /// Whether it writes through the pointer other than with an atomic function.
    pub(crate) stores_raw: bool,
}

impl Usage {
    /// Whether the data may change.
    pub fn writes(&self) -> bool {
        self.writes_own.is_some() || self.writes_anywhere()
    }

    /// Whether elements other than the one being worked on may change.
    pub fn writes_anywhere(&self) -> bool {
        self.writes_indexed.or(self.writes_raw).is_some()
    }

    /// Whether the data is reached at all, and not only asked for its size.
    pub fn touches(&self) -> bool {
        self.writes() || self.reads_own.or(self.reads_indexed).or(self.raw).is_some()
    }

    /// Whether it could read an element that another work-item is writing. `is_aligned` says whether each has its own.
    pub fn could_race(&self, is_aligned: bool) -> bool {
        self.writes_own.is_some()
            && (self.reads_indexed.is_some() || !is_aligned && self.reads_own.is_some())
    }

    /// The largest tuple size that accesses through its pointer imply.
    pub fn widest(&self) -> Option<usize> {
        self.widths.iter().map(|&(width, _)| width).max()
    }

    /// Whether it is used as a histogram is: written only by atomics, at places that do not follow the work-item.
    pub(crate) fn is_tally(&self) -> bool {
        self.writes_raw.is_some() && !self.stores_raw && !self.follows_item
    }

    /// Both uses together.
    #[must_use]
    pub fn merged(self, other: &Self) -> Self {
        Self {
            reads_own: self.reads_own.or(other.reads_own),
            reads_indexed: self.reads_indexed.or(other.reads_indexed),
            writes_own: self.writes_own.or(other.writes_own),
            writes_indexed: self.writes_indexed.or(other.writes_indexed),
            raw: self.raw.or(other.raw),
            writes_raw: self.writes_raw.or(other.writes_raw),
            widths: [self.widths, other.widths.clone()].concat(),
            stated_widths: [self.stated_widths, other.stated_widths.clone()].concat(),
            by_item: self.by_item.or(other.by_item),
            follows_item: self.follows_item || other.follows_item,
            stores_raw: self.stores_raw || other.stores_raw,
        }
    }

    /// Where it does a kind of thing that `other` does not.
    pub(crate) fn beyond(&self, other: &Self) -> Option<Span> {
        let kinds = |usage: &Self| {
            [
                usage.reads_own,
                usage.reads_indexed,
                usage.writes_own,
                usage.writes_indexed,
                usage.raw,
                usage.writes_raw,
            ]
        };
        kinds(self)
            .into_iter()
            .zip(kinds(other))
            .find_map(|(own, other)| own.filter(|_| other.is_none()))
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Effects {
    /// For each binding.
    pub usage: Vec<Usage>,
    /// Where it uses work-groups or local memory, and so needs an exact launch.
    pub groups: Option<Span>,
    /// Where it prints, which would show being run twice or in another order.
    pub prints: Option<Span>,
    /// Where it calls code that we do not know.
    pub opaque: Vec<Span>,
    /// How many dimensions it asks `get_global_id` about, if each axis is a constant.
    pub dimensions: Option<usize>,
    /// Stores to what can only be read.
    pub faults: Vec<Diagnostic>,
}

impl Effects {
    pub fn of(program: &Program, pointers: &Pointers, bindings: &[Binding]) -> Self {
        let mut effects = Self {
            usage: vec![Usage::default(); bindings.len()],
            ..Self::default()
        };
        let nodes = program.reached_nodes();
        let mut axes = Vec::new();
        for &id in &nodes {
            if let (Op::Builtin(name, _), &[axis]) = program.parts(id)
                && **name == *"get_global_id"
            {
                axes.push(program.constant(axis).filter(|axis| (0..3).contains(axis)));
            }
            effects.visit(program, pointers, bindings, id);
        }
        // A VDB's accessors read its parts, and so does the work that covers it. Work that searches reads its order.
        let mut search = None;
        for (binding, usage) in bindings.iter().zip(&mut effects.usage) {
            match binding.part_of {
                Some((_, Part::Index | Part::Origins)) => usage.reads_indexed = Some(binding.span),
                Some((_, Part::Nodes)) => search = usage.raw,
                Some((_, Part::Order)) => usage.reads_indexed = search,
                _ => {}
            }
        }
        let last_axis = axes
            .into_iter()
            .collect::<Option<Vec<_>>>()
            .and_then(|axes| axes.into_iter().max());
        effects.dimensions = last_axis.map(|axis| axis as usize + 1);
        for touch in program
            .touches(&nodes)
            .into_iter()
            .filter(|touch| touch.writes)
        {
            let (objects, span) = (pointers.objects(touch.reach), program[touch.by].span);
            for &object in &objects {
                match object {
                    Object::Binding(binding) => {
                        let usage = &mut effects.usage[binding];
                        usage.writes_raw.get_or_insert(span);
                        usage.stores_raw |=
                            !matches!(program[touch.by].op, Op::Builtin(_, Effect::Atomic));
                    }
                    Object::Offsets(_) if objects.len() == 1 => effects.faults.push(
                        Diagnostic::at(span, "this changes where a list starts")
                            .help("a kernel cannot change the length of a list"),
                    ),
                    _ => {}
                }
            }
        }
        let entry = &program[program.entry];
        if entry
            .attributes
            .iter()
            .any(|attribute| attribute.starts_with("reqd_work_group_size"))
        {
            effects.groups.get_or_insert(entry.span);
        }
        let is_local = |&&parameter: &&VariableId| {
            program[parameter]
                .ty
                .ty
                .pointee()
                .is_some_and(|pointee| pointee.space == Some(Space::Local))
        };
        effects.groups = effects.groups.or(entry
            .parameters
            .iter()
            .find(is_local)
            .map(|&parameter| program[parameter].span));
        effects
    }

    fn visit(&mut self, program: &Program, pointers: &Pointers, bindings: &[Binding], id: Id) {
        let span = program[id].span;
        let first = match program.parts(id) {
            (&Op::Access(binding, method), _) => {
                let usage = &mut self.usage[binding];
                match method.access {
                    Access::None => return,
                    Access::ReadOwn => &mut usage.reads_own,
                    Access::ReadIndexed => &mut usage.reads_indexed,
                    Access::WriteOwn => &mut usage.writes_own,
                    Access::WriteIndexed => &mut usage.writes_indexed,
                    Access::Raw => {
                        // An image that may be written counts as written.
                        usage.writes_raw = usage
                            .writes_raw
                            .or((method.name == "image" && bindings[binding].written)
                                .then_some(span));
                        &mut usage.raw
                    }
                }
            }
            (Op::Builtin(_, Effect::Group | Effect::Copy), _) => &mut self.groups,
            (&Op::Declare(variable), _) if program[variable].ty.space == Some(Space::Local) => {
                &mut self.groups
            }
            (Op::Builtin(_, Effect::Print), _) => &mut self.prints,
            (Op::Builtin(_, Effect::WriteImage), &[image, ..]) => {
                let is_input = |object: &Object| matches!(*object, Object::Binding(binding) if !bindings[binding].written);
                if pointers.targets(image).iter().any(is_input) {
                    self.faults.push(
                        Diagnostic::at(span, "this writes an image that is an input")
                            .help("write the one that is marked `write_only`"),
                    );
                }
                return;
            }
            (Op::Opaque(pieces), operands) => {
                self.opaque.push(span);
                for object in pointers.reachable(operands) {
                    if let Object::Binding(binding) = object
                        && !bindings[binding].constant
                    {
                        self.usage[binding].writes_raw.get_or_insert(span);
                    }
                }
                if !pieces[0].contains("sub_group") {
                    return;
                }
                &mut self.groups
            }
            _ => return,
        };
        first.get_or_insert(span);
    }

    /// Adds what the accesses through each explicit pointer imply of its shape.
    pub fn find_widths(
        &mut self,
        program: &Program,
        pointers: &Pointers,
        ranges: &Ranges,
        bindings: &[Binding],
    ) {
        for Touch { reach, .. } in program.touches(&program.user_nodes()) {
            let Address::Pointer {
                node,
                pointer,
                index,
                ..
            } = reach
            else {
                continue;
            };
            let follows = |id: Id| {
                ranges
                    .number(id)
                    .is_some_and(|number| number.steps != [0; 3])
            };
            for object in pointers.targets(pointer) {
                if let Object::Binding(binding) | Object::Offsets(binding) = object {
                    self.usage[binding].follows_item |=
                        follows(pointer) || index.is_some_and(follows);
                }
            }
            let (&[Object::Binding(binding)], Some(0), Some(index)) = (
                &Vec::from_iter(pointers.targets(pointer))[..],
                ranges.constant(pointer),
                index,
            ) else {
                continue;
            };
            let (usage, span, subscript) = (
                &mut self.usage[binding],
                program[node].span,
                ranges.number(index),
            );
            match (
                &program[node].op,
                subscript.map(|subscript| subscript.steps),
            ) {
                (Op::Builtin(_, Effect::Load(run) | Effect::Store(run)), _) => {
                    usage.widths.push((run.width, span));
                    if is_argument(program, pointer, &bindings[binding].name) {
                        usage.stated_widths.push((run.width, span));
                    }
                }
                (_, Some([1, 0, 0])) => {
                    usage.widths.push((1, span));
                    if subscript.is_some_and(|subscript| subscript.offset.single() == Some(0)) {
                        usage.by_item.get_or_insert(span);
                    }
                }
                // An element's number that was looked up, and not scaled.
                (_, Some([0, 0, 0])) if matches!(program[index].op, Op::Variable(_)) => {
                    usage.widths.push((1, span))
                }
                _ => {}
            }
        }
    }
}

/// Whether `pointer` is the kernel's own argument called `name`, which has become a local variable.
fn is_argument(program: &Program, pointer: Id, name: &str) -> bool {
    match program.parts(pointer) {
        (Op::Variable(variable), _) => {
            let mut functions = program.functions.iter();
            *program[*variable].name == *name
                && functions.all(|function| !function.parameters.contains(variable))
        }
        (Op::Convert { is_implicit: true }, &[inner]) => is_argument(program, inner, name),
        _ => false,
    }
}
