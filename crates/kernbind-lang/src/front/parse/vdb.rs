//! What the notation means where the kernel runs over a sparse volume.

use super::place::swizzle;
use super::{Parser, Result};
use crate::diagnostic::Diagnostic;
use crate::front::Question;
use crate::ir::{Id, Op, Type};
use crate::kernel::{Access, Method, covered_vdbs};
use crate::source::Span;

impl Parser<'_> {
    fn covered_vdb(&self) -> Option<usize> {
        covered_vdbs(self.bindings, |part| {
            self.inquiry.ask(Question::Method(part, "bound")) == Some(1)
        })
        .next()
    }

    /// What stands for the global `name`, if that is a position and the kernel runs over a VDB.
    pub(super) fn voxel_position(&mut self, name: &str, span: Span) -> Result<Option<Id>> {
        let Some((lanes, vdb)) = name
            .strip_prefix('i')
            .and_then(|axes| Some((swizzle(axes, 3)?, self.covered_vdb()?)))
        else {
            return Ok(None);
        };
        let (voxel, ty) = (
            self.access(vdb, Method::VOXEL, Vec::new(), span)?,
            Type::Number(kernbind_types::Scalar::I32, lanes.len()),
        );
        Ok(Some(self.program.add(
            Op::Swizzle(lanes),
            &[voxel],
            ty,
            span,
        )))
    }

    /// Refuses a `method` that the VDB `number` cannot have here.
    pub(super) fn check_vdb(&self, number: usize, method: Method, span: Span) -> Result<()> {
        let name = &self.bindings[number].name;
        if matches!(method.access, Access::ReadOwn | Access::WriteOwn)
            && self.covered_vdb().is_none()
        {
            return Err(Diagnostic::at(
                span,
                format!("the kernel runs over no VDB, so `{name}` has no voxel of its own here"),
            )
            .help(format!(
                "say where, as in `@{name}.worldSample(@P)`; or add `#runover vdb`"
            )));
        }
        if method.name == "worldGradient"
            && self.inquiry.ask(Question::Method(number, "tuplesize")) != Some(1)
        {
            return Err(Diagnostic::at(
                span,
                format!("`{name}` holds vectors, which have no gradient"),
            )
            .help(format!("take differences of `@{name}.worldSample`")));
        }
        Ok(())
    }
}
