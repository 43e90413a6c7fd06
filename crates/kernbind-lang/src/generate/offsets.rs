//! Writes `@ixy + (int2)(a, b)` one component at a time.
//!
//! That is how a layer's neighbours are usually named. As a sum of vectors, it keeps GPU compilers
//! from seeing that neighbouring elements read the same memory.

use super::Generator;
use super::edits::Edits;
use crate::kernel::Subject;

impl Generator<'_> {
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
