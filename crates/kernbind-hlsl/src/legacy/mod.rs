//! Turns what FXC and the Effects framework accept into what Slang does, with the same meaning.

mod branches;
mod declarations;
mod edits;
mod effects;
mod loops;
mod words;

use std::ops::Range;

use kernbind_types::TextureFormat;

pub(crate) use self::branches::inactive_spans;
use self::declarations::Declarations;
use self::edits::Edits;
use self::effects::Entries;
use crate::lexer::Tokens;

/// A shader's text with its changes, and what was lifted out of it.
pub(crate) struct Translation<'a> {
    edits: Edits<'a>,
    /// Declarations that the changes call for.
    additions: String,
    pub entries: Entries<'a>,
    pub declarations: Declarations<'a>,
}

impl<'a> Translation<'a> {
    /// Translates `text`, apart from the `inactive` stretches that the preprocessor will drop.
    pub fn new(
        text: &'a str,
        inactive: &[Range<usize>],
        formats: &[(&str, TextureFormat)],
    ) -> Self {
        let mut active = Tokens::of(text);
        active
            .0
            .retain(|token| !inactive.iter().any(|span| span.contains(&token.start)));
        let code = Tokens(
            active
                .iter()
                .filter(|token| !token.in_directive)
                .copied()
                .collect(),
        );

        let mut translation = Self {
            edits: Edits::new(text),
            additions: String::new(),
            entries: Entries::default(),
            declarations: Declarations::default(),
        };
        translation.read_globals(&code, formats);
        translation.respell(&active);
        translation.order_matrices(&active, &code);
        translation.narrow_group_index(&code);
        translation
    }

    /// The text for Slang, and a function from positions in it to those in the original.
    pub fn text(&self, truncating: bool) -> (String, impl Fn(usize) -> Option<usize>) {
        let truncation = if truncating {
            include_str!("truncation.hlsl")
        } else {
            ""
        };
        self.edits
            .apply([include_str!("prelude.hlsl"), truncation, &self.additions].concat())
    }
}
