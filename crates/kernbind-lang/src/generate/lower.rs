//! Takes a block's IR through the transforms for one placement, and prints it.

use super::Generator;
use crate::analysis::{Dependence, updates};
use crate::diagnostic::Diagnostic;
use crate::emit::{Head, Mapped, Style, emit};
use crate::ir::{Id, Op, Program};
use crate::remark::Remarks;
use crate::transform::{
    Checks, define_values, guard, narrow_indices, split_positions, unroll, wrap_overflows,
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
        wrap_overflows(&mut program, self.ranges());
        if target.optimizes() {
            split_positions(&mut program, self.ranges());
        }
        if target.optimizes() && target.cpu {
            narrow_indices(&mut program, self.ranges());
            unroll(&mut program, self.ranges(), &mut remarks);
        }
        guard(
            &mut program,
            (&own.pointers, self.ranges()),
            (bindings, &self.facts),
            checks.as_mut(),
            &mut remarks,
        );
        define_values(&mut program);
        program.verify()?;
        self.remark_on_code(&mut remarks);

        let style = Style {
            head: Head::Given(head),
            bindings,
            has_logical_ids: !self.block.grouped,
            suffix,
        };
        Ok(Lowered {
            code: emit(&program, style),
            checks,
            remarks,
            warnings,
        })
    }

    fn remark_on_code(&self, remarks: &mut Remarks) {
        let (own, target) = (self.translated(), self.placement.target);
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
        if !(target.cpu && target.optimizes()) {
            return;
        }
        let open = self.open_loops();
        let is_fmod =
            |&id: &Id| matches!(&own.program[id].op, Op::Builtin(name, _) if **name == *"fmod");
        if let Some(span) = own.effects.groups {
            remarks.missed("row vectorisation", span, "this needs real work-groups");
        } else if let Some(id) = own.program.user_nodes().into_iter().find(is_fmod) {
            let text = "`fmod` has no vector form; write `x - y * trunc(x / y)`";
            remarks.missed("row vectorisation", own.program[id].span, text);
        } else if open.is_empty() {
            remarks.applied(
                "row vectorisation",
                own.span,
                "each work-item takes a row, with no loop of unknown length in it",
            );
        } else {
            let varying =
                Dependence::on_element(&own.program, &own.pointers, &self.kernel.bindings);
            for id in open {
                let text = if varying.decides_value(id) {
                    "this loop's length differs from element to element"
                } else {
                    "this loop's length is not known when compiling"
                };
                remarks.missed("row vectorisation", own.program[id].span, text);
            }
        }
    }

    /// The user's loops whose length is not known when compiling.
    fn open_loops(&self) -> Vec<Id> {
        let is_open = |&id: &Id| {
            self.program()[id].op.is_loop()
                && self.ranges().trips(id).is_some_and(|trips| !trips.is_fixed)
        };
        self.program()
            .user_nodes()
            .into_iter()
            .filter(is_open)
            .collect()
    }

    /// Whether to have the kernel's vectors taken apart, so that its row can be vectorised.
    /// Long ones fill the CPU's as they are, and so do the points that a loop over neighbours gathers.
    pub(super) fn scalarizes(&self) -> bool {
        self.placement.target.vectorizes()
            && !has_long_vectors(self.program())
            && (self.placement.domain.dimensions() > 1 || self.open_loops().is_empty())
    }
}

/// Whether the user's code makes vectors of 8 or 16 lanes, other than by naming a binding's transform.
pub(super) fn has_long_vectors(program: &Program) -> bool {
    let is_made = |id: Id| {
        program[id].ty.lanes() >= 8 && !matches!(program[id].op, Op::Variable(_) | Op::Access(..))
    };
    program.user_nodes().into_iter().any(is_made)
}
