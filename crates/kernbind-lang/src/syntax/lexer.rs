//! Splits text into tokens that remember their position and the space and comments before them.

use kernbind_types::text::limits::{self, MAX_TOKENS};

use super::tokens::Tokens;
use crate::diagnostic::Diagnostic;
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
    /// Closes every list of tokens, and holds the trailing space.
    End,
}

#[derive(Clone, Debug)]
pub(crate) struct Token {
    pub kind: TokenKind,
    pub text: String,
    /// The space and comments before the token, so that printing tokens gives the text back.
    pub lead: String,
    pub span: Span,
    pub starts_line: bool,
    /// Whether the token is part of a `#` line.
    pub in_directive: bool,
}

impl Token {
    pub fn is(&self, text: &str) -> bool {
        self.text == text
    }

    pub fn is_any(&self, texts: &[&str]) -> bool {
        texts.contains(&self.text.as_str())
    }

    pub fn is_identifier(&self) -> bool {
        self.kind == TokenKind::Identifier
    }

    /// The value of an integer literal.
    pub fn integer(&self) -> Option<i64> {
        let digits = self.text.trim_end_matches(['u', 'U', 'l', 'L']);
        match digits.strip_prefix("0x").or(digits.strip_prefix("0X")) {
            _ if self.kind != TokenKind::Number => None,
            Some(hexadecimal) => i64::from_str_radix(hexadecimal, 16).ok(),
            None if digits.starts_with('0') => i64::from_str_radix(digits, 8).ok(),
            None => digits.parse().ok(),
        }
    }
}

const OPERATORS: [&str; 23] = [
    "<<=", ">>=", "...", "->", "++", "--", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "+=",
    "-=", "*=", "/=", "%=", "&=", "|=", "^=", "##",
];

/// Tokenizes the `text` of source file number `file`.
pub(crate) fn lex(text: &str, file: usize) -> Result<Tokens, Diagnostic> {
    lex_within(text, file, usize::MAX)
}

/// Like [`lex`], where only `room` is left of the tokens that a kernel may have.
pub(super) fn lex_within(text: &str, file: usize, room: usize) -> Result<Tokens, Diagnostic> {
    let mut tokens = Vec::new();
    let (mut position, mut in_directive) = (0, false);
    loop {
        let (lead, newline) = measure_lead(&text[position..]).map_err(|offset| {
            let start = position + offset;
            Diagnostic::at(
                Span {
                    file,
                    start,
                    end: start + 2,
                },
                "this comment never ends",
            )
            .help("close it with `*/`")
        })?;
        let start = position + lead;
        let (kind, length) = measure_token(&text[start..]);
        let starts_line = newline || tokens.is_empty() || kind == TokenKind::End;
        if starts_line {
            in_directive = text[start..].starts_with('#');
        }
        let end = start + length;
        tokens.push(Token {
            kind,
            text: text[start..end].to_owned(),
            lead: text[position..start].to_owned(),
            span: Span { file, start, end },
            starts_line,
            in_directive,
        });
        if kind == TokenKind::End {
            return Ok(Tokens(tokens));
        }
        if tokens.len() > room {
            let problem = limits::exceeded(Span { file, start, end }, MAX_TOKENS, "tokens");
            return Err(problem.help("pass large tables as data"));
        }
        position = end;
    }
}

/// The length of the space and comments that `text` starts with, and whether a line ends in
/// them. Fails with the position of a comment that is never closed.
fn measure_lead(text: &str) -> Result<(usize, bool), usize> {
    let (mut length, mut newline) = (0, false);
    loop {
        let rest = &text[length..];
        length += if rest.starts_with("\\\n") {
            2
        } else if rest.starts_with("//") {
            let mut ends = rest.match_indices('\n').map(|(end, _)| end);
            ends.find(|&end| !rest[..end].ends_with('\\'))
                .unwrap_or(rest.len())
        } else if let Some(comment) = rest.strip_prefix("/*") {
            comment.find("*/").ok_or(length)? + 4
        } else if let Some(space) = rest.chars().next().filter(|c| c.is_whitespace()) {
            newline |= space == '\n';
            space.len_utf8()
        } else {
            return Ok((length, newline));
        };
    }
}

fn measure_token(text: &str) -> (TokenKind, usize) {
    let word = |text: &str| {
        text.find(|c: char| !c.is_alphanumeric() && c != '_')
            .unwrap_or(text.len())
    };
    match text.as_bytes() {
        [] => (TokenKind::End, 0),
        _ if text.starts_with(|c: char| c.is_alphabetic() || c == '_') => {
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
        if !token.lead.is_empty() && !text.is_empty() {
            text.push(' ');
        }
        text.push_str(&token.text);
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn printing_the_tokens_gives_the_text_back() {
        let text = "#define A(x) \\\n  @x.y // @no\nf(\"@s\\\"\", '@', 1e-5f, a<<=2) /* é */ é\n";
        let tokens = lex(text, 0).unwrap();
        let printed: String = tokens
            .iter()
            .map(|t| format!("{}{}", t.lead, t.text))
            .collect();
        assert_eq!(printed, text);
        let of_kind = |kind| {
            tokens
                .iter()
                .filter(move |t| t.kind == kind)
                .map(|t| &t.text)
        };
        assert!(of_kind(TokenKind::At).eq(["@x"]));
        assert!(of_kind(TokenKind::Number).eq(["1e-5f", "2"]));
        assert_eq!(tokens.iter().filter(|t| t.in_directive).count(), 9);
    }
}
