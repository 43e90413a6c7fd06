//! Statements and blocks.

use std::collections::HashSet;

use kernbind_types::text::limits;

use super::attribute::Attributes;
use super::scope::Scope;
use super::{Parser, Result};
use crate::diagnostic::Diagnostic;
use crate::front::TokenKind;
use crate::ir::{Id, Op, Type, recurse};
use crate::source::Span;

/// Each `else if` lies within the one before it.
const MAX_SCOPES: usize = 4096;

impl Parser<'_> {
    /// Reads a function's `{ … }`, in the scope of its parameters.
    pub(super) fn function_body(&mut self) -> Vec<Id> {
        let statements = self.statements();
        for label in std::mem::take(&mut self.frame.gotos) {
            if !self.frame.labels.contains(&label.text) {
                self.report(Diagnostic::at(
                    label.span,
                    format!("there is no label `{}`", label.text),
                ));
            }
        }
        statements
    }

    /// Reads `{ … }`. After a mistake it goes on at the next statement.
    pub(super) fn statements(&mut self) -> Vec<Id> {
        let (end, mut statements) = (self.frame.code.closers[self.frame.position], Vec::new());
        self.advance();
        while self.frame.position < end && !self.has_given_up() {
            let (start, scopes, breakable) = (
                self.frame.position,
                self.frame.scopes.len(),
                self.frame.breakable.len(),
            );
            if let Err(problem) = recurse(|| self.block_item(&mut statements)) {
                self.report(problem);
                self.frame.scopes.truncate(scopes);
                self.frame.breakable.truncate(breakable);
                let failed_at = std::mem::replace(&mut self.frame.position, start);
                while self.frame.position < end {
                    let is_last = self.peek().is_any(&[";", "{"]);
                    self.skip();
                    if is_last && self.frame.position > failed_at && !self.peek().is("else") {
                        break;
                    }
                }
            }
        }
        self.frame.position = end + 1;
        statements
    }

    pub(super) fn scoped<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        self.frame.scopes.push(Scope::default());
        let result = read(self);
        self.frame.scopes.pop();
        result
    }

    /// Reads a statement, a declaration or a label.
    fn block_item(&mut self, statements: &mut Vec<Id>) -> Result<()> {
        let (token, span, start) = (self.peek(), self.here(), self.frame.position);
        let mut hints = Vec::new();
        loop {
            let (pragma, mut attributes) = (self.peek(), Attributes::default());
            if self.attributes(&mut attributes)? {
                hints.extend(attributes.unroll);
            } else if pragma.kind != TokenKind::Pragma {
                break;
            } else if self.advance().text.contains("FP_CONTRACT") {
                statements.push(self.program.statement(
                    Op::Pragma(pragma.text.to_string()),
                    &[],
                    span,
                ));
            } else if !self.lasting_pragma(pragma) && !pragma.text.starts_with(['O', 'S']) {
                hints.push(pragma.text.to_string());
            }
        }
        let is_label =
            self.peek().is_identifier() && self.ahead(1).is(":") && !self.peek().is("default");
        // Two words in a row can only be a declaration, even if the first is no type that we know.
        let is_unknown_type = self.peek().is_identifier()
            && self.ahead(1).is_identifier()
            && !is_keyword(&self.peek().text)
            && !self.peek().is_any(&["sizeof", "__extension__"]);
        if is_label {
            let name = self.advance();
            self.advance();
            if !self.frame.labels.insert(name.text.clone()) {
                return Err(Diagnostic::at(
                    span,
                    format!("there are two labels `{}`", name.text),
                ));
            }
            statements.push(
                self.program
                    .statement(Op::Label(name.text.clone()), &[], span),
            );
        } else if self.peek().is("}") && self.frame.position > start {
        } else if self.peek().is("_Static_assert")
            || is_unknown_type
            || (!is_keyword(&self.peek().text) && self.is_type_ahead(0))
        {
            if token.kind != TokenKind::Pragma {
                self.frame.position = start;
            }
            self.declaration(statements)?;
        } else {
            let statement = self.statement(hints)?;
            statements.extend((!self.program.is_nothing(statement)).then_some(statement));
        }
        Ok(())
    }

    /// Reads the body of an `if`, a loop or a `switch`, as a block.
    fn body(&mut self) -> Result<Id> {
        let span = self.here();
        if self.frame.scopes.len() > MAX_SCOPES {
            let problem = limits::exceeded(span, MAX_SCOPES, "statements within one another");
            return Err(problem.help("write a `switch`, or a table"));
        }
        let statements = self.scoped(|parser| {
            if parser.peek().is("{") {
                return Ok(parser.statements());
            }
            let mut statements = Vec::new();
            loop {
                let start = statements.len();
                recurse(|| parser.block_item(&mut statements))?;
                if !statements[start..]
                    .last()
                    .is_some_and(|&last| matches!(parser.program[last].op, Op::Label(_) | Op::Case))
                {
                    return Ok(statements);
                }
            }
        })?;
        Ok(self.program.statement(Op::Block, &statements, span))
    }

    fn loop_body(&mut self) -> Result<Id> {
        self.frame.breakable.push(None);
        let body = self.body();
        self.frame.breakable.pop();
        body
    }

    fn bracketed_condition(&mut self) -> Result<Id> {
        self.expect("(")?;
        let condition = self.expression()?;
        self.expect(")")?;
        self.condition(condition)
    }

    fn nothing(&mut self, span: Span) -> Id {
        self.program.statement(Op::Block, &[], span)
    }

    fn statement(&mut self, hints: Vec<String>) -> Result<Id> {
        let (token, span) = (self.peek(), self.here());
        if token.is("{") {
            return self.body();
        }
        if !is_keyword(&token.text) && !token.is(";") {
            let value = self.expression()?;
            self.expect(";")?;
            return Ok(value);
        }
        let (op, operands) = match &*self.advance().text {
            ";" => return Ok(self.nothing(span)),
            "if" => return self.if_statement(span),
            "for" => return self.scoped(|parser| parser.for_statement(hints, span)),
            "while" => {
                let (condition, body) = (self.bracketed_condition()?, self.loop_body()?);
                let parts = [self.nothing(span), condition, self.nothing(span), body];
                return Ok(self.program.statement(Op::For(hints), &parts, span));
            }
            "switch" => return self.switch_statement(span),
            word @ ("case" | "default") => return self.case(word == "case", span),
            "do" => {
                let body = self.loop_body()?;
                self.expect("while")?;
                (Op::DoWhile(hints), vec![body, self.bracketed_condition()?])
            }
            "break" if !self.frame.breakable.is_empty() => (Op::Break, Vec::new()),
            "continue" if self.frame.breakable.contains(&None) => (Op::Continue, Vec::new()),
            word @ ("break" | "continue") => {
                return Err(Diagnostic::at(span, format!("this `{word}` is in no loop"))
                    .help("`return` ends the work on one element"));
            }
            "goto" => {
                let label = self.identifier()?;
                self.frame.gotos.push(label.clone());
                (Op::Goto(label.text.clone()), Vec::new())
            }
            "return" => return self.return_statement(span),
            "else" => return Err(Diagnostic::at(span, "this `else` has no `if`")),
            _ => return self.assembly(span),
        };
        self.expect(";")?;
        Ok(self.program.statement(op, &operands, span))
    }

    /// A branch that a constant rules out is dropped, like any code that is never reached.
    fn if_statement(&mut self, span: Span) -> Result<Id> {
        let (condition, then) = (self.bracketed_condition()?, self.body()?);
        let otherwise = if self.accept("else") {
            self.body()?
        } else {
            self.nothing(span)
        };
        if let Some(value) = self.program.constant(condition) {
            let (taken, dropped) = if value != 0 {
                (then, otherwise)
            } else {
                (otherwise, then)
            };
            let is_target = |id: Id| matches!(self.program[id].op, Op::Label(_) | Op::Case);
            if !self.program.tree(dropped).into_iter().any(is_target) {
                return Ok(taken);
            }
        }
        Ok(self
            .program
            .statement(Op::If, &[condition, then, otherwise], span))
    }

    fn for_statement(&mut self, hints: Vec<String>, span: Span) -> Result<Id> {
        self.expect("(")?;
        let mut start = Vec::new();
        if self.is_type_ahead(0) {
            self.declaration(&mut start)?;
        } else {
            let first = self.effect_before(";")?;
            start.extend((!self.program.is_nothing(first)).then_some(first));
        }
        let condition = match self.peek().is(";") {
            true => self.nothing(span),
            false => self.expression().and_then(|value| self.condition(value))?,
        };
        self.expect(";")?;
        let (start, step) = (
            self.program.statement(Op::Block, &start, span),
            self.effect_before(")")?,
        );
        let body = self.loop_body()?;
        Ok(self
            .program
            .statement(Op::For(hints), &[start, condition, step, body], span))
    }

    /// Reads an expression that may be left out, and then `end`.
    fn effect_before(&mut self, end: &str) -> Result<Id> {
        let effect = if self.peek().is(end) {
            self.nothing(self.here())
        } else {
            self.expression()?
        };
        self.expect(end)?;
        Ok(effect)
    }

    fn switch_statement(&mut self, span: Span) -> Result<Id> {
        let value = self.bracketed_condition()?;
        let value = self.whole_number(value, "a `switch`")?;
        let value = self.promote(value)?;
        self.frame
            .breakable
            .push(Some((self.ty(value), HashSet::new())));
        let body = self.body();
        self.frame.breakable.pop();
        Ok(self.program.statement(Op::Switch, &[value, body?], span))
    }

    fn case(&mut self, has_value: bool, span: Span) -> Result<Id> {
        let value = if has_value {
            Some(self.conditional()?)
        } else {
            None
        };
        self.expect(":")?;
        // Only the device's compiler knows the value of a name such as `CLK_RGBA`.
        let is_named = |value: Id| {
            self.program
                .tree(value)
                .into_iter()
                .any(|id| matches!(self.program[id].op, Op::Named(_)))
        };
        let number = value
            .filter(|&value| !is_named(value))
            .map(|value| self.constant(value, "a case"))
            .transpose()?;
        let Some((ty, seen)) = self
            .frame
            .breakable
            .iter_mut()
            .rev()
            .find_map(Option::as_mut)
        else {
            return Err(Diagnostic::at(span, "this case is in no `switch`"));
        };
        let number = number
            .zip(ty.scalar())
            .map(|(number, scalar)| crate::ir::wrap(number, scalar));
        if has_value == number.is_some() && !seen.insert(number) {
            return Err(Diagnostic::at(
                span,
                "this `switch` has the same case twice",
            ));
        }
        let value = number
            .map(|number| self.program.integer(number, ty.clone(), span))
            .or(value);
        Ok(self.program.statement(Op::Case, value.as_slice(), span))
    }

    fn return_statement(&mut self, span: Span) -> Result<Id> {
        let (value, result) = (self.effect_before(";")?, self.frame.result.clone());
        match (self.program.is_nothing(value), &result) {
            (true, Type::Void) => Ok(self.program.statement(Op::Return, &[], span)),
            (true, _) => Err(Diagnostic::at(
                span,
                format!(
                    "`{}` must return {}",
                    self.frame.function,
                    self.describe_type(&result)
                ),
            )),
            (false, Type::Void) if !matches!(self.ty(value), Type::Void | Type::Unknown) => Err(
                Diagnostic::at(span, format!("`{}` returns no value", self.frame.function))
                    .help("store the value, and write `return;`"),
            ),
            (false, Type::Void) => {
                let statements = [value, self.program.statement(Op::Return, &[], span)];
                Ok(self.program.statement(Op::Block, &statements, span))
            }
            (false, _) => {
                let value = self.convert(value, &result)?;
                Ok(self.program.statement(Op::Return, &[value], span))
            }
        }
    }

    /// Reads inline assembly, as an opaque call that is handed the addresses of its outputs.
    fn assembly(&mut self, span: Span) -> Result<Id> {
        while self.peek().is_identifier() {
            self.advance();
        }
        let end = self.frame.code.closers[self.frame.position];
        self.expect("(")?;
        let (mut pieces, mut operands) = (Vec::new(), Vec::new());
        let (mut piece, mut is_output) = ("__asm__ volatile(".to_owned(), false);
        while self.frame.position < end {
            let token = self.advance();
            if token.is("(") {
                let value = self.expression()?;
                self.expect(")")?;
                operands.push(if is_output {
                    self.address(value)?
                } else {
                    self.decay(value)
                });
                pieces.push(
                    std::mem::replace(&mut piece, ")".to_owned())
                        + if is_output { "(*" } else { "(" },
                );
            } else {
                is_output = token.text.starts_with("\"=") || token.text.starts_with("\"+");
                piece += &format!(" {}", token.text);
            }
        }
        self.expect(")")?;
        self.expect(";")?;
        pieces.push(piece + ")");
        Ok(self
            .program
            .add(Op::Opaque(pieces), &operands, Type::Void, span))
    }
}

/// Whether `word` starts a statement.
pub(super) fn is_keyword(word: &str) -> bool {
    matches!(
        word,
        "if" | "else"
            | "for"
            | "while"
            | "do"
            | "switch"
            | "case"
            | "default"
            | "break"
            | "continue"
            | "goto"
            | "return"
            | "asm"
            | "__asm"
            | "__asm__"
    )
}
