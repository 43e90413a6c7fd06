//! Changes to the user's tokens, and the map from the resulting text back to their positions.

use std::ops::Range;

use crate::source::Span;
use crate::syntax::Tokens;

#[derive(Clone, Default)]
struct Edit {
    before: String,
    text: Option<String>,
    after: String,
    /// Whether the space before the token goes too.
    dropped: bool,
}

pub(super) struct Edits<'a> {
    tokens: &'a Tokens,
    edits: Vec<Edit>,
}

/// Which of the user's tokens each stretch of generated text came from.
#[derive(Clone, Debug, Default)]
pub(crate) struct SourceMap(Vec<(Range<usize>, Span)>);

impl SourceMap {
    /// The origin of the text at byte `offset`. Space between tokens belongs to the token before it.
    pub fn origin(&self, offset: usize) -> Option<Span> {
        let after = self.0.partition_point(|(range, _)| range.start <= offset);
        Some(self.0[..after].last()?.1)
    }
}

impl<'a> Edits<'a> {
    pub fn new(tokens: &'a Tokens) -> Self {
        Self {
            tokens,
            edits: vec![Edit::default(); tokens.len()],
        }
    }

    pub fn replace(&mut self, index: usize, text: impl Into<String>) {
        self.edits[index].text = Some(text.into());
    }

    /// Opens something before a token, inside whatever was opened there earlier.
    pub fn before(&mut self, index: usize, text: &str) {
        self.edits[index].before.push_str(text);
    }

    /// Closes something after a token, inside whatever was closed there earlier.
    pub fn after(&mut self, index: usize, text: &str) {
        self.edits[index].after.insert_str(0, text);
    }

    pub fn remove(&mut self, range: Range<usize>) {
        for edit in &mut self.edits[range] {
            edit.text = Some(String::new());
            edit.dropped = true;
        }
    }

    /// Removes the code in `range`, whatever was done to it, and keeps the `#` lines.
    pub fn remove_code(&mut self, range: Range<usize>) {
        for index in range.filter(|&index| !self.tokens[index].in_directive) {
            self.edits[index] = Edit {
                text: Some(String::new()),
                dropped: true,
                ..Edit::default()
            };
        }
    }

    /// Replaces everything in `range`, whatever was done to it, by `text`.
    pub fn overwrite(&mut self, range: Range<usize>, text: String) {
        self.edits[range.clone()].fill(Edit::default());
        self.remove(range.start + 1..range.end);
        self.replace(range.start, text);
    }

    /// The edited tokens of `range`, on one line.
    pub fn spell(&self, range: Range<usize>) -> String {
        let spaced = |index: usize| {
            let space = if self.tokens[index].lead.is_empty() {
                ""
            } else {
                " "
            };
            format!("{space}{}", self.text(index))
        };
        range.map(spaced).collect::<String>().trim().to_owned()
    }

    fn text(&self, index: usize) -> String {
        let Edit {
            before,
            text,
            after,
            ..
        } = &self.edits[index];
        format!(
            "{before}{}{after}",
            text.as_ref().unwrap_or(&self.tokens[index].text)
        )
    }

    /// Appends the edited text to `output`.
    pub fn write(&self, output: &mut String) -> SourceMap {
        let mut map = Vec::new();
        let mut line_is_directive = false;
        for (index, token) in self.tokens.iter().enumerate() {
            if !self.edits[index].dropped {
                output.push_str(&token.lead);
                line_is_directive = token.in_directive;
            } else if token.starts_line && std::mem::take(&mut line_is_directive) {
                output.push('\n');
            }
            let start = output.len();
            output.push_str(&self.text(index));
            if output.len() > start {
                map.push((start..output.len(), token.span));
            }
        }
        SourceMap(map)
    }
}
