//! Joins a kernel's files into one list of tokens, and takes our own directives out of it.
//!
//! Macros are not expanded and `#if` lines stay, since the device's compiler has the last word.
//! Code that is certainly switched off is carried along as space, so that no later pass sees it.

use std::path::{Path, PathBuf};

use super::condition::{Macro, Macros};
use super::lexer::{Token, TokenKind, Tokens, lex, spell};
use crate::diagnostic::Diagnostic;
use crate::kernel::Options;
use crate::library;
use crate::source::{Sources, Span};

const MAX_INCLUDE_DEPTH: usize = 64;
const MAX_FILES: usize = 4096;
const MAX_TOKENS: usize = 2_000_000;

const OUR_DIRECTIVES: [&str; 5] = ["bind", "runover", "iterations", "origin", "size"];

pub(crate) struct Preprocessed {
    pub tokens: Tokens,
    /// Our directives in order, each from the word after its `#`.
    pub directives: Vec<Vec<Token>>,
    pub macros: Macros,
    /// The files that `#import` and `#include` brought in.
    pub imports: Vec<PathBuf>,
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
    options: &'a Options,
    output: Preprocessed,
    conditionals: Vec<Conditional>,
    /// Text to go before the next token that is kept.
    carried: String,
    /// Files that said `#pragma once`, or came in by `#import`.
    once: Vec<PathBuf>,
    depth: usize,
    files: usize,
}

pub(crate) fn preprocess(
    sources: &mut Sources,
    name: &str,
    text: &str,
    options: &Options,
) -> Result<Preprocessed, Diagnostic> {
    let mut preprocessor = Preprocessor {
        sources,
        options,
        output: Preprocessed {
            tokens: Tokens(Vec::new()),
            directives: Vec::new(),
            macros: Macros::default(),
            imports: Vec::new(),
        },
        conditionals: Vec::new(),
        carried: String::new(),
        once: Vec::new(),
        depth: 0,
        files: 0,
    };
    for define in &options.defines {
        let (name, value) = define.split_once('=').unwrap_or((define, "1"));
        preprocessor.file("-D", &format!("#define {name} {value}"), None)?;
    }
    let mut end = preprocessor.file(name, text, options.path.as_deref())?;
    for line in &options.bindings {
        preprocessor.file("--bind", &format!("#bind {line}"), None)?;
    }
    if let Some(open) = preprocessor.conditionals.last() {
        return Err(Diagnostic::at(open.span, "this `#if` is never closed").help("add an `#endif`"));
    }
    end.lead = preprocessor.carried;
    preprocessor.output.tokens.0.push(end);
    Ok(preprocessor.output)
}

impl Preprocessor<'_> {
    /// Takes in one file, and returns its end token.
    fn file(&mut self, name: &str, text: &str, path: Option<&Path>) -> Result<Token, Diagnostic> {
        let text = kernbind_types::text::decode(text.as_bytes());
        let tokens = lex(&text, self.sources.add(name, &text))?;
        let mut start = 0;
        while tokens[start].kind != TokenKind::End {
            let end = tokens.line_end(start);
            let line = &tokens[start..end];
            match line {
                [hash, word, rest @ ..] if hash.in_directive => {
                    self.directive(line, word, rest, path)?;
                }
                _ => self.keep_if_on(line),
            }
            if self.output.tokens.len() > MAX_TOKENS {
                let message = format!("the kernel is longer than the limit of {MAX_TOKENS} tokens");
                return Err(Diagnostic::new(message).help("pass large tables as data"));
            }
            start = end;
        }
        self.carried.push_str(&tokens[start].lead);
        if !self.carried.ends_with('\n') {
            self.carried.push('\n');
        }
        Ok(tokens[start].clone())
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
                self.keep_if_on(line);
                let on = match word.text.as_str() {
                    "if" => self.output.macros.condition(rest).map(|value| value != 0),
                    _ => self
                        .output
                        .macros
                        .defined(name)
                        .map(|is| is == word.is("ifdef")),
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
                        false => self.output.macros.condition(rest).map(|value| value != 0),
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
                let identity = path.and_then(|path| self.identity(path).ok());
                self.once.extend(identity);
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
                self.output.directives.push(line[1..].to_vec());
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
        let macros = &mut self.output.macros.0;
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
        let spelled = spell(rest);
        let name = spelled.trim_matches(['"', '<', '>']).replace('\\', "/");
        let beside = from.and_then(Path::parent).unwrap_or(Path::new(""));
        let folders = std::iter::once(beside)
            .chain(self.options.include_folders.iter().map(PathBuf::as_path));
        let (places, given) = (
            folders.map(|folder| folder.join(&name)),
            &self.options.files,
        );
        let found = places.clone().find(|path| given.contains_key(path));
        let Some(path) = found.or_else(|| places.clone().find(|path| path.is_file())) else {
            if library::has_header(&name) {
                return Ok(());
            }
            return Err(
                Diagnostic::at(span, format!("cannot find `{name}`")).suggest(
                    &name,
                    library::header_names(),
                    "put it beside this file, or name its folder with `-I FOLDER`",
                ),
            );
        };
        let unreadable =
            |error| Diagnostic::at(span, format!("cannot read `{}`: {error}", path.display()));
        let identity = self.identity(&path).map_err(unreadable)?;
        if !self.output.imports.contains(&path) {
            self.output.imports.push(path.clone());
        }
        if self.once.contains(&identity) {
            return Ok(());
        }
        self.files += 1;
        if self.depth == MAX_INCLUDE_DEPTH || self.files > MAX_FILES {
            return Err(
                Diagnostic::at(span, format!("`{name}` is included without end"))
                    .help("break the loop, or put `#pragma once` at the top of the file"),
            );
        }
        if word.is("import") {
            self.once.push(identity);
        }
        let text = match given.get(&path) {
            Some(text) => text.clone(),
            None => kernbind_types::text::decode(&std::fs::read(&path).map_err(unreadable)?),
        };
        self.carried.push('\n');
        self.depth += 1;
        self.file(&path.display().to_string(), &text, Some(&path))?;
        self.depth -= 1;
        Ok(())
    }

    /// One name for all the paths to a file. Where texts stand in for files, the same text is the same file.
    fn identity(&self, path: &Path) -> std::io::Result<PathBuf> {
        let files = &self.options.files;
        match files.iter().find(|(_, text)| files.get(path) == Some(text)) {
            Some((first, _)) => Ok(first.clone()),
            None => path.canonicalize(),
        }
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
            } else {
                let lead = std::mem::take(&mut self.carried);
                self.output.tokens.0.push(Token {
                    lead,
                    ..token.clone()
                });
            }
        }
    }

    fn comment_out(&mut self, line: &[Token]) {
        self.carried.push_str(&format!(
            "{}// {}",
            line[0].lead,
            spell(line).replace('\\', "/")
        ));
    }
}
