//! What `show` and `--check` say of a guard.

use super::{Extent, Guard};
use crate::analysis::Object;
use crate::ir::{Binary, Id, Lifetime, Type};
use crate::source::Span;

impl Guard<'_> {
    /// `holds`, and under `--check` a report if it does not.
    pub(super) fn or_report(
        &mut self,
        holds: Id,
        objects: &[Object],
        extent: Extent,
        span: Span,
    ) -> Id {
        if self.checks.is_none() {
            return holds;
        }
        // The user's own subscript if there is one, and else the element's number in its object.
        let index = match (extent.index, objects) {
            (Some(_), _) | (_, []) => {
                self.scaled(extent.index, extent.step.signum(), 0, &Type::LONG, span)
            }
            (None, &[object, ..]) => {
                let offset = self.offset(object, extent);
                let (offset, size) = (
                    self.program.cast(offset, &Type::LONG),
                    self.program.integer(extent.bytes.max(1), Type::LONG, span),
                );
                self.program.binary(Binary::Divide, offset, size)
            }
        };
        let (subject, name) = match *objects {
            [Object::Binding(binding) | Object::Offsets(binding)] => (binding, None),
            _ => (self.bindings.len(), self.name(objects)),
        };
        let report = self
            .checks
            .as_mut()
            .map(|checks| checks.stray(self.program, subject, name, index, span));
        report.map_or(holds, |report| {
            self.program.binary(Binary::Or, holds, report)
        })
    }

    /// What the user calls `objects`, if they are one.
    pub(super) fn name(&self, objects: &[Object]) -> Option<String> {
        match *objects {
            [Object::Binding(binding) | Object::Offsets(binding)] => {
                Some(self.bindings[binding].name.clone())
            }
            [Object::Variable(variable)]
                if self.program[variable].lifetime != Lifetime::Temporary =>
            {
                Some(self.program[variable].name.to_string())
            }
            _ => None,
        }
    }

    pub(super) fn remark(&mut self, objects: &[Object], span: Span) {
        let names: Vec<String> = objects
            .iter()
            .map(|&object| self.name(&[object]).unwrap_or("a literal".to_owned()))
            .collect();
        let listed = crate::diagnostic::listing(names.iter().map(String::as_str));
        match objects {
            [] => self.remarks.missed(
                "pointer tracing",
                span,
                "this pointer leads to nothing that we know of, so it reads 0 and writes nothing",
            ),
            [_] => self.remarks.missed(
                "bounds proof",
                span,
                format!("this index may be outside {listed}, so it is guarded"),
            ),
            _ => self.remarks.missed(
                "pointer tracing",
                span,
                format!("this pointer may lead to any of {listed}, and is held within those"),
            ),
        }
    }
}
