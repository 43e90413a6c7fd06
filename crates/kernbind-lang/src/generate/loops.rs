//! Guesses from the text what makes a CPU row loop fast. A wrong guess costs only speed.

use super::Generator;
use super::edits::Edits;
use crate::kernel::Code;

/// The most copies of a loop's body that unrolling may make, nested loops included.
const MAX_COPIES: i64 = 125;
/// The most tokens that those copies may add up to.
const MAX_TOKENS: i64 = 16_000;
/// The furthest that a stencil is taken to reach.
const MAX_REACH: i64 = 8;

/// A `for` loop between two constants.
pub(super) struct FixedLoop {
    pub keyword: usize,
    end: usize,
    pub first: i64,
    pub last: i64,
}

pub(super) fn fixed_loops(code: &Code, reached: &[bool]) -> Vec<FixedLoop> {
    let tokens = &code.tokens;
    let parse = |keyword: usize| {
        let close = tokens
            .is_call(keyword)
            .then(|| tokens.closing(keyword + 1))??;
        let parts: Vec<_> = tokens[keyword + 2..close]
            .split(|token| token.is(";"))
            .collect();
        let [start, [_, comparison, limit @ ..], step] = parts.as_slice() else {
            return None;
        };
        let first = code
            .macros
            .constant(start.rsplit(|token| token.is("=")).next()?)?;
        let last = code
            .macros
            .constant(limit)
            .or_else(|| {
                matches!(limit, [_, _, method] if method.is_any(&["tuplesize", "channels"]))
                    .then_some(4)
            })?
            .checked_sub(comparison.is("<").into())?;
        let counts_up = comparison.is_any(&["<", "<="]) && step.iter().any(|token| token.is("++"));
        let end = tokens.statement_end(close + 1)?;
        (counts_up && last.checked_sub(first)? >= 0).then_some(FixedLoop {
            keyword,
            end,
            first,
            last,
        })
    };
    code.indices_within(reached)
        .filter(|&index| tokens[index].is("for"))
        .filter_map(parse)
        .collect()
}

impl Generator<'_> {
    /// Whether the block has a loop whose length the text does not give.
    pub(super) fn has_open_loops(&self) -> bool {
        let code = &self.kernel.code;
        let loops = code
            .indices_within(&self.block.reached)
            .filter(|&index| code.tokens[index].is_any(&["for", "while"]));
        loops.count() > fixed_loops(code, &self.block.reached).len()
    }

    /// Unrolls short fixed loops. Only an innermost loop is vectorised, and that should be the row's.
    pub(super) fn unroll(&self, edits: &mut Edits) {
        let tokens = &self.kernel.code.tokens;
        let loops = fixed_loops(&self.kernel.code, &self.block.reached);
        for outer in &loops {
            let nested = loops
                .iter()
                .filter(|inner| (outer.keyword..outer.end).contains(&inner.keyword));
            let innermost = nested.map(|inner| {
                let around = loops.iter().filter(|l| {
                    l.keyword >= outer.keyword && (l.keyword..l.end).contains(&inner.keyword)
                });
                around.fold(1, |copies: i64, l| {
                    copies.saturating_mul((l.last - l.first).saturating_add(1))
                })
            });
            let copies = innermost.max().unwrap_or(1);
            let before = tokens.before(outer.keyword);
            let has_own_hint =
                before.in_directive || (before.is(")") && tokens.before(outer.keyword - 2).is("("));
            if copies <= MAX_COPIES
                && copies * ((outer.end - outer.keyword) as i64) <= MAX_TOKENS
                && !has_own_hint
            {
                edits.before(outer.keyword, "_Pragma(\"unroll\") ");
            }
        }
    }

    /// How many elements to either side of its own the kernel seems to read, or 0 if it is no stencil.
    pub(super) fn stencil_reach(&self) -> usize {
        let indexed = |(usage, binding): (&crate::Usage, &crate::Binding)| {
            binding.kind.is_grid() && usage.reads_indexed.or(usage.raw).is_some()
        };
        if !self
            .block
            .usage
            .iter()
            .zip(&self.kernel.bindings)
            .any(indexed)
        {
            return 0;
        }
        let code = &self.kernel.code;
        let offsets = code
            .indices_within(&self.block.reached)
            .filter(|&index| code.tokens.before(index).is_any(&["+", "-"]));
        let offsets = offsets.filter_map(|index| code.macros.constant(&code.tokens[index..=index]));
        let bounds = fixed_loops(&self.kernel.code, &self.block.reached)
            .into_iter()
            .flat_map(|fixed| [fixed.first, fixed.last]);
        let reaches = offsets
            .chain(bounds)
            .map(i64::saturating_abs)
            .filter(|&reach| reach <= MAX_REACH);
        reaches.max().unwrap_or(0).max(1) as usize
    }
}
