//! Overloads for `half` and its like, which are those for `float` once all are 32 bits wide.

use std::collections::HashMap;

use super::Translation;
use super::words::modern;
use crate::lexer::Tokens;

impl Translation<'_> {
    /// Drops each function that then repeats an earlier one word for word. One that differs is left for Slang to refuse.
    pub(super) fn drop_repeated_functions(&mut self, code: &Tokens) {
        let (mut seen, mut start) = (HashMap::new(), 0);
        while start < code.len() {
            let open = code.next_of(start, &[";", "{"]);
            let end = code.closing(open).min(code.len() - 1);
            let word =
                |index: usize| match code.at(index).is_number() && code.text(index).contains('.') {
                    true => code
                        .text(index)
                        .trim_end_matches(['f', 'F', 'h', 'H'])
                        .to_owned(),
                    false => modern(code.text(index)),
                };
            // One that was the same before may differ by its macros.
            let written = Vec::from_iter((start..=end).map(|index| code.text(index)));
            let is_function = code.text(open) == "{" && code.before(open, 1) == ")";
            if is_function
                && *seen
                    .entry(Vec::from_iter((start..=end).map(word)))
                    .or_insert(written.clone())
                    != written
            {
                self.blank(code, start..end + 1);
            }
            start = end + 1;
        }
    }
}
