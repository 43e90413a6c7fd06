//! Takes a block's IR through the transforms for one placement, and prints it.

use super::Generator;
use crate::Compiler;
use crate::analysis::updates;
use crate::diagnostic::Diagnostic;
use crate::emit::{Head, Mapped, Style, emit};
use crate::remark::Remarks;
use crate::transform::{
    Checks, avoid_nvidias_faults, define_values, guard, split_positions, wrap_overflows,
};

/// A block as OpenCL C.
pub(super) struct Lowered {
    pub code: Mapped,
    pub checks: Option<Checks>,
    pub remarks: Remarks,
    pub warnings: Vec<Diagnostic>,
}

impl Generator<'_> {
    /// `head` opens the function that the block's statements go in. Names at file scope end in `suffix`.
    pub(super) fn lower(&self, head: &str, suffix: &str) -> Result<Lowered, Diagnostic> {
        let (own, target, bindings) = (
            self.translated(),
            self.placement.target,
            &self.kernel.bindings,
        );
        let (mut program, mut remarks) = (own.program.clone(), Remarks::default());
        // With barriers, elements may take turns.
        let updates = if self.block.grouped {
            Vec::new()
        } else {
            updates(&program, &own.pointers, bindings)
        };
        let certain = updates.iter().filter(|update| {
            update.is_certain && self.placement.domain.count() > 1 && !target.check
        });
        let warning = |update: &crate::analysis::Update| {
            Diagnostic::at(
                program[update.by].span,
                format!(
                    "every element updates the same number of `{}`, so updates will be lost",
                    bindings[update.binding].name
                ),
            )
            .help(super::check::ATOMIC_HELP)
        };
        let warnings = certain.map(warning).collect();

        let mut checks = target.check.then(Checks::default);
        if let Some(checks) = &mut checks {
            let sizes: Vec<usize> = bindings
                .iter()
                .map(|binding| binding.value_type.scalar.size())
                .collect();
            checks.watch_updates(&mut program, &updates, &self.facts, &sizes);
            checks.mark_accesses(&mut program);
        }
        let mut marks = self.is_traced.then(Checks::default);
        if let Some(marks) = &mut marks {
            marks.mark_accesses(&mut program);
        }
        wrap_overflows(&mut program, self.ranges());
        if target.optimizes() {
            split_positions(&mut program, self.ranges());
        }
        guard(
            &mut program,
            (&own.pointers, self.ranges()),
            (bindings, &self.facts),
            checks.as_mut(),
            &mut remarks,
        );
        if target.compiler == Compiler::Nvidia && !self.is_traced {
            avoid_nvidias_faults(&mut program);
        }
        define_values(&mut program);
        program.verify()?;
        self.remark_on_code(&mut remarks);

        let style = Style {
            head: Head::Given(head),
            bindings,
            has_logical_ids: !self.block.grouped,
            is_general: self.placement.is_general(),
            suffix,
        };
        Ok(Lowered {
            code: emit(&program, style),
            checks: checks.or(marks),
            remarks,
            warnings,
        })
    }

    fn remark_on_code(&self, remarks: &mut Remarks) {
        let own = self.translated();
        for &span in &own.effects.opaque {
            remarks.missed("pointer tracing", span, "this is left to the device's compiler: it may touch all that it is handed, with no guard");
        }
        if !self.ranges().is_complete() {
            remarks.missed(
                "range analysis",
                own.span,
                "the loops and calls here have too many paths, so nothing is proved",
            );
        }
    }
}
