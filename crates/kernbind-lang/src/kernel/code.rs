//! A kernel's tokens with their outline, and which items reach which.

use std::collections::HashMap;

use kernbind_types::text::limits;

use super::Options;
use crate::diagnostic::{Diagnostic, listing};
use crate::source::Sources;
use crate::syntax::{Findings, Function, Item, Macros, TokenKind, Tokens, outline, preprocess};

/// The most functions, macros and declarations in a kernel.
const MAX_ITEMS: usize = 8192;
/// The most uses of `@`.
const MAX_REFERENCES: usize = 16_384;

#[derive(Clone, Debug)]
pub(crate) struct Code {
    pub tokens: Tokens,
    pub items: Vec<Item>,
    pub macros: Macros,
}

/// A `kernel` function that has a body.
#[derive(Clone, Copy)]
pub(super) struct KernelFunction<'a> {
    pub name: &'a str,
    pub item: usize,
    pub function: Function,
}

impl Code {
    /// Reads `text`, which messages will call `name`, and the files that it includes.
    pub(super) fn read(
        sources: &mut Sources,
        name: &str,
        text: &str,
        options: &Options,
    ) -> Result<(Self, Findings), Diagnostic> {
        let (tokens, macros, findings) = preprocess(sources, name, text, options)?;
        let items = outline(&tokens)?;
        if let Some(item) = items.get(MAX_ITEMS) {
            let what = "functions, macros and declarations";
            return Err(limits::exceeded(
                tokens[item.tokens.start].span,
                MAX_ITEMS,
                what,
            ));
        }
        let mut references = tokens.iter().filter(|token| token.kind == TokenKind::At);
        if let Some(token) = references.nth(MAX_REFERENCES) {
            return Err(limits::exceeded(token.span, MAX_REFERENCES, "uses of `@`"));
        }
        Ok((
            Self {
                tokens,
                items,
                macros,
            },
            findings,
        ))
    }

    pub(super) fn kernels(&self) -> impl Iterator<Item = KernelFunction<'_>> + Clone {
        self.items.iter().enumerate().filter_map(|(number, item)| {
            let function = item.function()?;
            function.kernel.and(function.body).map(|_| KernelFunction {
                name: &item.names[0],
                item: number,
                function,
            })
        })
    }

    /// The kernel that the user asked for by `name`, in the text that is called `file`.
    pub(super) fn kernel_called(
        &self,
        name: &str,
        file: &str,
    ) -> Result<KernelFunction<'_>, Diagnostic> {
        let names = self.kernels().map(|kernel| kernel.name);
        self.kernels()
            .find(|kernel| kernel.name == name)
            .ok_or_else(|| {
                Diagnostic::new(format!("{file} has no kernel called `{name}`")).suggest(
                    name,
                    names.clone(),
                    format!("it has {}", listing(names)),
                )
            })
    }

    /// Marks item `start`, and every function and macro that it names, directly or through others.
    pub(super) fn reach(&self, start: usize) -> Vec<bool> {
        let mut by_name: HashMap<&str, Vec<usize>> = HashMap::new();
        for (number, item) in self.items.iter().enumerate() {
            for name in &item.names {
                by_name.entry(name).or_default().push(number);
            }
        }
        let mut reached = vec![false; self.items.len()];
        let mut waiting = vec![start];
        while let Some(number) = waiting.pop() {
            if !std::mem::replace(&mut reached[number], true) {
                for index in self.items[number].tokens.clone() {
                    let named = by_name
                        .get(self.tokens[index].text.as_str())
                        .into_iter()
                        .flatten();
                    // A variable may share its name with a function.
                    let meant = |other: &&usize| {
                        self.items[**other].function().is_none() || self.tokens.is_call(index)
                    };
                    waiting.extend(named.filter(meant));
                }
            }
        }
        reached
    }

    /// The token indices of the items marked in `reached`.
    pub fn indices_within(&self, reached: &[bool]) -> impl Iterator<Item = usize> {
        let items = self
            .items
            .iter()
            .zip(reached)
            .filter(|&(_, &reached)| reached);
        items.flat_map(|(item, _)| item.tokens.clone())
    }

    pub fn is_within(&self, reached: &[bool], index: usize) -> bool {
        self.items
            .iter()
            .zip(reached)
            .any(|(item, &reached)| reached && item.tokens.contains(&index))
    }
}
