//! The conditions that guards test.

use kernbind_types::Scalar;

use super::{Extent, Guard};
use crate::analysis::Object;
use crate::ir::{Binary, Effect, Id, Op, Program, Type};
use crate::kernel::{Method, methods_of};
use crate::source::Span;

impl Guard<'_> {
    /// `index * factor + shift`, as a `ty`.
    pub(super) fn scaled(
        &mut self,
        index: Option<Id>,
        factor: i128,
        shift: i128,
        ty: &Type,
        span: Span,
    ) -> Id {
        let program = &mut *self.program;
        let constant = |program: &mut Program, value: i128| {
            program.integer(
                crate::ir::wrap(value, ty.scalar().unwrap_or(Scalar::I64)),
                ty.clone(),
                span,
            )
        };
        let Some(index) = index else {
            return constant(program, shift);
        };
        let copy = program.copy(index);
        let mut value = program.cast(copy, ty);
        for (operator, operand, neutral) in [(Binary::Multiply, factor, 1), (Binary::Add, shift, 0)]
        {
            if operand != neutral {
                let operand = constant(program, operand);
                value = program.binary(operator, value, operand);
            }
        }
        value
    }

    /// Whether `index`, plus `shift`, is from 0 and below `count`.
    fn is_below(&mut self, index: Id, shift: i128, count: i128) -> Id {
        let span = self.program[index].span;
        // A GPU compares 32 bits in one step.
        let is_short =
            self.program.size_of(&self.program[index].ty) <= 4 && shift == 0 && count <= 1 << 31;
        let ty = if is_short { Type::UINT } else { Type::ULONG };
        let (value, count) = (
            self.scaled(Some(index), 1, shift, &ty, span),
            self.program.integer(count.max(0), ty, span),
        );
        self.program.binary(Binary::Less, value, count)
    }

    pub(super) fn subscript_holds(&mut self, part: Id) -> Option<Id> {
        let ((index, length), span) = (self.subscript(part)?, self.program[part].span);
        let objects = Vec::from_iter(self.pointers.objects(self.program.reach(part)));
        self.make_repeatable(index, "index");
        let name = self.name(&objects);
        self.remarks.missed(
            "bounds proof",
            span,
            format!(
                "this index may be outside {}, so it is guarded",
                name.as_ref()
                    .map_or("the array".to_owned(), |name| format!("`{name}`"))
            ),
        );
        let holds = self.is_below(index, 0, length as i128);
        let Some(checks) = &mut self.checks else {
            return Some(holds);
        };
        let index = self.program.copy(index);
        let report = checks.stray(self.program, self.bindings.len(), name, index, span);
        Some(self.program.binary(Binary::Or, holds, report))
    }

    /// Whether `extent` lies within one of `objects`.
    pub(super) fn holds(&mut self, objects: &[Object], extent: Extent) -> Id {
        let span = self.program[extent.pointer].span;
        // Where the pointer's own place is known, the index alone decides.
        if let (&[object], Some(index), Some(start), 1..) = (
            objects,
            extent.index,
            self.ranges.constant(extent.pointer),
            extent.step,
        ) && self.is_fixed(object)
        {
            let first = -(start + extent.shift).div_euclid(extent.step);
            let last = (self.least_bytes(object) - extent.bytes - start - extent.shift)
                .div_euclid(extent.step);
            return self.is_below(index, -first, last - first + 1);
        }
        let each: Vec<Id> = objects
            .iter()
            .map(|&object| self.is_in(object, extent))
            .collect();
        let any = each
            .into_iter()
            .reduce(|any, next| self.program.binary(Binary::Or, any, next));
        any.unwrap_or_else(|| self.program.integer(0, Type::Bool, span))
    }

    fn is_in(&mut self, object: Object, extent: Extent) -> Id {
        let (offset, span) = (
            self.offset(object, extent),
            self.program[extent.pointer].span,
        );
        let (least, is_fixed) = (self.least_bytes(object), self.is_fixed(object));
        let program = &mut *self.program;
        let (Object::Binding(binding) | Object::Offsets(binding), false) = (object, is_fixed)
        else {
            let room = program.integer((least - extent.bytes + 1).max(0), Type::ULONG, span);
            return program.binary(Binary::Less, offset, room);
        };
        // The length is an argument, so that another one compiles nothing.
        let length = methods_of(&self.bindings[binding]).find(|method| method.name == "len");
        let (method, ty, each, more) = match object {
            Object::Offsets(_) => (length, Type::INT, 4, 4),
            _ if self.facts.shapes[binding].varies => (Some(Method::BYTES), Type::LONG, 1, 0),
            _ => (length, Type::INT, least, 0),
        };
        let length = method.map(|method| program.add(Op::Access(binding, method), &[], ty, span));
        let room = [
            self.scaled(length, each, more + 1 - extent.bytes, &Type::LONG, span),
            self.program.integer(0, Type::LONG, span),
        ];
        let room = self.program.add(
            Op::Builtin("max".into(), Effect::Lanewise),
            &room,
            Type::LONG,
            span,
        );
        let room = self.program.cast(room, &Type::ULONG);
        self.program.binary(Binary::Less, offset, room)
    }

    /// The bytes from the start of `object` to `extent`, as a `ulong`.
    pub(super) fn offset(&mut self, object: Object, extent: Extent) -> Id {
        let span = self.program[extent.pointer].span;
        let (pointer, start) = (self.program.copy(extent.pointer), self.start(object, span));
        let [pointer, start] =
            [pointer, start].map(|address| self.program.cast(address, &Type::ULONG));
        let distance = self.program.binary(Binary::Subtract, pointer, start);
        if extent.index.is_none() && extent.shift == 0 {
            return distance;
        }
        let moved = self.scaled(extent.index, extent.step, extent.shift, &Type::ULONG, span);
        self.program.binary(Binary::Add, distance, moved)
    }
}
