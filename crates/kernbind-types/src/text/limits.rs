//! How large a kernel or shader may be.
//!
//! The limits are far above real use. They turn a runaway text into an error, before our passes or
//! the device's compiler spend minutes and gigabytes on it.

use std::collections::HashMap;

use super::Diagnostic;

/// The most bytes in a file, and in a kernel with all that it includes.
pub(super) const MAX_BYTES: usize = 16 << 20;
/// The most bytes in a pipeline or board file.
pub(super) const MAX_SETTINGS_BYTES: usize = 1 << 20;
/// The most words, numbers and marks in a kernel.
pub const MAX_TOKENS: usize = 1_000_000;
/// The most tokens to go through while expanding a kernel's macros.
pub const MAX_EXPANSION: usize = 4_000_000;
/// How deep brackets, `#if` lines and macros may each nest.
pub const MAX_NESTING: usize = 256;
/// How deep files may include one another.
const MAX_INCLUDE_DEPTH: usize = 64;
/// How many times in all a kernel may include a file.
const MAX_INCLUDES: usize = 16_384;

/// The problem of having more than `limit` of `what`.
pub fn exceeded<S>(span: impl Into<Option<S>>, limit: usize, what: &str) -> Diagnostic<S> {
    let mut problem = Diagnostic::at(span, format!("this is beyond the limit of {limit} {what}"));
    problem.is_limit = true;
    problem
}

/// Checks a file that is included `depth` files down, as the `count`th, and makes `bytes` in all.
pub fn check_includes<S>(
    span: S,
    depth: usize,
    count: usize,
    bytes: usize,
) -> Result<(), Diagnostic<S>> {
    let amounts = [
        (depth, MAX_INCLUDE_DEPTH, "files within one another"),
        (count, MAX_INCLUDES, "included files"),
        (bytes, MAX_BYTES, "bytes, with all included files"),
    ];
    match amounts.iter().find(|(amount, limit, _)| amount > limit) {
        Some(&(_, limit, what)) => Err(exceeded(span, limit, what)),
        None => Ok(()),
    }
}

/// One token of OpenCL C or HLSL.
#[derive(Clone, Copy)]
pub struct Word<'a> {
    /// Its text.
    pub text: &'a str,
    /// Whether it comes directly behind the one before.
    pub touches: bool,
    /// Whether it is the first on its line.
    pub starts_line: bool,
    /// Whether it is part of a `#` line.
    pub in_directive: bool,
}

/// Checks how deep `words` nest, and how far their macros expand. `span` says where a word is.
pub fn check<S>(words: &[Word], span: impl Fn(usize) -> S) -> Result<(), Diagnostic<S>> {
    let mut expansion = Expansion::default();
    let (mut start, mut depth) = (0, 0);
    let stretches =
        words.chunk_by(|one, next| !(next.starts_line && (one.in_directive || next.in_directive)));
    for stretch in stretches {
        let mut own_depth = 0;
        let depth = match stretch[0].in_directive {
            true => &mut own_depth,
            false => &mut depth,
        };
        if let Some(index) = stretch
            .iter()
            .position(|word| nest(depth, word) > MAX_NESTING)
        {
            let what = "brackets within one another";
            return Err(exceeded(span(start + index), MAX_NESTING, what));
        }
        expansion.go_through(stretch).map_err(|index| {
            let problem = match expansion.work > MAX_EXPANSION {
                true => exceeded(span(start + index), MAX_EXPANSION, "tokens from macros"),
                false => exceeded(
                    span(start + index),
                    MAX_NESTING,
                    "macros within one another",
                ),
            };
            problem.help("write a loop or a function in place of the macros")
        })?;
        start += stretch.len();
    }
    Ok(())
}

/// Brings the `depth` of brackets past `word`, and returns it.
fn nest(depth: &mut usize, word: &Word) -> usize {
    match word.text {
        "(" | "[" | "{" => *depth += 1,
        ")" | "]" | "}" => *depth = depth.saturating_sub(1),
        _ => {}
    }
    *depth
}

