//! Changes to a text, and the way back from positions in the result.

use std::ops::Range;

pub(super) struct Edits<'a> {
    text: &'a str,
    changes: Vec<(Range<usize>, String)>,
}

impl<'a> Edits<'a> {
    pub fn new(text: &'a str) -> Self {
        Self {
            text,
            changes: Vec::new(),
        }
    }

    /// Of changes that overlap, the one that starts first, or else was made first, counts.
    pub fn replace(&mut self, span: Range<usize>, text: impl Into<String>) {
        self.changes.push((span, text.into()));
    }

    pub fn insert(&mut self, position: usize, text: impl Into<String>) {
        self.replace(position..position, text);
    }

    /// Appends the changed text to `output`. Positions in what was there before have no origin.
    pub fn apply(&self, mut output: String) -> (String, impl Fn(usize) -> Option<usize>) {
        let mut changes: Vec<_> = self.changes.iter().collect();
        changes.sort_by_key(|(span, _)| (span.start, !span.is_empty()));
        let mut pieces: Vec<(usize, Range<usize>)> = Vec::new();
        let mut copied = 0;
        let end = (self.text.len()..self.text.len(), String::new());
        for (span, replacement) in changes.into_iter().chain([&end]) {
            if span.start < copied {
                continue;
            }
            pieces.push((output.len(), copied..span.start));
            output += &self.text[copied..span.start];
            pieces.push((output.len(), span.clone()));
            output += replacement;
            copied = span.end;
        }
        let origin = move |position: usize| {
            let (start, span) =
                pieces[..pieces.partition_point(|piece| piece.0 <= position)].last()?;
            Some((span.start + position - start).min(span.end))
        };
        (output, origin)
    }
}
