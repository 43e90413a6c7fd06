//! C's preprocessor, with our directives.
//!
//! A condition may depend on the data, and the data on the `#bind` lines. So a kernel is first
//! [scanned](scan) for its files and bindings, with every branch taken that might be. It is then
//! [expanded](expand) for given facts, as any C is.

mod condition;
mod directive;
mod macros;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use kernbind_types::text::limits::{self, MAX_TOKENS};
use kernbind_types::text::{foreign_character, swallowed_line};

use self::condition::Conditional;
use self::macros::{Context, Macro};
use super::lexer::{line_end, too_many_tokens};
use super::unit::{File, Unit};
use super::{Inquiry, Token, TokenKind, lex};
use crate::diagnostic::Diagnostic;
use crate::ir::Name;
use crate::kernel::{Binding, Options};
use crate::source::Span;

/// The most uses of `@`.
const MAX_REFERENCES: usize = 16_384;

static PREDEFINED: LazyLock<HashMap<Name, Arc<Macro>>> = LazyLock::new(|| {
    let tokens = lex(include_str!("../predefined.h"), Span::OURS).unwrap_or_default();
    let lines = tokens.chunk_by(|_, next| !next.starts_line);
    lines
        .filter_map(|line| Macro::define(line.get(2..)?).ok())
        .collect()
});

pub(crate) fn is_predefined(name: &str) -> bool {
    PREDEFINED.contains_key(name)
}

/// What preprocessing gives.
#[derive(Default)]
pub(crate) struct Output {
    /// The code, which ends in [`TokenKind::End`]. A scan gives none.
    pub tokens: Vec<Token>,
    /// Our directives in order, each from the word after its `#`.
    pub directives: Vec<Vec<Token>>,
    /// For a token within `#ifdef HAS_name`, that name.
    pub guards: HashMap<Span, Name>,
    pub macro_count: usize,
    /// Where a scan first saw an `@`.
    pub first_reference: Option<Span>,
    pub warnings: Vec<Diagnostic>,
    /// What `#error` lines say.
    pub errors: Vec<Diagnostic>,
}

enum Mode<'a> {
    Scan(&'a mut Unit, &'a Options),
    Expand(&'a Unit, &'a [Binding], &'a Inquiry<'a>),
}

struct Preprocessor<'a> {
    mode: Mode<'a>,
    /// The files that are being read, each with its next token. The innermost is last.
    open: Vec<(Arc<File>, usize)>,
    /// How many of those are roots that wait their turn.
    waiting_roots: usize,
    /// The files that said `#pragma once`, or came in by `#import`.
    once: Vec<PathBuf>,
    macros: HashMap<Name, Arc<Macro>>,
    /// What `#pragma push_macro` has put by.
    pushed: Vec<(Name, Option<Arc<Macro>>)>,
    contexts: Vec<Context>,
    conditionals: Vec<Conditional>,
    /// Whether the line of an `#if` is being expanded.
    in_condition: bool,
    counts: Counts,
    output: Output,
}

#[derive(Default)]
struct Counts {
    files: usize,
    bytes: usize,
    tokens: usize,
    references: usize,
    expanded: usize,
    /// The next value of `__COUNTER__`.
    counter: usize,
}

/// Reads the files of the kernel `text` into `unit`, and finds its directives.
pub(crate) fn scan(
    unit: &mut Unit,
    name: &str,
    text: &str,
    options: &Options,
) -> Result<Output, Diagnostic> {
    unit.begin(name, text, options)?;
    let mut scanner = Preprocessor::new(Mode::Scan(unit, options))?;
    while scanner.next_in_files()?.is_some() {}
    scanner.finish()
}

/// The code of `unit`, for the facts behind `inquiry`.
pub(crate) fn expand(
    unit: &Unit,
    bindings: &[Binding],
    inquiry: &Inquiry,
) -> Result<Output, Diagnostic> {
    let mut expander = Preprocessor::new(Mode::Expand(unit, bindings, inquiry))?;
    while let Some(token) = expander.next_expanded()? {
        expander.output.tokens.push(token);
    }
    expander.finish()
}

