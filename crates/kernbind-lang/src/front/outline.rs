//! Finds the items of our own OpenCL C by name, so that a kernel gets only those that it uses.

use std::ops::Range;

use super::lexer::line_end;
use super::{Token, TokenKind};
use crate::ir::Name;

/// A function, a typedef or a `#define`.
pub(crate) struct Item {
    pub name: Name,
    pub tokens: Range<usize>,
}

pub(crate) fn outline(tokens: &[Token]) -> Vec<Item> {
    let (mut items, mut start) = (Vec::new(), 0);
    while tokens
        .get(start)
        .is_some_and(|token| token.kind != TokenKind::End)
    {
        let (name, end) = match tokens[start].is("#") {
            true => (
                tokens[start + 1].is("define").then_some(start + 2),
                line_end(tokens, start),
            ),
            false => declaration(tokens, start),
        };
        items.extend(name.map(|name| Item {
            name: tokens[name].text.clone(),
            tokens: start..end,
        }));
        start = end;
    }
    items
}

/// Where the declaration at `start` has its name, and where it ends. The name is its last word outside brackets.
fn declaration(tokens: &[Token], start: usize) -> (Option<usize>, usize) {
    let (mut name, mut depth) = (None, 0);
    for (index, token) in tokens.iter().enumerate().skip(start) {
        match &*token.text {
            "(" | "[" | "{" => depth += 1,
            "}" if depth == 1 && !tokens[start].is("typedef") => return (name, index + 1),
            ")" | "]" | "}" => depth -= 1,
            ";" if depth == 0 => return (name, index + 1),
            _ if depth == 0 && token.is_identifier() => name = Some(index),
            _ => {}
        }
    }
    (name, tokens.len())
}
