//! What `kernbind show` says of each optimisation: that it was applied, or what prevented it.

use crate::source::Span;

/// One thing that the compiler did, or could not do.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Remark {
    /// The optimisation, such as `fusion`.
    pub subject: &'static str,
    /// Whether it was applied.
    pub is_applied: bool,
    /// The user's text that it concerns, or that prevented it.
    pub span: Option<Span>,
    /// How, or why not.
    pub text: String,
}

impl Remark {
    /// That `subject` was applied.
    pub fn applied(
        subject: &'static str,
        span: impl Into<Option<Span>>,
        text: impl Into<String>,
    ) -> Self {
        Self {
            subject,
            is_applied: true,
            span: span.into(),
            text: text.into(),
        }
    }

    /// That `subject` was not.
    pub fn missed(
        subject: &'static str,
        span: impl Into<Option<Span>>,
        text: impl Into<String>,
    ) -> Self {
        Self {
            is_applied: false,
            ..Self::applied(subject, span, text)
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Remarks(pub Vec<Remark>);

impl Remarks {
    pub fn applied(
        &mut self,
        subject: &'static str,
        span: impl Into<Option<Span>>,
        text: impl Into<String>,
    ) {
        self.0.push(Remark::applied(subject, span, text));
    }

    pub fn missed(
        &mut self,
        subject: &'static str,
        span: impl Into<Option<Span>>,
        text: impl Into<String>,
    ) {
        self.0.push(Remark::missed(subject, span, text));
    }
}
