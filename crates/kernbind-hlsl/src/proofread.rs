//! Looks for what Slang would misread, explain badly, or never finish.

use kernbind_types::text::limits::{self, MAX_TOKENS, Word};
use kernbind_types::text::{foreign_character, swallowed_line};

use crate::error::Problem;
use crate::lexer::Tokens;

const MAX_WARNINGS: usize = 20;

/// Checks the size of the whole text, and how far it nests and expands.
pub(crate) fn check_limits(tokens: &Tokens) -> Result<(), Problem> {
    if let Some(extra) = tokens.get(MAX_TOKENS) {
        let problem = limits::exceeded(extra.span(), MAX_TOKENS, "tokens");
        return Err(problem.help("pass large tables as buffers"));
    }
    let words = tokens.iter().enumerate().map(|(index, token)| Word {
        text: token.text,
        touches: tokens.at(index.wrapping_sub(1)).span().end == token.start,
        starts_line: token.starts_line,
        in_directive: token.in_directive,
    });
    limits::check(&words.collect::<Vec<_>>(), |index| tokens[index].span())
}

/// Refuses characters that only look like HLSL, and warns of comments that swallow a line.
/// `tokens` are those of `text` that are switched on.
pub(crate) fn proofread(text: &str, tokens: &Tokens) -> Result<Vec<Problem>, Problem> {
    let (mut warnings, mut is_prose) = (Vec::new(), false);
    for (index, token) in tokens.iter().enumerate() {
        if token.starts_line {
            is_prose = token.in_directive
                && ["error", "warning", "pragma"].contains(&tokens.text(index + 1));
        }
        let first = token.text.chars().next().filter(|_| !is_prose);
        if let Some(problem) = first.and_then(|letter| foreign_character(letter, token.span())) {
            return Err(problem);
        }
        let gap = tokens.at(index.wrapping_sub(1)).span().end..token.start;
        let backslash = |offset| gap.start + offset..gap.start + offset + 1;
        warnings.extend(swallowed_line(&text[gap.clone()], backslash));
    }
    warnings.truncate(MAX_WARNINGS);
    Ok(warnings)
}
