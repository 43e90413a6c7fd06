//! Turns what FXC and the Effects framework accept into what Slang does, with the same meaning.

mod branches;
mod conditionals;
mod declarations;
mod edits;
mod effects;
mod globals;
mod loops;
mod overloads;
mod words;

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
    /// The first `?:` that became a call.
    pub first_conditional: Option<std::ops::Range<usize>>,
    pub entries: Entries<'a>,
    pub declarations: Declarations<'a>,
}

impl<'a> Translation<'a> {
    /// Translates `text`, as far as the `active` tokens go. The preprocessor will drop the others.
    pub fn new(text: &'a str, active: &Tokens<'a>, formats: &[(&str, TextureFormat)]) -> Self {
        let code = active.without_directives();
        let mut translation = Self {
            edits: Edits::new(text),
            additions: String::new(),
            first_conditional: None,
            entries: Entries::default(),
            declarations: Declarations::default(),
        };
        translation.drop_repeated_functions(&code);
        translation.read_globals(&code, formats);
        translation.respell(active);
        translation.order_matrices(active, &code);
        translation.narrow_group_index(&code);
        translation
    }

    /// The same, with both sides of `?:` evaluated.
    pub fn with_both_sides(
        text: &'a str,
        active: &Tokens<'a>,
        formats: &[(&str, TextureFormat)],
    ) -> Self {
        let mut translation = Self::new(text, active, formats);
        translation.evaluate_both_sides(active, &active.without_directives());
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

#[cfg(test)]
mod tests {
    use super::*;

    const EFFECT: &str = "#pragma pack_matrix(row_major)
        RWTexture2D<unorm float> a, b : register(u0); RWByteAddressBuffer raw; half2x2 k < string s = \"é\"; > = { -1, 2, 3, 0x4 };
        SamplerState s { Filter = MIN_MAG_MIP_POINT; AddressU = BORDER; BorderColor = float4(1, 1, 1, 1); }; BlendState o { };
        [numthreads(1, 1, 1)] void f(uint3 i : SV_GroupIndex) {
            for (unsigned int j = 0; j < a.Length.x; j++) {} switch (i.y) { case 0: for (int j = 0;;) raw.Store(raw.IncrementCounter(), 1h); }
        }
        technique11 T { pass P { SetComputeShader(CompileShader(cs_5_0, f())); } }";

    fn translate(text: &str) -> Translation<'_> {
        Translation::with_both_sides(
            text,
            &Tokens::of(text),
            &[
                ("a", TextureFormat::R8Unorm),
                ("b", TextureFormat::Rg16Sint),
            ],
        )
    }

    #[test]
    fn every_word_that_stays_is_traced_to_its_place() {
        let translation = translate(EFFECT);
        let (text, origin) = translation.text(true);
        for word in ["RWByteAddressBuffer raw", "void f", "j++", "case 0"] {
            assert_eq!(
                origin(text.find(word).unwrap()),
                EFFECT.find(word),
                "{word}"
            );
        }
        assert_eq!(origin(0), None);
    }

    #[test]
    fn damaged_text_is_left_for_slang_to_refuse() {
        let tokens = Tokens::of(EFFECT);
        for token in tokens.iter() {
            let (before, after) = (&EFFECT[..token.start], &EFFECT[token.span().end..]);
            let swapped =
                ["", "{", "}", "(", ")", ";", "="].map(|mark| format!("{before} {mark} {after}"));
            for text in [before, after]
                .into_iter()
                .chain(swapped.iter().map(String::as_str))
            {
                assert!(
                    translate(text)
                        .text(false)
                        .0
                        .starts_with(include_str!("prelude.hlsl"))
                );
            }
        }
    }
}
