//! The arguments of a kernel function as they are written, and what their names suggest.

use std::ops::Range;

use kernbind_types::text::limits;

use super::binding::{MAX_BINDINGS, ValueType};
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::{Function, Token, Tokens};

/// Suffixes of the arguments that describe the pointer after them, their types, and their methods.
const DESCRIPTIONS: [(&str, &str, &str); 16] = [
    ("length", "int", "len"),
    ("tuplesize", "int", "tuplesize"),
    ("stride_x", "int", "stride_x"),
    ("stride_y", "int", "stride_y"),
    ("stride_z", "int", "stride_z"),
    ("stride_offset", "int", "stride_offset"),
    ("offset", "int", "stride_offset"),
    ("res_x", "int", "xres"),
    ("res_y", "int", "yres"),
    ("res_z", "int", "zres"),
    ("voxelsize_x", "float", "voxelsize_x"),
    ("voxelsize_y", "float", "voxelsize_y"),
    ("voxelsize_z", "float", "voxelsize_z"),
    ("xformtoworld", "float", "xformtoworld"),
    ("xformtovoxel", "float", "xformtovoxel"),
    ("size", "int", RAMP_SIZE),
];
pub(super) const RAMP_SIZE: &str = "size";
pub(super) const LIST_OFFSETS: &str = "index";

pub(super) struct Argument<'a> {
    pub declaration: Range<usize>,
    pub name: usize,
    /// The name, less the `_bound_` or `_array` that Houdini adds.
    pub stem: &'a str,
    pub value_type: Option<ValueType>,
    pub pointer: bool,
    pub guard: Option<String>,
    pub span: Span,
    /// What comes before the name.
    words: &'a [Token],
}

impl<'a> Argument<'a> {
    /// Splits the list of `function` at its commas, noting the `#ifdef HAS_name` that each argument is in.
    pub fn list(
        tokens: &'a Tokens,
        function: Function,
        wide: bool,
    ) -> Result<Vec<Self>, Diagnostic> {
        let close = tokens
            .closing(function.name + 1)
            .unwrap_or(function.name + 1);
        let (mut arguments, mut guards) = (Vec::new(), Vec::<Option<String>>::new());
        let mut current: Option<(Range<usize>, Option<String>)> = None;
        for index in tokens.top_level(function.name + 2..close).chain([close]) {
            if !tokens[index].in_directive && index != close && !tokens[index].is(",") {
                let guard = || guards.iter().flatten().last().cloned();
                current.get_or_insert_with(|| (index..index, guard())).0.end = index + 1;
            } else if !tokens[index].in_directive {
                let written = current
                    .take()
                    .filter(|(declaration, _)| declaration.len() > 1);
                arguments.extend(
                    written
                        .map(|(declaration, guard)| Self::read(tokens, declaration, guard, wide))
                        .transpose()?,
                );
            } else if tokens[index].starts_line {
                let line = &tokens[index + 1..tokens.line_end(index)];
                let guard = line
                    .iter()
                    .find_map(|token| token.text.strip_prefix("HAS_"));
                match line.first().map_or("", |word| &word.text) {
                    "ifdef" | "if" => guards.push(guard.map(str::to_owned)),
                    "ifndef" => guards.push(None),
                    "else" | "elif" => drop(guards.last_mut().map(Option::take)),
                    "endif" => drop(guards.pop()),
                    _ => {}
                }
            }
        }
        match arguments.get(MAX_BINDINGS) {
            Some(extra) => Err(limits::exceeded(extra.span, MAX_BINDINGS, "arguments")),
            None => Ok(arguments),
        }
    }

    fn read(
        tokens: &'a Tokens,
        declaration: Range<usize>,
        guard: Option<String>,
        wide: bool,
    ) -> Result<Self, Diagnostic> {
        let (name, span) = (declaration.end - 1, tokens.span(declaration.clone()));
        let (words, last) = (&tokens[declaration.start..name], &tokens[name]);
        if !last.is_identifier() || words.iter().any(|token| token.in_directive) {
            return Err(
                Diagnostic::at(span, "this argument is not understood").help(
                    "write it as `float gain` or `global float *height`, with a comma after it",
                ),
            );
        }
        let unsigned = words.iter().any(|token| token.is("unsigned"));
        let value_type = words.iter().find_map(|token| match unsigned {
            true => ValueType::parse(&format!("u{}", token.text), wide),
            false => ValueType::parse(&token.text, wide),
        });
        let stem = last.text.strip_prefix("_bound_").unwrap_or(&last.text);
        Ok(Self {
            declaration,
            name,
            stem: stem.strip_suffix("_array").unwrap_or(stem),
            value_type: value_type.or(ValueType::parse("uint", false).filter(|_| unsigned)),
            pointer: words.iter().any(|token| token.is("*")),
            guard,
            span,
            words,
        })
    }

    pub fn has_word(&self, words: &[&str]) -> bool {
        self.words.iter().any(|token| token.is_any(words))
    }

    /// The method that it looks like it stands for.
    pub fn describes(&self) -> Option<&'static str> {
        self.description().map(|(_, method)| method)
    }

    /// Whether it describes something, and is called after `pointer` or after nothing at all.
    pub fn is_named_for(&self, pointer: &Self) -> bool {
        self.description().is_some_and(|(prefix, _)| {
            let [prefix, name] =
                [prefix, pointer.stem].map(|word| word.trim_matches('_').to_lowercase());
            let name = name.trim_end_matches("_vals");
            prefix.is_empty() || prefix == name
        })
    }

    /// The method of a volume that it stands for with no prefix, as `stride_x` does.
    pub fn bare_volume_method(&self) -> Option<&'static str> {
        let others = ["length", "tuplesize", "offset", RAMP_SIZE, LIST_OFFSETS];
        let (prefix, method) = self.description()?;
        (prefix.is_empty() && !others.contains(&self.stem)).then_some(method)
    }

    /// The start of its name, and the method that the rest stands for.
    fn description(&self) -> Option<(&'a str, &'static str)> {
        let is_float = self.value_type?.scalar.is_float();
        let prefix = |suffix: &str| {
            let prefix = self.stem.strip_suffix(suffix);
            prefix.filter(|prefix| prefix.is_empty() || prefix.ends_with('_'))
        };
        if self.pointer {
            return Some((prefix(LIST_OFFSETS).filter(|_| !is_float)?, LIST_OFFSETS));
        }
        DESCRIPTIONS
            .iter()
            .filter(|&&(_, family, _)| is_float == (family == "float"))
            .find_map(|&(suffix, _, method)| Some((prefix(suffix)?, method)))
    }
}
