//! What a kernel's text says: its bindings, its blocks, and how each block uses each binding.
//!
//! | Start at | For |
//! |---|---|
//! | `directive`, `bind_line`, `binding` | `#bind` and its kin |
//! | `entry`, `signature`, `argument`, `plain` | kernel functions, in each notation |
//! | `fit`, `storage`, `run_over`, `unnamed`, `aliases`, `losses` | the rules by which bindings meet data |
//! | `translation` | the IR for given data, which is kept |

mod aliases;
mod argument;
mod bind_line;
mod binding;
mod directive;
mod entry;
mod fit;
mod given;
mod layout;
mod losses;
mod methods;
mod numbers;
mod parts;
mod plain;
mod planes;
mod ramp;
mod run_over;
mod signature;
mod storage;
mod translation;
mod unnamed;

use std::path::PathBuf;
use std::sync::Arc;

pub use self::planes::FILE_FACTS;
pub use binding::{Binding, Border, Class, Kind, MAX_TUPLE, Shape, Tuple, ValueType};
pub(crate) use binding::{arithmetic, is_vector_size};
use directive::Directives;
pub use directive::RunOver;
pub use fit::{MAX_ELEMENTS, describe_size};
pub(crate) use methods::{
    Access, Form, GLOBALS, Method, is_constant_global, is_method_name, is_uniform_global,
    methods_of,
};
pub use numbers::{parse_numbers, parse_size};
pub use parts::{Part, Search};
pub(crate) use parts::{Query, covered_vdbs};
pub use plain::PlainKernel;
pub use ramp::ramp_keys;
pub(crate) use signature::Role;
pub use storage::Stored;
use translation::{Text, Translator};
pub(crate) use translation::{Translated, Translation};

use crate::analysis::{Additions, Channels, Ranges, Searches, Usage, additions, effort, searches};
use crate::diagnostic::{Diagnostic, Error};
use crate::front::{Facts, Question};
use crate::generate::Placement;
use crate::remark::Remark;
use crate::source::{Sources, Span};

/// The most warnings that are shown.
const MAX_WARNINGS: usize = 20;
/// The size that data is taken to have until there is some.
const PROVISIONAL_ELEMENTS: usize = 4096;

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
    /// The border of each `#bind` line that names none.
    pub border: Option<Border>,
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
    translator: Arc<Translator>,
    /// The one that `blocks` describe.
    pub(crate) translation: Arc<Translation>,
}

/// `@KERNEL`, `@WRITEBACK`, or a kernel function.
#[derive(Clone, Debug, PartialEq)]
pub struct Block {
    /// Its name in the text.
    pub name: String,
    /// How it uses each binding.
    pub usage: Vec<Usage>,
    /// Whether it uses work-groups, and so needs an exact launch.
    pub grouped: bool,
    /// How many dimensions it asks `get_global_id` about, where that is known.
    pub dimensions: Option<usize>,
    /// Where it starts.
    pub span: Span,
}

impl Kernel {
    /// Parses `text`, which messages will call `name`.
    ///
    /// What a kernel means may depend on its data. So this refuses only mistakes in our notation, and describes
    /// all that the kernel does with its optional bindings and without. [`specialize`](Self::specialize) is exact.
    pub fn parse(name: &str, text: &str, options: &Options) -> Result<Self, Error> {
        let (text, scanned) = Text::read(name, text, options)?;
        let (imports, sources) = (text.unit.imports.clone(), text.unit.sources.clone());
        let explain = |problem: Diagnostic| sources.explain(&[problem]);
        let directives = Directives::parse(&scanned.directives, options).map_err(explain)?;
        let (mut bindings, mut warnings) = (
            directives.bindings,
            [scanned.warnings, directives.warnings].concat(),
        );
        let translator = Translator::new(text, &mut bindings, &mut warnings)?;

        let facts = Facts::provisional(&bindings, PROVISIONAL_ELEMENTS);
        let readings = [facts.clone(), facts.without_optional(&bindings)]
            .map(|facts| translator.translate(&bindings, &facts));
        let Some(translation) = readings
            .iter()
            .find(|reading| reading.faults.slips.is_empty())
        else {
            return Err(sources.explain(&readings[0].faults.slips[..1]));
        };
        warnings.extend(translation.faults.warnings.iter().cloned());
        if options.border.is_some() && translation.notation != Notation::At {
            warnings.push(Diagnostic::new(format!(
                "{name} has no `@KERNEL`, so `--border` does not reach it"
            )));
        }
        let mut kernel = Self {
            notation: translation.notation,
            bindings,
            blocks: Vec::new(),
            run_over: directives.run_over,
            iterations: directives.iterations,
            size: directives.size,
            origin_top: directives.origin_top || translation.notation == Notation::Images,
            imports,
            warnings: explain_warnings(&warnings, &sources),
            wide: options.wide,
            translator: Arc::new(translator),
            translation: translation.clone(),
        };
        kernel.describe(&readings, &facts);
        Ok(kernel)
    }

