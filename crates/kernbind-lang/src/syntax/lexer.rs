//! Splits text into tokens that remember their position and the space and comments before them.

use std::ops::{Deref, Range};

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
        position = end;
    }
}

/// The length of the space and comments that `text` starts with, and whether a line ends in
/// them. Fails with the position of a comment that is never closed.
fn measure_lead(text: &str) -> Result<(usize, bool), usize> {
    let (mut length, mut newline) = (0, false);
    loop {
        let rest = &text[length..];
        length += if let Some(continuation) = continuation(rest) {
            continuation
        } else if rest.starts_with("//") {
            let mut ends = rest.match_indices('\n').map(|(end, _)| end);
            ends.find(|&end| !rest[..end].trim_end_matches([' ', '\t']).ends_with('\\'))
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

/// The length of a backslash that joins the next line to this one.
fn continuation(text: &str) -> Option<usize> {
    let after = text
        .strip_prefix('\\')?
        .trim_start_matches([' ', '\t'])
        .strip_prefix('\n')?;
    Some(text.len() - after.len())
}

fn measure_token(text: &str) -> (TokenKind, usize) {
    let word = |text: &str| {
        text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_')
            .unwrap_or(text.len())
    };
    match text.as_bytes() {
        [] => (TokenKind::End, 0),
        [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => (TokenKind::Identifier, word(text)),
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

/// A list of tokens that ends with [`TokenKind::End`].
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

    #[test]
    fn a_block_opened_in_both_branches_of_an_if_is_closed_once() {
        let tokens = lex("{\n#if A\nif (a) {\n#else\nif (b) {\n#endif\n} } x", 0).unwrap();
        assert!(tokens[tokens.closing(0).unwrap() + 1].is("x"));
    }
}
