//! Recognises `*(p + i)` and `atomic_inc(p + i)`, which reach one element just as `p[i]` does.

use super::binding::ValueType;
use crate::syntax::{TokenKind, Tokens};

/// A pointer with something added, as in `(p + i)`, where that stands for one element.
pub(crate) struct Offset {
    /// The bracket or comma after the sum.
    pub end: usize,
    /// Whether it is `*(p + i)`. Else it is the first argument of an atomic function.
    pub is_dereferenced: bool,
}

impl Offset {
    /// The sum that starts with the pointer whose tokens are `first` to `last`, if there is one.
    pub fn of(tokens: &Tokens, first: usize, last: usize) -> Option<Self> {
        let is_moved = ["+", "-"].iter().any(|sign| tokens.followed_by(last, sign));
        if !tokens.before(first).is("(") || !is_moved {
            return None;
        }
        let [operator, left] = [2, 3].map(|steps| tokens.at(first.wrapping_sub(steps)));
        let end = tokens.expression_end(last + 1);
        // After an operand `*` multiplies, and `(p - q)` is then a distance.
        let multiplies = match left.kind {
            TokenKind::Identifier => !left.is_any(&["return", "else"]),
            TokenKind::Punctuation => {
                left.is("]") || (left.is(")") && ends_operand(tokens, first - 3))
            }
            _ => true,
        };
        let is_dereferenced = operator.is("*")
            && !multiplies
            && tokens.at(end).is(")")
            && !tokens.at(end + 1).is_any(&["[", "->"]);
        let is_atomic = ["atomic_", "atom_"]
            .iter()
            .any(|start| operator.text.starts_with(start));
        let is_sum = tokens.top_level(last + 1..end).all(|index| {
            let token = &tokens[index];
            token.kind != TokenKind::Punctuation
                || token.is_any(&["+", "-", "*", "/", "%", "(", "[", ".", "->"])
        });
        (is_sum && (is_dereferenced || is_atomic)).then_some(Self {
            end,
            is_dereferenced,
        })
    }
}

/// Whether the `)` at `close` ends a value, and not a cast or the head of a statement or a macro.
fn ends_operand(tokens: &Tokens, close: usize) -> bool {
    let mut depth = 0;
    let open = (0..=close).rfind(|&index| {
        depth += i32::from(tokens[index].is(")")) - i32::from(tokens[index].is("("));
        depth == 0
    });
    open.is_none_or(|open| {
        let is_cast =
            open + 2 == close && ValueType::parse(&tokens[open + 1].text, false).is_some();
        let is_head = tokens.before(open).is_any(&["if", "for", "while"])
            || tokens.at(open.wrapping_sub(2)).is("define");
        !is_cast && !is_head
    })
}
