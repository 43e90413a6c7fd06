//! The files that a kernel is made of, and positions in them.

use std::collections::HashSet;
use std::ops::Range;

use kernbind_types::text::{Excerpt, Files};

use crate::diagnostic::{Diagnostic, Error};

const MAX_ERRORS: usize = 5;

/// A stretch of one source file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    pub(crate) file: usize,
    pub(crate) start: usize,
    pub(crate) end: usize,
}

impl Span {
    /// The `file` of text that is ours, and in no message.
    pub(crate) const OURS: usize = usize::MAX;

    /// From the start of this span to the end of `last`, if that follows in the same file.
    pub(crate) fn to(self, last: Self) -> Self {
        if last.file == self.file && last.end >= self.end {
            Self {
                end: last.end,
                ..self
            }
        } else {
            self
        }
    }

    pub(crate) fn range(self) -> Range<usize> {
        self.start..self.end
    }
}

#[derive(Clone, Debug)]
pub(crate) struct SourceFile {
    pub name: String,
    pub text: String,
}

/// Every file that went into a kernel. A [`Span`] points into one of them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Sources(Vec<SourceFile>);

impl Sources {
    pub fn add(&mut self, name: &str, text: &str) -> usize {
        self.0.push(SourceFile {
            name: name.to_owned(),
            text: text.to_owned(),
        });
        self.0.len() - 1
    }

    pub fn file(&self, span: Span) -> Option<&SourceFile> {
        self.0.get(span.file)
    }

    fn before(&self, span: Span) -> &str {
        self.file(span)
            .and_then(|file| file.text.get(..span.start))
            .unwrap_or_default()
    }

    /// The line that `span` starts on, from 1.
    pub fn line(&self, span: Span) -> usize {
        1 + self
            .before(span)
            .bytes()
            .filter(|&byte| byte == b'\n')
            .count()
    }

    /// Such as `blur.cl:3:14`.
    pub fn position(&self, span: Span) -> String {
        let column = 1 + self
            .before(span)
            .chars()
            .rev()
            .take_while(|&letter| letter != '\n')
            .count();
        format!(
            "{}:{}:{column}",
            self.file(span).map_or("", |file| &file.name),
            self.line(span)
        )
    }

    /// The first few of `problems`, and only one for each line. Later ones mostly follow from the first.
    pub fn explain(&self, problems: &[Diagnostic]) -> Error {
        let mut lines = HashSet::new();
        let is_new = |problem: &&Diagnostic| {
            lines.insert(problem.span().map(|&span| (span.file, self.line(span))))
        };
        let shown: Vec<String> = problems
            .iter()
            .filter(is_new)
            .take(MAX_ERRORS)
            .map(|problem| problem.render(self))
            .collect();
        Error(shown.join("\n\nerror: "))
    }
}

impl Files<Span> for Sources {
    fn excerpt(&self, span: &Span) -> Option<Excerpt<'_>> {
        let SourceFile { name, text } = self.0.get(span.file)?;
        let range = span.range();
        Some(Excerpt { name, text, range })
    }
}
