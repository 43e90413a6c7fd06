//! Obeys one `#` line.

use std::sync::Arc;

use kernbind_types::text::limits;

use super::macros::{Context, Macro};
use super::{Mode, Preprocessor};
use crate::diagnostic::Diagnostic;
use crate::front::literal::unquote;
use crate::front::unit::File;
use crate::front::{Token, TokenKind, spell};

const OUR_DIRECTIVES: [&str; 5] = ["bind", "runover", "iterations", "origin", "size"];

/// The pragmas that concern the loop after them. Their arguments may be macros.
pub(in crate::front) const LOOP_PRAGMAS: [&str; 5] = [
    "unroll",
    "nounroll",
    "clang loop",
    "ivdep",
    "unroll_and_jam",
];

impl Preprocessor<'_> {
    /// `line` is what follows the `#`.
    pub(super) fn directive(&mut self, file: &Arc<File>, line: &[Token]) -> Result<(), Diagnostic> {
        let [word, rest @ ..] = line else {
            return Ok(());
        };
        let said = || Diagnostic::at(word.span, format!("#{}", spell(line)));
        match &*word.text {
            "if" | "ifdef" | "ifndef" | "elif" | "else" | "endif" => {
                self.conditional(word, rest)?
            }
            _ if self.is_off() => {}
            "define" | "undef" => {
                let Some(name) = rest.first().filter(|name| name.is_identifier()) else {
                    return Err(Diagnostic::at(
                        word.span,
                        format!("expected a macro's name after `#{}`", word.text),
                    ));
                };
                self.output.macro_count += usize::from(word.is("define"));
                match word.is("define") {
                    _ if self.is_uncertain() => self
                        .macros
                        .extend([(name.text.clone(), Macro::uncertain())]),
                    true => self.macros.extend([Macro::define(rest)?]),
                    false => drop(self.macros.remove(&name.text)),
                }
            }
            "import" | "include" => self.include(file, word, rest)?,
            "pragma" if rest.first().is_some_and(|name| name.is("once")) => {
                self.once.push(file.identity.clone())
            }
            "pragma" => self.pragma(rest)?,
            "error" => self.output.errors.push(said()),
            "warning" if !self.is_uncertain() => self.output.warnings.push(said()),
            // Messages give the line that the text is really on.
            "warning" | "line" => {}
            _ if word.kind == TokenKind::Number => {}
            ours if OUR_DIRECTIVES.contains(&ours) => {
                // A scan may go twice through a file that a guard lets in once.
                let is_repeated = self.is_uncertain()
                    && self
                        .output
                        .directives
                        .iter()
                        .any(|earlier| earlier[0].span == word.span);
                self.output
                    .directives
                    .extend((!is_repeated).then(|| line.to_vec()));
            }
            unknown => {
                let known = OUR_DIRECTIVES
                    .into_iter()
                    .chain(["import", "include", "define"]);
                let problem = Diagnostic::at(word.span, format!("`#{unknown}` is not a directive"));
                return Err(problem.suggest(unknown, known, "comments start with `//`"));
            }
        }
        Ok(())
    }

    /// Obeys a pragma, or hands it to the parser. As C says, one that we do not know means nothing.
    pub(super) fn pragma(&mut self, words: &[Token]) -> Result<(), Diagnostic> {
        let text = spell(words);
        match words {
            [verb, _, name, _]
                if name.kind == TokenKind::Quoted && verb.is_any(&["push_macro", "pop_macro"]) =>
            {
                let name = String::from_utf8_lossy(&unquote(name)).into();
                if verb.is("push_macro") {
                    let definition = self.macros.get(&name).cloned();
                    self.pushed.push((name, definition));
                } else if let Some(last) = self.pushed.iter().rposition(|(other, _)| *other == name)
                {
                    self.macros.remove(&name);
                    self.macros.extend(
                        self.pushed
                            .remove(last)
                            .1
                            .map(|definition| (name, definition)),
                    );
                }
            }
            [first, rest @ ..] if matches!(self.mode, Mode::Expand(..)) => {
                let text = if first.is_any(&["OPENCL", "STDC"]) {
                    text
                } else if first.is("pack")
                    || LOOP_PRAGMAS.iter().any(|start| text.starts_with(start))
                {
                    let arguments = self.expand_all(rest.to_vec(), first)?;
                    format!("{} {}", first.text, spell(&self.with_constants(&arguments)))
                } else {
                    return Ok(());
                };
                self.output
                    .tokens
                    .push(first.replaced(TokenKind::Pragma, text.trim_end()));
            }
            _ => {}
        }
        Ok(())
    }

    fn include(&mut self, from: &File, word: &Token, rest: &[Token]) -> Result<(), Diagnostic> {
        let span = word.span.to(rest.last().unwrap_or(word).span);
        let written = match rest.first() {
            Some(name) if self.macros.contains_key(&name.text) => {
                self.expand_all(rest.to_vec(), word)?
            }
            _ => rest.to_vec(),
        };
        let name = spell(&written)
            .trim_matches(['"', '<', '>'])
            .replace('\\', "/");
        if let Mode::Scan(unit, options) = &mut self.mode {
            unit.load(&name, from, options, span)?;
        }
        let Some(file) = self.unit().included(&name, from, span)? else {
            return Ok(());
        };
        let open = &self.open[self.waiting_roots..];
        let times_open = open
            .iter()
            .filter(|(other, _)| other.identity == file.identity)
            .count();
        if self.once.contains(&file.identity) || (word.is("import") && times_open > 0) {
            return Ok(());
        }
        // A guard would have ended the second round.
        if times_open > 1 {
            return Err(
                Diagnostic::at(span, format!("`{name}` is included without end"))
                    .help("break the loop, or put `#pragma once` at the top of the file"),
            );
        }
        self.counts.files += 1;
        self.counts.bytes += file.text.len();
        limits::check_includes(span, open.len(), self.counts.files, self.counts.bytes)?;
        self.once
            .extend(word.is("import").then(|| file.identity.clone()));
        self.open.push((file, 0));
        Ok(())
    }

    /// Obeys `_Pragma("…")`, whose first word has been read.
    pub(super) fn pragma_operator(&mut self, word: &Token) -> Result<(), Diagnostic> {
        match [self.next_raw()?, self.next_expanded()?, self.next_raw()?] {
            [Some(open), Some(text), Some(close)]
                if open.is("(") && text.kind == TokenKind::Quoted && close.is(")") =>
            {
                let mut words = Context::relex(&String::from_utf8_lossy(&unquote(&text)), word)?;
                words.pop();
                self.pragma(&words)
            }
            _ => Err(Diagnostic::at(
                word.span,
                "`_Pragma` takes a string in brackets",
            )),
        }
    }
}
