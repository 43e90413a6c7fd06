//! Messages that show the user's own line.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use super::nearest;

/// A problem found in a text, before it is rendered. `S` is a stretch of that text.
#[derive(Clone, Debug)]
pub struct Diagnostic<S> {
    message: String,
    span: Option<S>,
    help: Option<String>,
    pub(super) is_limit: bool,
}

/// A stretch of one file.
pub struct Excerpt<'a> {
    /// What messages call the file.
    pub name: &'a str,
    /// The whole file.
    pub text: &'a str,
    /// The stretch, in bytes.
    pub range: Range<usize>,
}

/// The files that spans of type `S` point into.
pub trait Files<S> {
    /// What `span` covers, if it is the user's own text.
    fn excerpt(&self, span: &S) -> Option<Excerpt<'_>>;
}

impl<S> Diagnostic<S> {
    /// A problem with the text as a whole.
    pub fn new(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            span: None,
            help: None,
            is_limit: false,
        }
    }

    /// Whether the text is only [too large](super::limits::exceeded).
    pub fn is_limit(&self) -> bool {
        self.is_limit
    }

    /// A problem at `span`.
    pub fn at(span: impl Into<Option<S>>, message: impl Into<String>) -> Self {
        Self {
            span: span.into(),
            ..Self::new(message)
        }
    }

    /// Where the problem is.
    pub fn span(&self) -> Option<&S> {
        self.span.as_ref()
    }

    /// Adds what to do about it.
    #[must_use]
    pub fn help(self, help: impl Into<String>) -> Self {
        Self {
            help: Some(help.into()),
            ..self
        }
    }

    /// Suggests the nearest of `candidates` to `word`, or else says `otherwise`.
    #[must_use]
    pub fn suggest<'a>(
        self,
        word: &str,
        candidates: impl IntoIterator<Item = &'a str>,
        otherwise: impl Into<String>,
    ) -> Self {
        match nearest(word, candidates) {
            Some(nearest) => self.help(format!("did you mean `{nearest}`?")),
            None => self.help(otherwise),
        }
    }

    /// The message, then the source line. Whoever prints it adds `error:` or `warning:`.
    pub fn render(&self, files: &impl Files<S>) -> String {
        let mut group = Group::with_title(Level::ERROR.no_name().primary_title(&self.message));
        if let Some(Excerpt { name, text, range }) = self.span().and_then(|at| files.excerpt(at)) {
            let [start, end] = [range.start, range.end].map(|at| text.floor_char_boundary(at));
            let annotation = AnnotationKind::Primary.span(start..end.max(start));
            group = group.element(Snippet::source(text).path(name).annotation(annotation));
        }
        if let Some(help) = &self.help {
            group = group.element(Level::HELP.message(help));
        }
        Renderer::plain().render(&[group])
    }
}
