//! What a kernel's text says: its bindings, its blocks, and how each block uses each binding.

mod argument;
mod bind_line;
mod binding;
mod block;
mod channels;
mod code;
mod directive;
mod entry;
mod layout;
mod methods;
mod numbers;
mod offset;
mod plain;
mod pointer_use;
mod reference;
mod signature;

use std::path::PathBuf;

pub(crate) use binding::is_vector_size;
pub use binding::{Binding, Border, Class, Kind, MAX_TUPLE, Tuple, ValueType};
pub(crate) use block::WORK_ITEM_FUNCTIONS;
pub use block::{Block, Usage};
pub(crate) use code::Code;
use directive::Directives;
pub use directive::RunOver;
pub(crate) use methods::{Access, Form};
pub use numbers::{parse_numbers, parse_size};
pub(crate) use offset::Offset;
pub use plain::PlainKernel;
pub(crate) use pointer_use::vector_access;
pub(crate) use reference::{Reference, Subject};
pub(crate) use signature::{Parameter, Role};

use crate::diagnostic::{Diagnostic, Error};
use crate::source::Sources;
use crate::syntax::ItemKind;

/// The most warnings that are shown.
const MAX_WARNINGS: usize = 20;

/// What Houdini keeps in its node, and not in the kernel's text.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Where the text came from. Imports are looked for beside it.
    pub path: Option<PathBuf>,
    /// Macros, as `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    /// More folders to look for imports in.
    pub include_folders: Vec<PathBuf>,
    /// Texts that stand in for the files at these paths, which then need not exist.
    pub files: std::collections::BTreeMap<PathBuf, String>,
    /// `#bind` lines to add or override, without the `#bind`.
    pub bindings: Vec<String>,
    /// The kernel function to run.
    pub entry: Option<String>,
    /// The kernel function to run after it.
    pub writeback: Option<String>,
    /// Whether `fpreal` and `exint` have 64 bits.
    pub wide: bool,
}

/// The ways to write a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Notation {
    /// `#bind` lines and an `@KERNEL` block.
    At,
    /// A kernel function whose arguments follow Houdini's conventions.
    Explicit,
    /// A kernel function on `image2d_t`. It has one block for all planes, or one for Y and one for UV.
    Images,
}

/// A parsed kernel.
#[derive(Clone, Debug)]
pub struct Kernel {
    /// How it is written.
    pub notation: Notation,
    /// What it needs, in the order declared.
    pub bindings: Vec<Binding>,
    /// The launches that make one iteration.
    pub blocks: Vec<Block>,
    /// What `#runover` says.
    pub run_over: Option<RunOver>,
    /// What `#iterations` says.
    pub iterations: Option<u32>,
    /// What `#size` says.
    pub size: Option<Vec<usize>>,
    /// Whether its layers have y pointing down.
    pub origin_top: bool,
    /// The files that it imports.
    pub imports: Vec<PathBuf>,
    /// Things in the text that were ignored, each explained.
    pub warnings: Vec<String>,
    pub(crate) wide: bool,
    pub(crate) code: Code,
    pub(crate) references: Vec<Reference>,
    pub(crate) sources: Sources,
}

impl Kernel {
    /// Parses `text`, which messages will call `name`.
    pub fn parse(name: &str, text: &str, options: &Options) -> Result<Self, Error> {
        Sources::explaining(|sources| Self::analyze(sources, name, text, options))
    }

    /// Explains `diagnostic` with this kernel's own lines.
    pub fn explain(&self, diagnostic: &Diagnostic) -> Error {
        Error(diagnostic.render(&self.sources))
    }

    /// How the blocks together use binding number `binding`.
    pub fn usage(&self, binding: usize) -> Usage {
        let each = self.blocks.iter().map(|block| &block.usage[binding]);
        each.fold(Usage::default(), Usage::merged)
    }

    fn analyze(
        sources: &mut Sources,
        name: &str,
        text: &str,
        options: &Options,
    ) -> Result<Self, Diagnostic> {
        let (code, findings) = Code::read(sources, name, text, options)?;
        let directives =
            Directives::parse(&findings.directives, options.bindings.len(), options.wide)?;
        let mut warnings = [findings.warnings, directives.warnings].concat();
        let mut bindings = directives.bindings;
        let mut run_over = directives.run_over;

        let (notation, entries) = match at_blocks(&code)? {
            Some(blocks) => (
                Notation::At,
                blocks.into_iter().map(|item| (item, Vec::new())).collect(),
            ),
            None => entry::entries(&code, name, options, &mut bindings, &mut warnings)?,
        };
        if entries
            .iter()
            .flat_map(|(_, parameters)| parameters)
            .any(|p| p.role == Role::WorksetBegin)
        {
            run_over = Some(RunOver::Worksets);
        }
        let references = reference::find(&code, &bindings)?;
        let blocks = entries
            .into_iter()
            .map(|(item, parameters)| {
                Block::new(&code, item, parameters, &references, &mut bindings)
            })
            .collect();
        Ok(Self {
            notation,
            bindings,
            blocks,
            run_over,
            iterations: directives.iterations,
            size: directives.size,
            origin_top: directives.origin_top || notation == Notation::Images,
            imports: findings.imports,
            warnings: explain_warnings(&warnings, sources),
            wide: options.wide,
            code,
            references,
            sources: sources.clone(),
        })
    }
}

fn explain_warnings(warnings: &[Diagnostic], sources: &Sources) -> Vec<String> {
    let shown = warnings.iter().take(MAX_WARNINGS);
    shown.map(|warning| warning.render(sources)).collect()
}

/// The items of `@KERNEL` and any `@WRITEBACK`, if the text is written that way.
fn at_blocks(code: &Code) -> Result<Option<Vec<usize>>, Diagnostic> {
    let blame = |index: usize, message: &str| {
        let item = &code.items[index];
        let word = code.tokens[item.tokens.clone()]
            .iter()
            .find(|token| item.is_named(&token.text));
        Diagnostic::at(word.map(|word| word.span).unwrap_or_default(), message)
    };
    let [kernel, writeback] = ["@KERNEL", "@WRITEBACK"].map(|word| {
        let mut found = (0..code.items.len()).filter(|&index| {
            matches!(code.items[index].kind, ItemKind::Block(_)) && code.items[index].is_named(word)
        });
        match (found.next(), found.next()) {
            (_, Some(second)) => Err(blame(second, &format!("a file has one `{word}` block"))
                .help("put this one in a file of its own, and run the two as steps")),
            (first, None) => Ok(first),
        }
    });
    match (kernel?, writeback?) {
        (Some(kernel), writeback) => Ok(Some(std::iter::once(kernel).chain(writeback).collect())),
        (None, Some(writeback)) => Err(blame(
            writeback,
            "`@WRITEBACK` needs an `@KERNEL` block to follow",
        )),
        (None, None) => Ok(None),
    }
}