impl<'a> Preprocessor<'a> {
    fn new(mode: Mode<'a>) -> Result<Self, Diagnostic> {
        let mut preprocessor = Self {
            mode,
            open: Vec::new(),
            waiting_roots: 0,
            once: Vec::new(),
            macros: PREDEFINED.clone(),
            pushed: Vec::new(),
            contexts: Vec::new(),
            conditionals: Vec::new(),
            in_condition: false,
            counts: Counts::default(),
            output: Output::default(),
        };
        let Unit { roots, is_wide, .. } = preprocessor.unit().clone();
        let precision = lex(
            if is_wide {
                "KB_PRECISION 64"
            } else {
                "KB_PRECISION 32"
            },
            Span::OURS,
        )?;
        preprocessor
            .macros
            .extend([Macro::define(&precision[..2])?]);
        preprocessor.counts.bytes = roots.iter().map(|file| file.text.len()).sum();
        preprocessor.waiting_roots = roots.len().saturating_sub(1);
        preprocessor.open = roots.into_iter().rev().map(|file| (file, 0)).collect();
        Ok(preprocessor)
    }

    fn unit(&self) -> &Unit {
        match &self.mode {
            Mode::Scan(unit, _) => unit,
            Mode::Expand(unit, ..) => unit,
        }
    }

    fn finish(mut self) -> Result<Output, Diagnostic> {
        if let Some(open) = self.conditionals.last() {
            return Err(
                Diagnostic::at(open.span, "this `#if` is never closed").help("add an `#endif`")
            );
        }
        let last = self
            .output
            .tokens
            .last()
            .map(|token| token.span)
            .unwrap_or_default();
        let end = lex("", 0)?
            .into_iter()
            .map(|end| Token { span: last, ..end });
        self.output.tokens.extend(end);
        Ok(self.output)
    }

    /// The next token of code that is switched on. Directives are obeyed on the way.
    fn next_in_files(&mut self) -> Result<Option<Token>, Diagnostic> {
        while let Some((file, position)) = self.open.last_mut() {
            let (file, start) = (file.clone(), *position);
            let token = &file.tokens[start];
            if token.kind == TokenKind::End {
                self.open.pop();
                self.waiting_roots = self.waiting_roots.min(self.open.len().saturating_sub(1));
                continue;
            }
            let is_directive = token.starts_line && token.is("#");
            let end = if is_directive {
                line_end(&file.tokens, start)
            } else {
                start + 1
            };
            *position = end;
            if matches!(self.mode, Mode::Scan(..)) && !self.is_off() {
                self.proofread(&file, start..end)?;
            }
            if is_directive {
                self.directive(&file, &file.tokens[start + 1..end])?;
            } else if !self.is_off() {
                let guard = self
                    .conditionals
                    .iter()
                    .rev()
                    .find_map(|open| open.guard.clone());
                self.output
                    .guards
                    .extend(guard.map(|guard| (token.span, guard)));
                return Ok(Some(token.clone()));
            }
        }
        Ok(None)
    }

    /// Counts some tokens of `file`, and looks for what does not mean what it seems to.
    fn proofread(&mut self, file: &File, range: std::ops::Range<usize>) -> Result<(), Diagnostic> {
        let is_prose =
            range.len() > 1 && file.tokens[range.start + 1].is_any(&["error", "warning", "pragma"]);
        for index in range {
            let token = &file.tokens[index];
            let gap = index
                .checked_sub(1)
                .map_or(0, |before| file.tokens[before].span.end);
            let backslash = |offset: usize| Span {
                start: gap + offset,
                end: gap + offset + 1,
                ..token.span
            };
            (self.output.warnings)
                .extend(swallowed_line(&file.text[gap..token.span.start], backslash));
            let first = token.text.chars().next().filter(|_| !is_prose);
            if let Some(problem) = first.and_then(|letter| foreign_character(letter, token.span)) {
                return Err(problem);
            }
            self.counts.tokens += 1;
            if token.kind == TokenKind::At {
                self.counts.references += 1;
                self.output.first_reference.get_or_insert(token.span);
            }
            if self.counts.tokens > MAX_TOKENS {
                return Err(too_many_tokens(token.span));
            }
            if self.counts.references > MAX_REFERENCES {
                return Err(limits::exceeded(token.span, MAX_REFERENCES, "uses of `@`"));
            }
        }
        Ok(())
    }
}
