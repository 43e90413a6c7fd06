//! Splits text into tokens that remember their position.

use kernbind_types::text::limits::{self, MAX_TOKENS};

use crate::diagnostic::Diagnostic;
use crate::ir::Name;
use crate::source::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TokenKind {
    Identifier,
    /// `@name`.
    At,
    Number,
    /// A string or character literal.
    Quoted,
    Punctuation,
    /// A whole `#pragma` that the parser must see, less that word.
    Pragma,
    /// Closes a list of tokens.
    End,
}

#[derive(Clone, Debug)]
pub(crate) struct Token {
    pub kind: TokenKind,
    pub text: Name,
    pub span: Span,
    /// Whether space or a comment comes before it.
    pub is_spaced: bool,
    pub starts_line: bool,
    /// Whether it is a word that no macro may replace.
    pub is_final: bool,
}

impl Token {
    pub fn is(&self, text: &str) -> bool {
        *self.text == *text
    }

    pub fn is_any(&self, texts: &[&str]) -> bool {
        texts.contains(&&*self.text)
    }

    pub fn is_identifier(&self) -> bool {
        self.kind == TokenKind::Identifier
    }

    /// Another token in this one's place.
    pub fn replaced(&self, kind: TokenKind, text: impl Into<Name>) -> Self {
        Self {
            kind,
            text: text.into(),
            is_final: false,
            ..*self
        }
    }
}

const OPERATORS: [&str; 23] = [
    "<<=", ">>=", "...", "->", "++", "--", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "+=",
    "-=", "*=", "/=", "%=", "&=", "|=", "^=", "##",
];

const DIGRAPHS: [(&str, &str); 6] = [
    ("<:", "["),
    (":>", "]"),
    ("<%", "{"),
    ("%>", "}"),
    ("%:%:", "##"),
    ("%:", "#"),
];

/// Tokenizes the `text` of source file number `file`. The last token is [`TokenKind::End`].
pub(crate) fn lex(text: &str, file: usize) -> Result<Vec<Token>, Diagnostic> {
    // A backslash joins two lines before anything else is read, even in the middle of a word.
    let joints = text.match_indices("\\\n").enumerate();
    let joints: Vec<usize> = joints.map(|(earlier, (at, _))| at - 2 * earlier).collect();
    let text = text.replace("\\\n", "");
    let span = |start: usize, end: usize| Span {
        file,
        start: start + 2 * joints.partition_point(|&joint| joint <= start),
        end: end + 2 * joints.partition_point(|&joint| joint < end.max(start + 1)),
    };
    let (mut tokens, mut position) = (Vec::new(), 0);
    loop {
        let (gap, has_newline) = measure_gap(&text[position..]).map_err(|offset| {
            let start = position + offset;
            Diagnostic::at(span(start, start + 2), "this comment never ends")
                .help("close it with `*/`")
        })?;
        let start = position + gap;
        let rest = &text[start..];
        let digraph = DIGRAPHS
            .iter()
            .find(|(digraph, _)| rest.starts_with(digraph));
        let (kind, length) = digraph.map_or_else(
            || measure_token(rest),
            |(digraph, _)| (TokenKind::Punctuation, digraph.len()),
        );
        position = start + length;
        tokens.push(Token {
            kind,
            text: digraph.map_or(&rest[..length], |(_, plain)| plain).into(),
            span: span(start, position),
            is_spaced: gap > 0,
            starts_line: has_newline || tokens.is_empty() || kind == TokenKind::End,
            is_final: false,
        });
        if kind == TokenKind::End {
            return Ok(tokens);
        }
        if tokens.len() > MAX_TOKENS {
            return Err(too_many_tokens(span(start, position)));
        }
    }
}

pub(super) fn too_many_tokens(span: Span) -> Diagnostic {
    limits::exceeded(span, MAX_TOKENS, "tokens").help("pass large tables as data")
}

