//! One launch of an iteration, and what its code does with each binding.

use super::Code;
use super::binding::Binding;
use super::methods::Access;
use super::pointer_use::PointerUse;
use super::reference::{Reference, Subject};
use super::signature::{Parameter, Role};
use crate::source::Span;
use crate::syntax::Token;

/// The functions that must report the logical range, however the work is really launched.
pub(crate) const WORK_ITEM_FUNCTIONS: [&str; 4] = [
    "get_global_id",
    "get_global_size",
    "get_global_offset",
    "get_work_dim",
];

/// Words whose meaning depends on real work-groups, by their beginnings.
const GROUP_WORDS: [&str; 11] = [
    "get_local_",
    "get_group_",
    "get_num_groups",
    "get_sub_group_",
    "get_global_linear_id",
    "work_group_",
    "sub_group_",
    "async_work_group_",
    "reqd_work_group_size",
    "__local",
    "mem_fence",
];

/// `@KERNEL`, `@WRITEBACK`, or a kernel function.
#[derive(Clone, Debug)]
pub struct Block {
    /// Its name in the text.
    pub name: String,
    /// How it uses each binding.
    pub usage: Vec<Usage>,
    /// Whether it uses work-groups, and so needs an exact launch.
    pub grouped: bool,
    /// How many dimensions it asks `get_global_id` about, where the text shows it.
    pub dimensions: Option<usize>,
    /// Where it starts.
    pub span: Span,
    pub(crate) item: usize,
    /// Whether each item of the file is reached from this one.
    pub(crate) reached: Vec<bool>,
    pub(crate) parameters: Vec<Parameter>,
}

/// What code does with one binding. Each part says where it first does so.
#[derive(Clone, Debug, Default)]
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
    pub widths: Vec<(usize, Span)>,
    /// Subscripts the pointer with the work-item's own number, so that an element must be one number.
    pub by_item: Option<Span>,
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
            by_item: self.by_item.or(other.by_item),
        }
    }

    fn note(&mut self, reference: &Reference, binding: &Binding) {
        let part = match reference.access {
            Access::None => return,
            Access::ReadOwn => &mut self.reads_own,
            Access::ReadIndexed => &mut self.reads_indexed,
            Access::WriteOwn => &mut self.writes_own,
            Access::WriteIndexed => &mut self.writes_indexed,
            Access::Raw => &mut self.raw,
        };
        part.get_or_insert(reference.span);
        if binding.written {
            self.writes_raw = self.raw;
        }
    }
}

impl Block {
    /// Studies the block that is item number `item`. Bindings that it stores to become `written`.
    pub(super) fn new(
        code: &Code,
        item: usize,
        parameters: Vec<Parameter>,
        references: &[Reference],
        bindings: &mut [Binding],
    ) -> Self {
        let reached = code.reach(item);
        let mut usage = vec![Usage::default(); bindings.len()];
        for reference in references {
            if let Subject::Binding(number) = reference.subject
                && code.is_within(&reached, reference.tokens.start)
            {
                usage[number].note(reference, &bindings[number]);
            }
        }
        for parameter in &parameters {
            let (Role::Data(number) | Role::Image(number)) = parameter.role else {
                continue;
            };
            let span = code.tokens[parameter.name].span;
            let mut used = PointerUse::default();
            if parameter.role == Role::Data(number) {
                used = PointerUse::of(code, item, parameter.declaration.clone(), parameter.name);
            } else if bindings[number].written {
                used.written = Some(span);
            }
            bindings[number].written |= used.written.is_some();
            usage[number] = Usage {
                raw: Some(span),
                writes_raw: used.written,
                widths: used.widths,
                by_item: used.by_item,
                ..Usage::default()
            };
        }

        let tokens = &code.tokens;
        let indices = || code.indices_within(&reached);
        let is_group_word = |token: &Token| {
            token.is_any(&["local", "barrier"])
                || GROUP_WORDS.iter().any(|word| token.text.starts_with(word))
        };
        let dimensions: Option<Vec<i64>> = indices()
            .filter(|&index| tokens[index].is("get_global_id"))
            .map(|index| {
                tokens
                    .at(index + 2)
                    .integer()
                    .filter(|axis| (0..3).contains(axis))
            })
            .collect();
        let grouped = indices().any(|index| is_group_word(&tokens[index]));
        let own = &code.items[item];
        Self {
            name: own.names[0].clone(),
            usage,
            grouped,
            dimensions: dimensions
                .and_then(|axes| axes.into_iter().max())
                .map(|axis| axis as usize + 1),
            span: tokens[own
                .function()
                .map_or(own.tokens.start, |function| function.name)]
            .span,
            item,
            reached,
            parameters,
        }
    }
}
