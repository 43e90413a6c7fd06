//! `#if` and its like.

use kernbind_types::Scalar;
use kernbind_types::text::limits::{self, MAX_NESTING};

use super::{Mode, Preprocessor};
use crate::diagnostic::Diagnostic;
use crate::front::literal::{self, Literal};
use crate::front::{Question, Token, TokenKind};
use crate::ir::{Binary, Name, apply, recurse, wrap};
use crate::source::Span;

/// One open `#if`. In a scan, `None` stands for "the data or the device decides".
pub(super) struct Conditional {
    pub span: Span,
    /// The name, if this is the first branch of `#ifdef HAS_name`.
    pub guard: Option<Name>,
    /// Whether the present branch is on.
    is_on: Option<bool>,
    /// Whether this or an earlier branch is on, or the whole is off.
    is_taken: Option<bool>,
}

impl Preprocessor<'_> {
    pub(super) fn is_off(&self) -> bool {
        self.conditionals
            .last()
            .is_some_and(|open| open.is_on == Some(false))
    }

    pub(super) fn is_uncertain(&self) -> bool {
        self.conditionals.iter().any(|open| open.is_on.is_none())
    }

    pub(super) fn conditional(&mut self, word: &Token, rest: &[Token]) -> Result<(), Diagnostic> {
        let is_taken = if word.text.starts_with("if") {
            if self.conditionals.len() == MAX_NESTING {
                return Err(limits::exceeded(
                    word.span,
                    MAX_NESTING,
                    "conditions within one another",
                ));
            }
            Some(self.is_off())
        } else {
            let unopened =
                || Diagnostic::at(word.span, format!("this `#{}` has no `#if`", word.text));
            self.conditionals.pop().ok_or_else(unopened)?.is_taken
        };
        let holds = match (&*word.text, rest.first()) {
            ("endif", _) => return Ok(()),
            _ if is_taken == Some(true) => Some(false),
            ("else", _) => Some(true),
            ("if" | "elif", _) => self.evaluate(word, rest)?,
            (_, Some(name)) => self.is_defined(name).map(|is| is == word.is("ifdef")),
            (_, None) => {
                return Err(Diagnostic::at(
                    word.span,
                    format!("expected a macro's name after `#{}`", word.text),
                ));
            }
        };
        let (is_on, is_taken) = match (is_taken, holds) {
            (_, Some(false)) => (holds, is_taken),
            (Some(false), _) => (holds, holds),
            _ => (None, holds),
        };
        let guard = rest
            .iter()
            .find_map(|token| token.text.strip_prefix("HAS_"));
        let is_plain = word.is_any(&["if", "ifdef"]) && !rest.iter().any(|token| token.is("!"));
        let guard = guard.filter(|_| is_plain).map(Name::from);
        self.conditionals.push(Conditional {
            span: word.span,
            guard,
            is_on,
            is_taken,
        });
        Ok(())
    }

    /// Whether a scan cannot tell what the macro that `token` names stands for.
    fn is_unsettled(&self, token: &Token) -> bool {
        matches!(self.mode, Mode::Scan(..))
            && match self.macros.get(&token.text) {
                Some(definition) => definition.is_uncertain,
                None => token.kind == TokenKind::At || Question::may_define(&token.text),
            }
    }

    fn is_defined(&self, name: &Token) -> Option<bool> {
        let is_defined = self.macros.contains_key(&name.text) || self.outside_macro(name).is_some();
        (!self.is_unsettled(name)).then_some(is_defined)
    }

    /// Reads the operand of `defined`. The result is 0 or 1, or else the name that is unsettled.
    pub(super) fn defined_operator(&mut self, word: Token) -> Result<Token, Diagnostic> {
        let mut name = self.next_raw()?;
        if name.as_ref().is_some_and(|open| open.is("(")) {
            name = self.next_raw()?;
            name = self.next_raw()?.filter(|close| close.is(")")).and(name);
        }
        let name =
            name.ok_or_else(|| Diagnostic::at(word.span, "`defined` takes a macro's name"))?;
        Ok(match self.is_defined(&name) {
            Some(is) => word.replaced(TokenKind::Number, if is { "1" } else { "0" }),
            None => name,
        })
    }

    fn evaluate(&mut self, word: &Token, line: &[Token]) -> Result<Option<bool>, Diagnostic> {
        self.in_condition = true;
        let expanded = self.expand_all(line.to_vec(), word)?;
        self.in_condition = false;
        if expanded.iter().any(|token| self.is_unsettled(token)) {
            return Ok(None);
        }
        let tokens = self.with_constants(&expanded);
        let mut expression = Expression {
            rest: &tokens,
            word,
            is_skipped: false,
        };
        let value = expression
            .conditional()
            .and_then(|value| match expression.rest {
                [] => Ok(value),
                _ => Err(expression.expected("an operator")),
            });
        match value {
            // The branch that it is in may never be taken.
            Err(_) if self.is_uncertain() => Ok(None),
            value => Ok(Some(value?.0 != 0)),
        }
    }
}