/// The length of the space and comments that `text` starts with, and whether a line ends in
/// them. Fails with the position of a comment that is never closed.
fn measure_gap(text: &str) -> Result<(usize, bool), usize> {
    let (mut length, mut has_newline) = (0, false);
    loop {
        let rest = &text[length..];
        length += if rest.starts_with("//") {
            rest.find('\n').unwrap_or(rest.len())
        } else if let Some(comment) = rest.strip_prefix("/*") {
            comment.find("*/").ok_or(length)? + 4
        } else if let Some(space) = rest.chars().next().filter(|c| c.is_whitespace()) {
            has_newline |= space == '\n';
            space.len_utf8()
        } else {
            return Ok((length, has_newline));
        };
    }
}

fn measure_token(text: &str) -> (TokenKind, usize) {
    let word = |text: &str| {
        text.find(|c: char| !c.is_alphanumeric() && c != '_' && c != '$')
            .unwrap_or(text.len())
    };
    match text.as_bytes() {
        [] => (TokenKind::End, 0),
        _ if text.starts_with(|c: char| c.is_alphabetic() || c == '_' || c == '$') => {
            (TokenKind::Identifier, word(text))
        }
        [b'@', ..] => (TokenKind::At, 1 + word(&text[1..])),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (TokenKind::Number, measure_number(text)),
        &[quote @ (b'"' | b'\''), ..] => match measure_quoted(text, quote) {
            Some(length) => (TokenKind::Quoted, length),
            None => (TokenKind::Punctuation, 1),
        },
        _ => {
            let operator = OPERATORS
                .iter()
                .find(|operator| text.starts_with(**operator));
            let length = operator.map_or(text.ceil_char_boundary(1), |operator| operator.len());
            (TokenKind::Punctuation, length)
        }
    }
}

fn measure_number(text: &str) -> usize {
    let bytes = text.as_bytes();
    let continues = |index: usize| match bytes[index] {
        b'+' | b'-' => matches!(bytes[index - 1], b'e' | b'E' | b'p' | b'P'),
        byte => byte.is_ascii_alphanumeric() || byte == b'.' || byte == b'_',
    };
    (1..bytes.len())
        .find(|&index| !continues(index))
        .unwrap_or(bytes.len())
}

fn measure_quoted(text: &str, quote: u8) -> Option<usize> {
    let mut escaped = false;
    for (index, byte) in text.bytes().enumerate().skip(1) {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = true,
            b'\n' => return None,
            _ if byte == quote => return Some(index + 1),
            _ => {}
        }
    }
    None
}

/// Joins tokens on one line, with a space wherever the source had any.
pub(crate) fn spell(tokens: &[Token]) -> String {
    let mut text = String::new();
    for token in tokens {
        if token.is_spaced && !text.is_empty() {
            text.push(' ');
        }
        text.push_str(&token.text);
    }
    text
}

/// Where the line that token number `index` is on ends.
pub(crate) fn line_end(tokens: &[Token], index: usize) -> usize {
    (index + 1..tokens.len())
        .find(|&next| tokens[next].starts_line)
        .unwrap_or(tokens.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tokens_know_their_place_across_joined_lines() {
        let text =
            "#define A(x) \\\n  @x.y // @no\nf(\"@s\\\"\", '@', 1e-5f, a<<=2) /* é */ jo\\\nined";
        let tokens = lex(text, 0).unwrap();
        let of_kind = |kind| tokens.iter().filter(move |token| token.kind == kind);
        assert!(
            of_kind(TokenKind::At)
                .map(|token| &text[token.span.range()])
                .eq(["@x"])
        );
        assert!(
            of_kind(TokenKind::Number)
                .map(|token| &*token.text)
                .eq(["1e-5f", "2"])
        );
        assert_eq!(line_end(&tokens, 0), 9);
        let last = of_kind(TokenKind::Identifier).next_back().unwrap();
        assert_eq!(
            (&*last.text, &text[last.span.range()]),
            ("joined", "jo\\\nined")
        );
    }
}
