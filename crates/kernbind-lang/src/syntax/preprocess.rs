//! Joins a kernel's files into one list of tokens, and takes our own directives out of it.
//!
//! Macros are not expanded and `#if` lines stay, since the device's compiler has the last word.
//! Code that is certainly switched off is carried along as space, so that no later pass sees it.

use std::path::{Path, PathBuf};

use kernbind_types::text::limits::{self, MAX_NESTING, MAX_TOKENS, Word};
use kernbind_types::text::{define_line, foreign_character, swallowed_line, tidy};

use super::condition::{Macro, Macros};
use super::include::Includes;
use super::lexer::{Token, TokenKind, lex_within, spell};
use super::tokens::Tokens;
use crate::diagnostic::Diagnostic;
use crate::kernel::Options;
use crate::source::{Sources, Span};

const OUR_DIRECTIVES: [&str; 5] = ["bind", "runover", "iterations", "origin", "size"];

/// What a kernel's files hold besides code.
#[derive(Default)]
pub(crate) struct Findings {
    /// Our directives in order, each from the word after its `#`.
    pub directives: Vec<Vec<Token>>,
    /// The files that `#import` and `#include` brought in.
    pub imports: Vec<PathBuf>,
    pub warnings: Vec<Diagnostic>,
}

/// One open `#if`. `None` stands for "only the device's compiler knows".
struct Conditional {
    span: Span,
    /// Whether the present branch is on.
    on: Option<bool>,
    /// Whether this or an earlier branch is on.
    taken: Option<bool>,
}

struct Preprocessor<'a> {
    sources: &'a mut Sources,
    includes: Includes<'a>,
    tokens: Vec<Token>,
    macros: Macros,
    findings: Findings,
    conditionals: Vec<Conditional>,
    /// Text to go before the next token that is kept.
    carried: String,
    /// How many more tokens there may be. Those that are switched off give their room back.
    room: usize,
}

pub(crate) fn preprocess(
    sources: &mut Sources,
    name: &str,
    text: &str,
    options: &Options,
) -> Result<(Tokens, Macros, Findings), Diagnostic> {
    let mut reader = Preprocessor {
        sources,
        includes: Includes::new(options, text.len()),
        tokens: Vec::new(),
        macros: Macros::default(),
        findings: Findings::default(),
        conditionals: Vec::new(),
        carried: String::new(),
        room: MAX_TOKENS,
    };
    for define in &options.defines {
        reader.file("-D", &define_line(define), None)?;
    }
    let mut end = reader.file(name, text, options.path.as_deref())?;
    if let Some(open) = reader.conditionals.last() {
        return Err(Diagnostic::at(open.span, "this `#if` is never closed").help("add an `#endif`"));
    }
    for line in &options.bindings {
        let line = tidy(line).replace('\n', " ");
        reader.file("--bind", &format!("#bind {line}"), None)?;
    }
    check_limits(&reader.tokens)?;
    end.lead = reader.carried;
    reader.tokens.push(end);
    reader.findings.imports = reader.includes.found;
    Ok((Tokens(reader.tokens), reader.macros, reader.findings))
}

fn check_limits(tokens: &[Token]) -> Result<(), Diagnostic> {
    let words = tokens.iter().map(|token| Word {
        text: &token.text,
        touches: token.lead.is_empty(),
        starts_line: token.starts_line,
        in_directive: token.in_directive,
    });
    limits::check(&words.collect::<Vec<_>>(), |index| tokens[index].span)
}