/// A `long` or a `ulong`, as the preprocessor computes in.
type Value = (i128, Scalar);

struct Expression<'a> {
    rest: &'a [Token],
    word: &'a Token,
    /// Whether `&&`, `||` or `?:` passes over the part at hand.
    is_skipped: bool,
}

impl Expression<'_> {
    fn expected(&self, what: &str) -> Diagnostic {
        let span = self.rest.first().unwrap_or(self.word).span;
        Diagnostic::at(span, format!("expected {what} in this `#{}`", self.word.text))
            .help("a condition is made of whole numbers, macros, and methods that are known when compiling")
    }

    fn accept(&mut self, text: &str) -> bool {
        self.rest.first().is_some_and(|token| token.is(text))
            && self.rest.split_off_first().is_some()
    }

    fn skipping(
        &mut self,
        is_skipped: bool,
        read: impl FnOnce(&mut Self) -> Result<Value, Diagnostic>,
    ) -> Result<Value, Diagnostic> {
        let outer = self.is_skipped;
        self.is_skipped |= is_skipped;
        let value = recurse(|| read(self));
        self.is_skipped = outer;
        value
    }

    fn conditional(&mut self) -> Result<Value, Diagnostic> {
        let condition = self.binary(0)?;
        if !self.accept("?") {
            return Ok(condition);
        }
        let then = self.skipping(condition.0 == 0, Self::conditional)?;
        if !self.accept(":") {
            return Err(self.expected("`:`"));
        }
        let otherwise = self.skipping(condition.0 != 0, Self::conditional)?;
        let (chosen, scalar) = (
            if condition.0 != 0 { then } else { otherwise },
            common(then, otherwise),
        );
        Ok((wrap(chosen.0, scalar), scalar))
    }

    /// Reads operators that bind more tightly than `floor`.
    fn binary(&mut self, floor: u8) -> Result<Value, Diagnostic> {
        let mut left = self.unary()?;
        while let Some(token) = self.rest.first()
            && let Some(operator) =
                Binary::spelled(&token.text).filter(|operator| operator.precedence() > floor)
        {
            self.rest = &self.rest[1..];
            let is_settled = operator.is_logical() && (left.0 != 0) == (operator == Binary::Or);
            let right = self.skipping(is_settled, |this| this.binary(operator.precedence()))?;
            let scalar = if operator.is_shift() {
                left.1
            } else {
                common(left, right)
            };
            let value = apply(
                operator,
                wrap(left.0, scalar),
                wrap(right.0, scalar),
                scalar,
            )
            .or(self.is_skipped.then_some(0))
            .ok_or_else(|| Diagnostic::at(token.span, "this divides by zero"))?;
            let is_truth = operator.is_comparison() || operator.is_logical();
            left = (value, if is_truth { Scalar::I64 } else { scalar });
        }
        Ok(left)
    }

    fn unary(&mut self) -> Result<Value, Diagnostic> {
        let missing = self.expected("a whole number");
        let Some(token) = self.rest.split_off_first() else {
            return Err(missing);
        };
        let signed = |value: i128| (value, Scalar::I64);
        Ok(match (token.kind, &*token.text) {
            (TokenKind::Identifier, word) => signed((word == "true").into()),
            (TokenKind::Quoted, text) if text.starts_with('\'') => {
                signed(literal::character(token)?)
            }
            (TokenKind::Number, text) if text.starts_with('-') => {
                signed(text.parse().map_err(|_| missing)?)
            }
            (TokenKind::Number, text) => match literal::number(token)? {
                Literal::Integer(value, _)
                    if text.contains(['u', 'U']) || value > i64::MAX.into() =>
                {
                    (value, Scalar::U64)
                }
                Literal::Integer(value, _) => signed(value),
                Literal::Float(..) => return Err(missing),
            },
            (_, "(") => {
                let inner = recurse(|| self.conditional())?;
                self.accept(")")
                    .then_some(inner)
                    .ok_or_else(|| self.expected("`)`"))?
            }
            (_, operator @ ("!" | "-" | "~" | "+")) => {
                let (value, scalar) = recurse(|| self.unary())?;
                match operator {
                    "!" => signed((value == 0).into()),
                    "-" => (wrap(-value, scalar), scalar),
                    "~" => (wrap(!value, scalar), scalar),
                    _ => (value, scalar),
                }
            }
            _ => return Err(missing),
        })
    }
}

fn common(left: Value, right: Value) -> Scalar {
    if left.1 == Scalar::U64 {
        left.1
    } else {
        right.1
    }
}
