//! Rewrites the usual ways of naming an element into forms that compilers see through.

use super::Generator;
use super::edits::Edits;
use crate::kernel::Subject;
use crate::syntax::TokenKind;

impl Generator<'_> {
    /// Computes `int at = stride * get_global_id(0) + …;` in `int` throughout. Cut down from `size_t`
    /// the sum is the same, but might have wrapped, and a CPU would gather what lies side by side.
    pub(super) fn narrow_ids(&self, edits: &mut Edits) {
        let tokens = &self.kernel.code.tokens;
        let declares_int = |&index: &usize| {
            tokens[index].is("int")
                && !tokens.before(index).is("unsigned")
                && tokens.at(index + 2).is("=")
        };
        for start in (0..tokens.len())
            .filter(declares_int)
            .map(|index| index + 3)
        {
            let sum = start..tokens.expression_end(start);
            let is_id = |&index: &usize| tokens[index].is("get_global_id");
            let is_plain = |index: usize| match tokens[index].kind {
                TokenKind::Identifier => is_id(&index) || !tokens.is_call(index),
                _ => {
                    tokens[index].integer().is_some() || tokens[index].is_any(&["+", "*", "(", ")"])
                }
            };
            if sum.clone().all(is_plain) {
                sum.filter(is_id)
                    .for_each(|index| edits.before(index, "(int)"));
            }
        }
    }

    /// Writes `@ixy + (int2)(a, b)` one component at a time. As a sum of vectors, it keeps GPU
    /// compilers from seeing that neighbouring elements read the same memory.
    pub(super) fn split_offsets(&self, edits: &mut Edits) {
        let tokens = &self.kernel.code.tokens;
        let positions = self
            .kernel
            .references
            .iter()
            .filter(|r| r.subject == Subject::Global && r.method == "ixy");
        for start in positions.map(|reference| reference.tokens.start) {
            let (sign, open) = (tokens.at(start + 1), start + 5);
            let is_sum = sign.is_any(&["+", "-"])
                && ["(", "int2", ")", "("]
                    .iter()
                    .zip(start + 2..)
                    .all(|(text, index)| tokens.at(index).is(text));
            let arguments = is_sum.then(|| tokens.arguments(open)).flatten();
            let Some([x, y]) = arguments.as_deref() else {
                continue;
            };
            // Within a longer expression, the sum might not be a term of its own.
            if tokens.before(start).is_any(&["(", ",", "="])
                && tokens.at(y.end + 1).is_any(&[")", ",", ";"])
            {
                edits.overwrite(
                    start..open + 1,
                    format!("(int2)(at_ix(kb) {} (int)(", sign.text),
                );
                edits.replace(x.end, format!("), at_iy(kb) {} (int)(", sign.text));
                edits.replace(y.end, "))");
            }
        }
    }
}
