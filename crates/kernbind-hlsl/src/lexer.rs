//! Splits HLSL into words, numbers and marks. Expressions and types are left to Slang.

use std::ops::{Deref, Range};

use kernbind_types::text::limits::MAX_TOKENS;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Token<'a> {
    /// Empty only beyond the ends of a list.
    pub text: &'a str,
    pub start: usize,
    /// Whether it is part of a `#` line.
    pub in_directive: bool,
    pub starts_line: bool,
}

impl Token<'_> {
    pub fn span(&self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }

    pub fn is_word(&self) -> bool {
        self.text
            .starts_with(|first: char| first.is_alphabetic() || first == '_')
    }

    pub fn is_number(&self) -> bool {
        starts_number(self.text)
    }
}

fn starts_number(text: &str) -> bool {
    text.strip_prefix('.')
        .unwrap_or(text)
        .starts_with(|first: char| first.is_ascii_digit())
}

/// Tokens, with ways of looking around that are safe at either end.
pub(crate) struct Tokens<'a>(pub Vec<Token<'a>>);

impl<'a> Deref for Tokens<'a> {
    type Target = [Token<'a>];

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<'a> Tokens<'a> {
    /// Stops at the first token beyond the limit, which is enough to have the text refused.
    pub fn of(text: &'a str) -> Self {
        let mut tokens = Vec::new();
        let (mut start, mut starts_line, mut in_directive) = (0, true, false);
        while let Some(first) = text[start..].chars().next()
            && tokens.len() <= MAX_TOKENS
        {
            let rest = &text[start..];
            if let Some(length) = measure_space(rest, first) {
                starts_line |= first == '\n';
                start += length;
                continue;
            }
            if starts_line {
                in_directive = first == '#';
            }
            let text = &rest[..measure_token(rest, first)];
            tokens.push(Token {
                text,
                start,
                in_directive,
                starts_line,
            });
            starts_line = false;
            start += text.len();
        }
        Self(tokens)
    }

    /// Leaves out those in `spans`, which are in order.
    pub fn without(mut self, spans: &[Range<usize>]) -> Self {
        self.0.retain(|token| {
            let next = spans.get(spans.partition_point(|span| span.end <= token.start));
            next.is_none_or(|span| !span.contains(&token.start))
        });
        self
    }

    pub fn without_directives(&self) -> Self {
        Self(
            self.iter()
                .filter(|token| !token.in_directive)
                .copied()
                .collect(),
        )
    }

    pub fn at(&self, index: usize) -> Token<'a> {
        self.0.get(index).copied().unwrap_or_default()
    }

    pub fn text(&self, index: usize) -> &'a str {
        self.at(index).text
    }

    /// The text of the token `steps` before `index`.
    pub fn before(&self, index: usize, steps: usize) -> &'a str {
        self.text(index.wrapping_sub(steps))
    }

    /// The stretch of text from one token to another.
    pub fn span(&self, first: usize, last: usize) -> Range<usize> {
        self[first].start..self[last.min(self.len() - 1)].span().end
    }

    /// The bracket that closes the one at `index`; the token itself if it opens nothing; or the last
    /// token if nothing closes it, which Slang will point out.
    pub fn closing(&self, index: usize) -> usize {
        let mut depth = 0;
        let closes = |&other: &usize| {
            match self.text(other) {
                "(" | "[" | "{" => depth += 1,
                ")" | "]" | "}" => depth -= 1,
                _ => {}
            }
            depth <= 0
        };
        (index..self.len())
            .find(closes)
            .unwrap_or(self.len().max(index + 1) - 1)
    }

    /// The first of `marks` from `index` on, outside any brackets that open there, or else the end.
    pub fn next_of(&self, mut index: usize, marks: &[&str]) -> usize {
        while index < self.len() && !marks.contains(&self.text(index)) {
            index = self.closing(index) + 1;
        }
        index
    }

    /// The `#` lines, each from its `#`.
    pub fn directives(&self) -> impl Iterator<Item = &[Token<'a>]> {
        self.chunk_by(|_, next| !next.starts_line)
            .filter(|line| line[0].in_directive)
    }
}

/// The length of the space, comment or line continuation that `text` starts with.
fn measure_space(text: &str, first: char) -> Option<usize> {
    if text.starts_with("//") {
        let mut ends = text.match_indices('\n').map(|(end, _)| end);
        Some(
            ends.find(|&end| !text[..end].ends_with('\\'))
                .unwrap_or(text.len()),
        )
    } else if let Some(comment) = text.strip_prefix("/*") {
        Some(comment.find("*/").map_or(text.len(), |end| end + 4))
    } else if text.starts_with("\\\n") {
        Some(2)
    } else {
        first.is_whitespace().then_some(first.len_utf8())
    }
}

fn measure_token(text: &str, first: char) -> usize {
    let is_letter = |letter: char| letter.is_alphanumeric() || letter == '_';
    let mut previous = first;
    let mut ends = |letter: char| {
        let previous = std::mem::replace(&mut previous, letter);
        let signs_exponent =
            "+-".contains(letter) && "eE".contains(previous) && !text.starts_with("0x");
        !(is_letter(letter) || (starts_number(text) && (letter == '.' || signs_exponent)))
    };
    if first == '"' {
        let line = text[1..].split('\n').next().unwrap_or_default();
        line.find('"').map_or(1, |close| close + 2)
    } else if is_letter(first) || starts_number(text) {
        text.find(&mut ends).unwrap_or(text.len())
    } else {
        first.len_utf8()
    }
}
