//! Finds the code that `#if` switches off, so that no default, sampler or technique is read from it.
//!
//! Slang's own preprocessor decides: it is given the `#` lines alone, with a warning after each.

use std::ops::Range;

use crate::error::Error;
use crate::lexer::Tokens;

const CONDITIONALS: [&str; 6] = ["if", "ifdef", "ifndef", "elif", "else", "endif"];

/// The stretches of `text` that are switched off. `compile` gives Slang's messages about a text.
pub(crate) fn inactive_spans(
    text: &str,
    compile: impl FnOnce(&str) -> Result<String, Error>,
) -> Result<Vec<Range<usize>>, Error> {
    let mut probe = String::new();
    let mut spans: Vec<Range<usize>> = Vec::new();
    for line in Tokens::of(text).directives() {
        let (start, end) = (line[0].start, line[line.len() - 1].span().end);
        let word = line.get(1).map_or("", |token| token.text);
        if CONDITIONALS.contains(&word) {
            probe += &format!(
                "{}\n#warning kb_reached_{}_\n",
                &text[start..end],
                spans.len()
            );
            if let Some(previous) = spans.last_mut() {
                previous.end = start;
            }
            spans.push(end..text.len());
        } else if ["define", "undef"].contains(&word) {
            probe += &format!("{}\n", &text[start..end]);
        }
    }
    if spans.is_empty() {
        return Ok(spans);
    }
    let log = compile(&probe)?;
    let numbered = spans.into_iter().enumerate();
    let skipped = numbered.filter(|(number, _)| !log.contains(&format!("kb_reached_{number}_")));
    Ok(skipped.map(|(_, span)| span).collect())
}
