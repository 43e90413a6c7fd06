//! Pairs the brackets of preprocessed code, so that the parser can pass over a body or a mistake.

use kernbind_types::text::limits::{self, MAX_NESTING};

use super::Token;
use crate::diagnostic::Diagnostic;

#[derive(Default)]
pub(crate) struct Code {
    pub tokens: Vec<Token>,
    /// For each token, the bracket that closes it, or else itself.
    pub closers: Vec<usize>,
}

impl Code {
    pub fn new(tokens: Vec<Token>) -> Result<Self, Diagnostic> {
        let (mut closers, mut open) = (Vec::from_iter(0..tokens.len()), Vec::<usize>::new());
        let never_closed = |opener: &Token| {
            Diagnostic::at(
                opener.span,
                format!("this `{}` is never closed", opener.text),
            )
        };
        for (index, token) in tokens.iter().enumerate() {
            let innermost = open.last().map_or("", |&opener| &tokens[opener].text);
            match (innermost, &*token.text) {
                (_, "(" | "[" | "{") if open.len() == MAX_NESTING => {
                    return Err(limits::exceeded(
                        token.span,
                        MAX_NESTING,
                        "brackets within one another",
                    ));
                }
                (_, "(" | "[" | "{") => open.push(index),
                ("(", ")") | ("[", "]") | ("{", "}") => {
                    closers[open.pop().unwrap_or(index)] = index
                }
                ("" | "{", closer @ (")" | "]" | "}")) => {
                    return Err(Diagnostic::at(
                        token.span,
                        format!("this `{closer}` closes nothing"),
                    ));
                }
                (_, ")" | "]" | "}") => break,
                _ => {}
            }
        }
        match open.last() {
            Some(&opener) => Err(never_closed(&tokens[opener])),
            None => Ok(Self { tokens, closers }),
        }
    }
}
