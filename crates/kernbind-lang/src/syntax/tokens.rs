//! Ways of looking around in a list of tokens: lines, brackets, arguments and statements.

use std::ops::{Deref, Range};

use super::lexer::Token;
use crate::source::Span;

/// A list of tokens that ends with [`TokenKind::End`](super::TokenKind::End).
#[derive(Clone, Debug)]
pub(crate) struct Tokens(pub Vec<Token>);

impl Deref for Tokens {
    type Target = [Token];

    fn deref(&self) -> &[Token] {
        &self.0
    }
}

impl Tokens {
    /// The token at `index`, or the end token beyond either end, so that looking around is safe.
    pub fn at(&self, index: usize) -> &Token {
        &self.0[index.min(self.0.len() - 1)]
    }

    /// The token before `index`.
    pub fn before(&self, index: usize) -> &Token {
        self.at(index.wrapping_sub(1))
    }

    /// Whether the token after `index` is `text`, and belongs to the same code or `#` line.
    pub fn followed_by(&self, index: usize, text: &str) -> bool {
        let (this, next) = (self.at(index), self.at(index + 1));
        next.is(text) && !(this.in_directive && next.starts_line)
    }

    /// Whether the identifier at `index` is called, and is not a member.
    pub fn is_call(&self, index: usize) -> bool {
        self.at(index).is_identifier()
            && self.followed_by(index, "(")
            && !self.before(index).is_any(&[".", "->"])
    }

    /// Where the line that `index` is on ends.
    pub fn line_end(&self, index: usize) -> usize {
        (index + 1..self.len())
            .find(|&next| self[next].starts_line)
            .unwrap_or(self.len())
    }

    /// The bracket that closes the one at `open`. Of each `#if`, only the first branch counts,
    /// since every branch may open the same block.
    pub fn closing(&self, open: usize) -> Option<usize> {
        let in_directive = self[open].in_directive;
        let end = if in_directive {
            self.line_end(open)
        } else {
            self.len()
        };
        let (mut depth, mut skipped) = (0, 0);
        for index in open..end {
            let token = &self[index];
            if token.in_directive && !in_directive {
                match self.at(index + 1).text.as_str() {
                    _ if !token.starts_line => {}
                    "if" | "ifdef" | "ifndef" if skipped > 0 => skipped += 1,
                    "else" | "elif" if skipped == 0 => skipped = 1,
                    "endif" if skipped > 0 => skipped -= 1,
                    _ => {}
                }
            } else if skipped == 0 && token.is_any(&["(", "[", "{"]) {
                depth += 1;
            } else if skipped == 0 && token.is_any(&[")", "]", "}"]) {
                depth -= 1;
                if depth == 0 {
                    let pair = format!("{}{}", self[open].text, token.text);
                    return ["()", "[]", "{}"].contains(&pair.as_str()).then_some(index);
                }
            }
        }
        None
    }

    /// The indices in `range` that no bracket within it encloses. A bracketed part counts as its opener.
    pub fn top_level(&self, range: Range<usize>) -> impl Iterator<Item = usize> {
        let next = move |&index: &usize| {
            let opens = self.at(index).is_any(&["(", "[", "{"]);
            Some(
                opens
                    .then(|| self.closing(index))
                    .flatten()
                    .unwrap_or(index)
                    + 1,
            )
        };
        std::iter::successors(Some(range.start), next).take_while(move |&index| index < range.end)
    }

    /// The arguments between the bracket at `open` and its partner.
    pub fn arguments(&self, open: usize) -> Option<Vec<Range<usize>>> {
        let close = self.closing(open)?;
        let mut start = open + 1;
        let commas = self
            .top_level(start..close)
            .filter(|&index| self[index].is(","));
        let ends = commas.chain((close > start).then_some(close));
        Some(
            ends.map(|end| std::mem::replace(&mut start, end + 1)..end)
                .collect(),
        )
    }

    /// Where the assignment-expression that begins at `start` ends.
    pub fn expression_end(&self, start: usize) -> usize {
        let limit = if self.at(start).in_directive {
            self.line_end(start)
        } else {
            self.len() - 1
        };
        let mut conditionals = 0;
        let ends = |&index: &usize| match self[index].text.as_str() {
            ";" | "," | ")" | "]" | "}" => true,
            "?" => {
                conditionals += 1;
                false
            }
            ":" => {
                conditionals -= 1;
                conditionals < 0
            }
            _ => false,
        };
        self.top_level(start..limit).find(ends).unwrap_or(limit)
    }

    /// The `;` or `}` that ends the statement at `start`.
    pub fn statement_end(&self, start: usize) -> Option<usize> {
        let end = self
            .top_level(start..self.len())
            .find(|&index| self[index].is_any(&[";", "{"]))?;
        if self[end].is("{") {
            self.closing(end)
        } else {
            Some(end)
        }
    }

    /// The span of the tokens in `range`.
    pub fn span(&self, range: Range<usize>) -> Span {
        self.at(range.start).span.to(self.before(range.end).span)
    }
}

#[cfg(test)]
mod tests {
    use crate::syntax::lex;

    #[test]
    fn a_block_opened_in_both_branches_of_an_if_is_closed_once() {
        let tokens = lex("{\n#if A\nif (a) {\n#else\nif (b) {\n#endif\n} } x", 0).unwrap();
        assert!(tokens[tokens.closing(0).unwrap() + 1].is("x"));
    }
}