struct Macro<'a> {
    parameters: Option<Vec<&'a str>>,
    body: &'a [Word<'a>],
}

/// Counts what macros would expand to, without making it. Names that `##` makes are not followed.
#[derive(Default)]
struct Expansion<'a> {
    macros: HashMap<&'a str, Macro<'a>>,
    work: usize,
}

/// A macro's parameters, each with the size of its argument.
type Arguments<'a, 'b> = &'b [(&'a str, usize)];

impl<'a> Expansion<'a> {
    /// Takes in a `#` line, or the code between two. Fails with the index of the word to blame.
    fn go_through(&mut self, stretch: &'a [Word<'a>]) -> Result<(), usize> {
        match stretch {
            [hash, word, name, rest @ ..] if hash.in_directive && word.text == "define" => {
                let takes_arguments = rest.first().is_some_and(|it| it.touches && it.text == "(");
                let close = rest.iter().position(|word| word.text == ")");
                let close = close.filter(|_| takes_arguments);
                let names = |close: usize| rest[1..close].iter().step_by(2).take(MAX_NESTING);
                let definition = Macro {
                    parameters: close.map(|close| names(close).map(|word| word.text).collect()),
                    body: &rest[close.map_or(0, |close| close + 1)..],
                };
                self.macros.insert(name.text, definition);
            }
            [hash, word, name] if hash.in_directive && word.text == "undef" => {
                self.macros.remove(name.text);
            }
            _ => {
                let mut rest = stretch;
                while !rest.is_empty() {
                    let index = stretch.len() - rest.len();
                    self.size_of_first(&mut rest, &[], 0).ok_or(index)?;
                }
            }
        }
        Ok(())
    }

    fn size(
        &mut self,
        mut words: &'a [Word<'a>],
        arguments: Arguments<'a, '_>,
        depth: usize,
    ) -> Option<usize> {
        let mut size = 0;
        while !words.is_empty() {
            size += self.size_of_first(&mut words, arguments, depth)?;
        }
        Some(size)
    }

    /// Takes a word, or a macro with its arguments, off `words`. Gives `None` beyond a limit.
    fn size_of_first(
        &mut self,
        words: &mut &'a [Word<'a>],
        arguments: Arguments<'a, '_>,
        depth: usize,
    ) -> Option<usize> {
        let name = words.split_off_first()?.text;
        let argument = arguments.iter().find(|(parameter, _)| *parameter == name);
        let size = argument.map_or(1, |&(_, size)| size.max(1));
        self.work += size;
        if self.work > MAX_EXPANSION || depth > MAX_NESTING {
            return None;
        }
        let Some(definition) = self.macros.get(name).filter(|_| argument.is_none()) else {
            return Some(size);
        };
        let mut given = Vec::new();
        if let Some(parameters) = definition.parameters.clone() {
            if words.first().is_none_or(|open| open.text != "(") {
                return Some(size);
            }
            for (index, argument) in self.split_arguments(words).into_iter().enumerate() {
                let size = self.size(argument, arguments, depth + 1)?;
                given.extend(parameters.get(index).map(|&parameter| (parameter, size)));
            }
        }
        // Within its own expansion, a macro's name is only a word.
        let definition = self.macros.remove(name)?;
        let size = self.size(definition.body, &given, depth + 1);
        self.macros.insert(name, definition);
        size
    }

    /// Takes the bracketed list off the start of `words`.
    fn split_arguments(&mut self, words: &mut &'a [Word<'a>]) -> Vec<&'a [Word<'a>]> {
        let mut depth = 0;
        let close = words.iter().position(|word| nest(&mut depth, word) == 0);
        let list = &words[1..close.unwrap_or(words.len())];
        *words = &words[close.map_or(words.len(), |close| close + 1)..];
        self.work += list.len();
        let mut depth = 0;
        list.split(|word| nest(&mut depth, word) == 0 && word.text == ",")
            .collect()
    }
}
