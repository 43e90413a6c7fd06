//! The files that a kernel is made of, and positions in them.

use std::ops::Range;

use kernbind_types::text::{Excerpt, Files};

use crate::diagnostic::{Diagnostic, Error};

/// A stretch of one source file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    pub(crate) file: usize,
    pub(crate) start: usize,
    pub(crate) end: usize,
}

impl Span {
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
    /// Lets `read` gather sources, and explains its failure with their lines.
    pub fn explaining<T>(
        read: impl FnOnce(&mut Self) -> Result<T, Diagnostic>,
    ) -> Result<T, Error> {
        let mut sources = Self::default();
        read(&mut sources).map_err(|diagnostic| Error(diagnostic.render(&sources)))
    }

    pub fn add(&mut self, name: &str, text: &str) -> usize {
        self.0.push(SourceFile {
            name: name.to_owned(),
            text: text.to_owned(),
        });
        self.0.len() - 1
    }

    pub fn file(&self, span: Span) -> &SourceFile {
        &self.0[span.file]
    }
}

impl Files<Span> for Sources {
    fn excerpt(&self, span: &Span) -> Option<Excerpt<'_>> {
        let SourceFile { name, text } = self.0.get(span.file)?;
        let range = span.range();
        Some(Excerpt { name, text, range })
    }
}