impl Preprocessor<'_> {
    /// Takes in one file, and returns its end token.
    fn file(&mut self, name: &str, text: &str, path: Option<&Path>) -> Result<Token, Diagnostic> {
        let text = tidy(text);
        let tokens = lex_within(&text, self.sources.add(name, &text), self.room)?;
        self.room -= tokens.len() - 1;
        let mut start = 0;
        while tokens[start].kind != TokenKind::End {
            let end = tokens.line_end(start);
            let line = &tokens[start..end];
            if !self.is_off() {
                self.proofread(line)?;
            }
            match line {
                [hash, word, rest @ ..] if hash.in_directive => {
                    self.directive(line, word, rest, path)?;
                }
                _ => self.keep_if_on(line),
            }
            start = end;
        }
        self.carried.push_str(&tokens[start].lead);
        // The last line must end, and not continue into what follows the file.
        while !self.carried.ends_with('\n') || self.carried.ends_with("\\\n") {
            self.carried.push('\n');
        }
        Ok(tokens[start].clone())
    }

    /// Looks for what does not mean what it seems to.
    fn proofread(&mut self, line: &[Token]) -> Result<(), Diagnostic> {
        let is_prose = line[0].in_directive
            && (line.get(1)).is_some_and(|word| word.is_any(&["error", "warning", "pragma"]));
        for token in line {
            let backslash = |offset: usize| {
                let start = token.span.start - token.lead.len() + offset;
                Span {
                    start,
                    end: start + 1,
                    ..token.span
                }
            };
            (self.findings.warnings).extend(swallowed_line(&token.lead, backslash));
            if !is_prose
                && let Some(problem) = (token.text.chars().next())
                    .and_then(|letter| foreign_character(letter, token.span))
            {
                return Err(problem);
            }
        }
        Ok(())
    }

    fn directive(
        &mut self,
        line: &[Token],
        word: &Token,
        rest: &[Token],
        path: Option<&Path>,
    ) -> Result<(), Diagnostic> {
        let name = rest.first().map_or("", |token| &token.text);
        match word.text.as_str() {
            "if" | "ifdef" | "ifndef" => {
                if self.conditionals.len() == MAX_NESTING {
                    let what = "conditions within one another";
                    return Err(limits::exceeded(word.span, MAX_NESTING, what));
                }
                self.keep_if_on(line);
                let on = match word.text.as_str() {
                    "if" => self.macros.condition(rest).map(|value| value != 0),
                    _ => self.macros.defined(name).map(|is| is == word.is("ifdef")),
                };
                self.conditionals.push(Conditional {
                    span: word.span,
                    on,
                    taken: on,
                });
            }
            "elif" | "else" | "endif" => {
                let mut open = self.conditionals.pop().ok_or_else(|| {
                    Diagnostic::at(word.span, format!("this `#{}` has no `#if`", word.text))
                })?;
                self.keep_if_on(line);
                if !word.is("endif") {
                    let condition = match word.is("else") {
                        true => Some(true),
                        false => self.macros.condition(rest).map(|value| value != 0),
                    };
                    (open.on, open.taken) = match (open.taken, condition) {
                        (Some(true), _) | (_, Some(false)) => (Some(false), open.taken),
                        (Some(false), _) => (condition, condition),
                        (None, _) => (None, condition),
                    };
                    self.conditionals.push(open);
                }
            }
            _ if self.is_off() => self.keep_if_on(line),
            "import" | "include" => {
                self.comment_out(line);
                self.include(word, rest, path)?;
            }
            "pragma" if name == "once" => {
                self.comment_out(line);
                self.includes.take_once();
            }
            "define" | "undef" => {
                self.define(
                    name,
                    word.is("define").then(|| rest.get(1..).unwrap_or_default()),
                );
                self.keep_if_on(line);
            }
            ours if OUR_DIRECTIVES.contains(&ours) => {
                self.comment_out(line);
                self.findings.directives.push(line[1..].to_vec());
            }
            "pragma" | "error" | "warning" | "line" => self.keep_if_on(line),
            unknown => {
                let known = OUR_DIRECTIVES
                    .into_iter()
                    .chain(["import", "include", "define"]);
                return Err(
                    Diagnostic::at(word.span, format!("`#{unknown}` is not a directive")).suggest(
                        unknown,
                        known,
                        "comments start with `//`",
                    ),
                );
            }
        }
        Ok(())
    }

    fn define(&mut self, name: &str, body: Option<&[Token]>) {
        let certain = self.conditionals.iter().all(|open| open.on.is_some());
        let macros = &mut self.macros.0;
        match body {
            _ if !certain => macros.insert(name.to_owned(), Macro::Uncertain),
            Some(body) => macros.insert(name.to_owned(), Macro::Defined(body.to_vec())),
            None => macros.remove(name),
        };
    }

    fn include(
        &mut self,
        word: &Token,
        rest: &[Token],
        from: Option<&Path>,
    ) -> Result<(), Diagnostic> {
        let span = word.span.to(rest.last().unwrap_or(word).span);
        let name = spell(rest).trim_matches(['"', '<', '>']).replace('\\', "/");
        if let Some((path, text)) = self.includes.enter(&name, from, word.is("import"), span)? {
            self.carried.push('\n');
            self.file(&path.display().to_string(), &text, Some(&path))?;
            self.includes.leave();
        }
        Ok(())
    }

    fn is_off(&self) -> bool {
        self.conditionals.iter().any(|open| open.on == Some(false))
    }

    fn keep_if_on(&mut self, line: &[Token]) {
        let off = self.is_off();
        for token in line {
            self.carried.push_str(&token.lead);
            if off {
                self.carried.push_str(&token.text);
                self.room += 1;
            } else {
                let lead = std::mem::take(&mut self.carried);
                self.tokens.push(Token {
                    lead,
                    ..token.clone()
                });
            }
        }
    }

    /// Keeps `line` as a block comment, since one of the user's may start behind it and run on.
    fn comment_out(&mut self, line: &[Token]) {
        let text = spell(line)
            .replace('\\', "/")
            .replace("*/", "* /")
            .replace("/*", "/ *");
        self.carried += &format!("{}/* {text} */", line[0].lead);
    }
}