    /// The kernel as it is for the data that has been found for it so far: with the directives that then hold.
    pub fn for_inputs(&self, placement: &Placement) -> Result<Self, Error> {
        let translation = self
            .translator
            .translate(&self.bindings, &Facts::of(self, placement));
        if translation.answers.questions().next().is_none() {
            self.require_sound(&translation)?;
        }
        Ok(if translation.faults.slips.is_empty() {
            self.with_directives(&translation)
        } else {
            self.clone()
        })
    }

    /// The kernel as it is for `placement`, in which a picture may still gain channels.
    pub fn specialize(&self, placement: &Placement) -> Result<Self, Error> {
        let facts = Facts::of(self, placement);
        let translation = self.translate(&facts)?;
        let mut readings = vec![translation.clone()];
        for question in translation.answers.questions() {
            if let Question::Method(binding, "channels") = *question
                && self.bindings[binding].written
            {
                readings.extend([3, 4].map(|channels| {
                    let mut facts = facts.clone();
                    facts.shapes[binding].channels = channels.max(facts.shapes[binding].channels);
                    self.translator.translate(&self.bindings, &facts)
                }));
            }
        }
        let mut kernel = Self {
            translation: translation.clone(),
            ..self.with_directives(&translation)
        };
        kernel.describe(&readings, &facts);
        Ok(kernel)
    }

    fn with_directives(&self, translation: &Translation) -> Self {
        let Directives {
            run_over,
            iterations,
            size,
            origin_top,
            ..
        } = &translation.directives;
        Self {
            run_over: if self.translator.has_worksets() {
                Some(RunOver::Worksets)
            } else {
                *run_over
            },
            iterations: *iterations,
            size: size.clone(),
            origin_top: *origin_top || self.notation == Notation::Images,
            ..self.clone()
        }
    }

    /// Describes the blocks of its own translation, with all that they do in any of `readings`.
    fn describe(&mut self, readings: &[Arc<Translation>], facts: &Facts) {
        let block = |own: &Translated| {
            let mut effects = own.effects.clone();
            if self.notation == Notation::Explicit {
                let ranges = Ranges::of(
                    &own.program,
                    &own.pointers,
                    &self.bindings,
                    facts,
                    self.translator.has_worksets(),
                );
                effects.find_widths(&own.program, &own.pointers, &ranges, &self.bindings);
            }
            for other in readings
                .iter()
                .flat_map(|reading| &reading.blocks)
                .filter(|other| other.name == own.name)
            {
                effects.groups = effects.groups.or(other.effects.groups);
                effects.usage = effects
                    .usage
                    .into_iter()
                    .zip(&other.effects.usage)
                    .map(|(own, other)| own.merged(other))
                    .collect();
            }
            Block {
                name: own.name.to_string(),
                usage: effects.usage,
                grouped: effects.groups.is_some(),
                dimensions: effects.dimensions,
                span: own.span,
            }
        };
        self.blocks = self.translation.blocks.iter().map(block).collect();
        if self.translator.has_worksets() {
            self.run_over = Some(RunOver::Worksets);
        }
        // A signature does not say what it writes.
        for number in (0..self.bindings.len()).filter(|_| self.notation == Notation::Explicit) {
            self.bindings[number].written |= self.usage(number).writes();
        }
    }

    /// The kernel's code for `facts`, or its mistakes.
    pub(crate) fn translate(&self, facts: &Facts) -> Result<Arc<Translation>, Error> {
        let translation = self.translator.translate(&self.bindings, facts);
        self.require_sound(&translation).map(|()| translation)
    }

    fn require_sound(&self, translation: &Translation) -> Result<(), Error> {
        let problems = [&translation.faults.slips[..], &translation.faults.errors].concat();
        if problems.is_empty() {
            Ok(())
        } else {
            Err(self.sources().explain(&problems))
        }
    }

