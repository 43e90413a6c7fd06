//! Messages that show the user's own line.

use std::fmt;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use crate::source::{Sources, Span};

/// A problem found in a kernel's text, before it is rendered.
#[derive(Clone, Debug)]
pub struct Diagnostic {
    message: String,
    span: Option<Span>,
    help: Option<String>,
}

impl Diagnostic {
    /// A problem at `span`.
    pub fn at(span: Span, message: impl Into<String>) -> Self {
        Self {
            span: Some(span),
            ..Self::new(message)
        }
    }

    /// A problem with the kernel as a whole.
    pub fn new(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            span: None,
            help: None,
        }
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
        match kernbind_types::text::nearest(word, candidates) {
            Some(nearest) => self.help(format!("did you mean `{nearest}`?")),
            None => self.help(otherwise),
        }
    }

    /// The message, then the source line. Whoever prints it adds `error:` or `warning:`.
    pub(crate) fn render(&self, sources: &Sources) -> String {
        let mut group = Group::with_title(Level::ERROR.no_name().primary_title(&self.message));
        if let Some(span) = self.span {
            let file = sources.file(span);
            group = group.element(
                Snippet::source(&file.text)
                    .path(&file.name)
                    .annotation(AnnotationKind::Primary.span(span.range())),
            );
        }
        if let Some(help) = &self.help {
            group = group.element(Level::HELP.message(help));
        }
        Renderer::plain().render(&[group])
    }
}

/// A kernel that cannot be used, explained with its file, line and text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(pub(crate) String);

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

/// Lists names as `a`, `b` and `c`.
pub fn listing<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let names: Vec<String> = names.into_iter().map(|name| format!("`{name}`")).collect();
    match names.as_slice() {
        [] => "nothing".to_owned(),
        [only] => only.clone(),
        [rest @ .., last] => format!("{} and {last}", rest.join(", ")),
    }
}
