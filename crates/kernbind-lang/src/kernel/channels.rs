//! Guesses from the text whether a kernel makes colour or alpha that its input may have no channels for.

use super::reference::ASSIGNMENTS;
use super::{Kernel, Notation};
use crate::syntax::Token;

impl Kernel {
    /// Whether it may turn grey into colour without taking the colour from a binding.
    pub fn may_make_color(&self) -> bool {
        let tokens = &self.code.tokens;
        let colors = ["x", "y", "z", "r", "g", "b", "xy", "yz", "xz", "rg", "gb"];
        self.any_token(|index| {
            tokens[index].is_any(&["float3", "fpreal3"])
                || tokens[index].text.to_lowercase().contains("to_rgb")
                || self.is_assigned_component(index, &colors)
                || self.last_of_literal(index).is_some()
        })
    }

    /// Whether it may give an opaque pixel another alpha.
    pub fn may_make_alpha(&self) -> bool {
        let passes_on = |last: &[Token]| match last {
            [one] => one.text.trim_end_matches(['f', 'F']).parse() == Ok(1.0),
            [_, dot, alpha] => dot.is(".") && alpha.is_any(&["w", "a"]),
            _ => false,
        };
        self.any_token(|index| {
            self.is_assigned_component(index, &["w", "a", "s3", "zw"])
                || self
                    .last_of_literal(index)
                    .is_some_and(|last| !passes_on(last))
        })
    }

    fn any_token(&self, test: impl Fn(usize) -> bool) -> bool {
        let mut blocks = self.blocks.iter();
        self.notation == Notation::At
            && blocks.any(|block| self.code.indices_within(&block.reached).any(&test))
    }

    fn is_assigned_component(&self, index: usize, names: &[&str]) -> bool {
        let tokens = &self.code.tokens;
        tokens[index].is_any(names)
            && tokens.before(index).is(".")
            && tokens.at(index + 1).is_any(&ASSIGNMENTS)
    }

    /// The `b` of a `(float4)(a, b)` whose type is at `index`.
    fn last_of_literal(&self, index: usize) -> Option<&[Token]> {
        let tokens = &self.code.tokens;
        let is_literal = tokens[index].is_any(&["float4", "fpreal4"])
            && tokens.followed_by(index, ")")
            && tokens.followed_by(index + 1, "(");
        match is_literal.then(|| tokens.arguments(index + 2))??.as_slice() {
            [_, .., last] => Some(&tokens[last.clone()]),
            _ => None,
        }
    }
}