    /// Whether `other` comes of the same parsing, and gives the same code.
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.translation, &other.translation)
            && (&self.bindings, &self.blocks) == (&other.bindings, &other.blocks)
            && self.origin_top == other.origin_top
    }

    pub(crate) fn sources(&self) -> &Sources {
        &self.translator.text.unit.sources
    }

    /// Explains `diagnostic` with this kernel's own lines.
    pub fn explain(&self, diagnostic: &Diagnostic) -> Error {
        Error(diagnostic.render(self.sources()))
    }

    /// An error that shows the line where binding number `binding` is declared.
    pub fn refuse(
        &self,
        binding: usize,
        message: impl Into<String>,
        help: impl Into<String>,
    ) -> Error {
        self.explain(&Diagnostic::at(self.bindings[binding].span, message).help(help))
    }

    /// `remark` in a line, with its place in this kernel.
    pub fn render(&self, remark: &Remark) -> String {
        let place = remark.span.map_or_else(
            || self.translator.text.name.clone(),
            |span| self.sources().position(span),
        );
        format!(
            "{place}: {} {}: {}",
            remark.subject,
            if remark.is_applied {
                "applied"
            } else {
                "missed"
            },
            remark.text
        )
    }

    /// Whether it makes or removes points, or takes a size from a detail. What follows can then be planned only after running it.
    pub fn reshapes(&self) -> bool {
        let is_detail = |name: &str| {
            self.bindings
                .iter()
                .any(|own| own.name == name && own.kind.is_detail())
        };
        let changes_points = |own: &Binding| {
            own.written
                && (own.data == Binding::REMOVED || own.data == "P" && own.shape.size.is_some())
        };
        (self.bindings.iter()).any(|own| changes_points(own) || own.shape.parts().any(is_detail))
    }

    /// Whether it reads the global called `name`, such as `Time`.
    pub fn uses_global(&self, name: &'static str) -> bool {
        let uses = |Translated { program, .. }: &Translated| {
            (program.reached_nodes().iter())
                .any(|&id| program[id].op == crate::ir::Op::Global(name))
        };
        self.translation.blocks.iter().any(uses)
    }

    /// Whether it calls a method of binding number `binding` whose name has one of these `starts`.
    pub fn uses_method(&self, binding: usize, starts: &[&str]) -> bool {
        let is_it = |op: &crate::ir::Op| matches!(op, crate::ir::Op::Access(own, method) if *own == binding && starts.iter().any(|start| method.name.starts_with(start)));
        let uses = |Translated { program, .. }: &Translated| {
            program
                .reached_nodes()
                .iter()
                .any(|&id| is_it(&program[id].op))
        };
        self.translation.blocks.iter().any(uses)
    }

    /// The bindings for the parts of binding number `owner`.
    pub fn parts(&self, owner: usize) -> impl Iterator<Item = usize> {
        let is_own = move |&number: &usize| {
            self.bindings[number]
                .part_of
                .is_some_and(|part| part.0 == owner)
        };
        (0..self.bindings.len()).filter(is_own)
    }

    /// That for `part`, if it has one.
    pub fn part(&self, owner: usize, part: Part) -> Option<usize> {
        self.bindings
            .iter()
            .position(|own| own.part_of == Some((owner, part)))
    }

    /// How the blocks together search binding number `owner`.
    pub fn searches(&self, owner: usize) -> Searches {
        let programs = self.translation.blocks.iter().map(|own| &own.program);
        searches(programs, &self.bindings, owner)
    }

    /// How the blocks together use binding number `binding`.
    pub fn usage(&self, binding: usize) -> Usage {
        let each = self.blocks.iter().map(|block| &block.usage[binding]);
        each.fold(Usage::default(), Usage::merged)
    }

    /// What it may write through the bindings `names`. `channels` has an entry for each binding.
    pub fn additions(&self, channels: &[Channels], names: &[usize]) -> Additions {
        let each = self
            .translation
            .blocks
            .iter()
            .map(|block| additions(&block.program, &block.pointers, channels, names));
        each.fold(Additions::default(), |all, own| Additions {
            color: all.color.or(own.color),
            alpha: all.alpha.or(own.alpha),
        })
    }

    /// About how many operations block number `block` takes for each of so many `elements`.
    /// `parms` has the argument of each parm, by its binding. A loop with no bound is taken to make so many `unknown_trip_count`.
    pub fn effort(
        &self,
        block: usize,
        elements: usize,
        parms: &[(usize, Vec<u8>)],
        unknown_trip_count: f64,
    ) -> f64 {
        let (own, mut facts) = (
            &self.translation.blocks[block],
            Facts::provisional(&self.bindings, elements),
        );
        for (binding, bytes) in parms {
            let ty = self.bindings[*binding].value_type;
            if !ty.scalar.is_float() && ty.tuple_size_or(1) == 1 {
                let bits = bytes
                    .iter()
                    .rev()
                    .fold(0, |bits, &byte| bits << 8 | i128::from(byte));
                facts.shapes[*binding].value = Some(crate::ir::wrap(bits, ty.scalar));
            }
        }
        effort(
            &own.program,
            &own.pointers,
            &Ranges::of(&own.program, &own.pointers, &self.bindings, &facts, false),
            &self.bindings,
            unknown_trip_count,
        )
    }
}

fn explain_warnings(warnings: &[Diagnostic], sources: &Sources) -> Vec<String> {
    let mut shown: Vec<String> = warnings
        .iter()
        .take(MAX_WARNINGS)
        .map(|warning| warning.render(sources))
        .collect();
    shown.dedup();
    shown
}
