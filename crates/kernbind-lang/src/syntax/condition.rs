//! Evaluates `#if` conditions as far as they are known before there is data or a device.

use std::collections::HashMap;

use super::lexer::{Token, TokenKind};

/// Prefixes of macros that the generator or the device's compiler may define.
const RESERVED: [&str; 20] = [
    "_", "HAS_", "KB_", "cl_", "CL_", "CLK_", "M_", "FLT_", "DBL_", "FP_", "INT_", "UINT_",
    "LONG_", "ULONG_", "CHAR_", "HUGE_", "MAXFLOAT", "INFINITY", "NAN", "NULL",
];

/// Endings of include guards, which are the user's own even where they start like those.
const GUARDS: [&str; 3] = ["_H", "_CL", "_INCLUDED"];

/// Limits macro expansion and bracket nesting, which both recurse.
const MAX_DEPTH: usize = 64;

/// What is known of one macro.
#[derive(Clone, Debug)]
pub(crate) enum Macro {
    /// Certainly defined, with this replacement.
    Defined(Vec<Token>),
    /// Defined or removed under a condition that only the device's compiler can settle.
    Uncertain,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Macros(pub HashMap<String, Macro>);

impl Macros {
    /// Whether `name` is defined, if that is known.
    pub fn defined(&self, name: &str) -> Option<bool> {
        match self.0.get(name) {
            Some(Macro::Defined(_)) => Some(true),
            Some(Macro::Uncertain) => None,
            None => (!is_reserved(name)).then_some(false),
        }
    }

    /// The value of an `#if` condition, if that is known.
    pub fn condition(&self, tokens: &[Token]) -> Option<i64> {
        self.evaluate(tokens, true)
    }

    /// The value of an expression in code, if it is made of integer literals and macros.
    pub fn constant(&self, tokens: &[Token]) -> Option<i64> {
        self.evaluate(tokens, false)
    }

    fn evaluate(&self, tokens: &[Token], in_condition: bool) -> Option<i64> {
        let mut terms = Vec::new();
        self.expand(tokens, in_condition, 0, &mut terms)?;
        let mut parser = Parser {
            terms: &terms,
            depth: 0,
        };
        parser.binary(0).filter(|_| parser.terms.is_empty())
    }

    fn expand<'a>(
        &'a self,
        mut tokens: &'a [Token],
        in_condition: bool,
        depth: usize,
        terms: &mut Vec<Term<'a>>,
    ) -> Option<()> {
        while let Some(token) = tokens.split_off_first() {
            if depth > MAX_DEPTH || terms.len() > MAX_DEPTH * MAX_DEPTH {
                return None;
            }
            match (token.kind, self.0.get(&token.text)) {
                (TokenKind::Number, _) => terms.push(Term::Value(token.integer()?)),
                (TokenKind::Punctuation, _) => terms.push(Term::Operator(&token.text)),
                (TokenKind::Identifier, _) if in_condition && token.is("defined") => {
                    let bracketed = usize::from(tokens.first()?.is("("));
                    let operand = tokens.split_off(..1 + 2 * bracketed)?;
                    terms.push(Term::Value(self.defined(&operand[bracketed].text)?.into()));
                }
                (TokenKind::Identifier, Some(Macro::Defined(body))) if !body.is_empty() => {
                    self.expand(body, in_condition, depth + 1, terms)?;
                }
                (TokenKind::Identifier, None) if in_condition => {
                    self.defined(&token.text)?;
                    terms.push(Term::Value(token.is("true").into()));
                }
                _ => return None,
            }
        }
        Some(())
    }
}

fn is_reserved(name: &str) -> bool {
    let stem = name.trim_end_matches('_').to_uppercase();
    let is_guard = GUARDS.iter().any(|end| stem.ends_with(end)) && !name.starts_with("HAS_");
    RESERVED.iter().any(|prefix| name.starts_with(prefix)) && !is_guard
}

#[derive(Clone, Copy, PartialEq)]
enum Term<'a> {
    Value(i64),
    Operator(&'a str),
}

/// A binary operator. It fails on overflow, and on division by zero.
type Operation = fn(i64, i64) -> Option<i64>;

struct Parser<'a> {
    terms: &'a [Term<'a>],
    depth: usize,
}

impl Parser<'_> {
    /// Reads operators that bind more tightly than `floor`.
    fn binary(&mut self, floor: u8) -> Option<i64> {
        let mut left = self.unary()?;
        while let Some(&Term::Operator(operator)) = self.terms.first() {
            let (precedence, apply): (u8, Operation) = match operator {
                "||" => (1, |a, b| Some((a != 0 || b != 0).into())),
                "&&" => (2, |a, b| Some((a != 0 && b != 0).into())),
                "==" => (3, |a, b| Some((a == b).into())),
                "!=" => (3, |a, b| Some((a != b).into())),
                "<" => (4, |a, b| Some((a < b).into())),
                ">" => (4, |a, b| Some((a > b).into())),
                "<=" => (4, |a, b| Some((a <= b).into())),
                ">=" => (4, |a, b| Some((a >= b).into())),
                "+" => (5, i64::checked_add),
                "-" => (5, i64::checked_sub),
                "*" => (6, i64::checked_mul),
                "/" => (6, i64::checked_div),
                _ => break,
            };
            if precedence <= floor {
                break;
            }
            self.terms = &self.terms[1..];
            left = apply(left, self.binary(precedence)?)?;
        }
        Some(left)
    }

    fn unary(&mut self) -> Option<i64> {
        self.depth += 1;
        let value = match *self.terms.split_off_first()? {
            _ if self.depth > MAX_DEPTH => return None,
            Term::Value(value) => value,
            Term::Operator("!") => (self.unary()? == 0).into(),
            Term::Operator("-") => self.unary()?.checked_neg()?,
            Term::Operator("+") => self.unary()?,
            Term::Operator("(") => {
                let inner = self.binary(0)?;
                (*self.terms.split_off_first()? == Term::Operator(")")).then_some(inner)?
            }
            Term::Operator(_) => return None,
        };
        self.depth -= 1;
        Some(value)
    }
}
