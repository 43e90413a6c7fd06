//! A rough measure of a kernel's work for one element, for choosing a device.

use super::loops::fixed_loops;
use crate::kernel::Kernel;
use crate::syntax::TokenKind;

/// The rounds that a loop is taken to make when its text does not say.
const UNKNOWN_ROUNDS: f64 = 12.0;
/// How much slower a CPU is on code that cannot be vectorised, as a loop of unknown length cannot.
const SCALAR_PENALTY: f64 = 6.0;

const COSTLY_FUNCTIONS: [&str; 12] = [
    "sin", "cos", "tan", "asin", "acos", "atan", "atan2", "exp", "exp2", "log", "log2", "pow",
];

impl Kernel {
    /// About how many operations block number `block` takes for one element.
    pub fn effort(&self, block: usize) -> f64 {
        let (tokens, reached) = (&self.code.tokens, &self.blocks[block].reached);
        let fixed = fixed_loops(&self.code, reached);
        let is_loop =
            |&index: &usize| tokens[index].is_any(&["for", "while"]) && tokens.is_call(index);
        let extent = |keyword: usize| {
            let known = fixed.iter().find(|fixed| fixed.keyword == keyword);
            Some((
                keyword..tokens.statement_end(tokens.closing(keyword + 1)? + 1)?,
                known.map(|fixed| (fixed.last - fixed.first) as f64 + 1.0),
            ))
        };
        let loops: Vec<_> = self
            .code
            .indices_within(reached)
            .filter(is_loop)
            .filter_map(extent)
            .collect();
        let cost = |index: usize| {
            let token = &tokens[index];
            let own = match token.kind {
                TokenKind::At => 1.0,
                TokenKind::Punctuation
                    if token.is_any(&["+", "-", "*", "/", "+=", "-=", "*=", "/=", "?"]) =>
                {
                    0.5
                }
                _ if !tokens.is_call(index) => 0.0,
                _ if token.text.contains("noise") => 200.0,
                _ if token.text.starts_with("atomic_") => 400.0,
                _ if token.is_any(&COSTLY_FUNCTIONS) => 40.0,
                _ => 1.0,
            };
            let around = loops.iter().filter(|(range, _)| range.contains(&index));
            own * around
                .map(|(_, rounds)| rounds.unwrap_or(UNKNOWN_ROUNDS))
                .product::<f64>()
        };
        let penalty = if loops.iter().any(|(_, rounds)| rounds.is_none()) {
            SCALAR_PENALTY
        } else {
            1.0
        };
        penalty * self.code.indices_within(reached).map(cost).sum::<f64>()
    }
}
