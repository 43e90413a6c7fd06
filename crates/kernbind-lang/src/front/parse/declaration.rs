//! Declarations of variables and typedefs, in a block or at file scope.

use super::scope::Entity;
use super::type_name::{Declarator, Specifiers};
use super::{Parser, Result};
use crate::diagnostic::Diagnostic;
use crate::front::Token;
use crate::ir::{Id, Lifetime, Op, Qualified, Space, Type};
use crate::kernel::{Form, is_constant_global};

/// With no limit, constants that each name the one before twice would grow without bound.
const LARGEST_INLINED: usize = 256;

impl Parser<'_> {
    /// Reads one declaration, and adds a statement for each variable that lives in the block.
    pub(super) fn declaration(&mut self, statements: &mut Vec<Id>) -> Result<()> {
        if self.accept("_Static_assert") {
            return self.static_assertion();
        }
        let specifiers = self.specifiers()?;
        if self.accept(";") {
            return Ok(());
        }
        loop {
            let declarator = self.declarator(&specifiers)?;
            let name = declarator.name.ok_or_else(|| self.expected("a name"))?;
            if specifiers.is_typedef {
                self.typedef(name, declarator)?;
            } else if declarator.parameters.is_some() {
                if self.function(name, &specifiers, declarator)? {
                    return Ok(());
                }
            } else if !specifiers.is_extern || self.peek().is("=") {
                let mut ty = declarator.ty;
                ty.alignment = declarator.attributes.alignment.or(ty.alignment);
                self.require_complete(&ty.ty)?;
                statements.extend(self.variable(name, ty, &specifiers)?);
            }
            if !self.accept(",") {
                return self.expect(";");
            }
        }
    }

    fn static_assertion(&mut self) -> Result<()> {
        self.expect("(")?;
        let condition = *self
            .arguments()?
            .first()
            .ok_or_else(|| self.expected("a condition"))?;
        if self.constant(condition, "an assertion")? == 0 {
            return Err(Diagnostic::at(
                self.program[condition].span,
                "this assertion fails",
            ));
        }
        self.expect(";")
    }

    fn typedef(&mut self, name: &Token, declarator: Declarator) -> Result<()> {
        let Declarator {
            mut ty,
            parameters: None,
            attributes,
            ..
        } = declarator
        else {
            return Err(Diagnostic::at(
                name.span,
                "OpenCL C has no types for functions",
            ));
        };
        ty.alignment = attributes.alignment.or(ty.alignment);
        if let Type::Record(record) = ty.ty {
            self.program[record]
                .name
                .get_or_insert_with(|| name.text.clone());
        }
        self.define(name, Entity::Typedef(ty))
    }

    /// Declares a variable, and reads its initial value.
    fn variable(
        &mut self,
        name: &Token,
        mut ty: Qualified,
        specifiers: &Specifiers,
    ) -> Result<Option<Id>> {
        let span = self.span_of(name);
        let refuse = |message: &str, help: &str| Err(Diagnostic::at(span, message).help(help));
        let lasts = self.frame.scopes.is_empty() || specifiers.is_static;
        let is_fixed = ty.is_const || ty.space == Some(Space::Constant) || ty.ty == Type::Sampler;
        match ty.space {
            Some(Space::Local) if self.peek().is("=") => {
                return refuse(
                    "`local` memory has no initial value",
                    "assign to it, and then call `barrier`",
                );
            }
            Some(Space::Local) if !self.frame.scopes.is_empty() => {
                let variable = self.program.declare(&name.text, ty, Lifetime::Entry, span);
                return self.define(name, Entity::Variable(variable)).map(|()| None);
            }
            Some(Space::Global) if !lasts => {
                return refuse(
                    "a variable in a function cannot be `global`",
                    "make it a pointer, or leave out the word",
                );
            }
            // An array of `constant` pointers is itself constant in all but name.
            _ if lasts && !is_fixed && !self.program.holds_pointers(&ty.ty) => {
                return refuse(
                    "OpenCL C has no variables that outlast a function",
                    "make it `const`, or bind a `detail`",
                );
            }
            Some(Space::Constant) => return self.lasting_variable(name, ty),
            _ if lasts => return self.lasting_variable(name, ty),
            _ => {}
        }
        // Its name is in scope within its own initial value.
        let variable = self
            .program
            .declare(&name.text, ty.clone(), Lifetime::Block, span);
        self.define(name, Entity::Variable(variable))?;
        let value = if self.accept("=") {
            Some(self.initializer(&ty.ty)?)
        } else {
            None
        };
        match (value, &ty.ty) {
            (Some(value), Type::Array(_, 0)) => ty.ty = self.ty(value),
            (None, Type::Array(_, 0)) => {
                return refuse(
                    "this array has no length",
                    "give it one, or a list of values",
                );
            }
            _ => {}
        }
        self.program[variable].initial = value.filter(|_| ty.is_const);
        self.program[variable].ty = ty;
        Ok(Some(self.program.statement(
            Op::Declare(variable),
            value.as_slice(),
            span,
        )))
    }

    /// One that is `constant`, `static` or at file scope. If its value takes computing, each element does that.
    fn lasting_variable(&mut self, name: &Token, ty: Qualified) -> Result<Option<Id>> {
        let (span, is_in_function) = (self.span_of(name), !self.frame.scopes.is_empty());
        if !self.accept("=") {
            return Err(Diagnostic::at(span, "a constant needs a value"));
        }
        let value = self.initializer(&ty.ty)?;
        let (space, lifetime) = match self.is_static(value) {
            true => (Some(Space::Constant), Lifetime::Program),
            false if is_in_function => (None, Lifetime::Block),
            false => (None, Lifetime::Entry),
        };
        let sized = if ty.ty.is_array() {
            self.ty(value)
        } else {
            ty.ty.clone()
        };
        let mut variable = self.program.declare(
            &name.text,
            Qualified {
                space,
                is_const: true,
                ..ty.with(sized)
            },
            lifetime,
            span,
        );
        if lifetime == Lifetime::Program {
            self.inline_constants(value);
        }
        self.program[variable].initial = Some(value);
        if is_in_function && lifetime == Lifetime::Program && self.frame.call_site.is_none() {
            variable = self.shared_with_other_instances(variable);
        }
        self.define(name, Entity::Variable(variable))?;
        Ok((lifetime == Lifetime::Block).then(|| {
            self.program
                .statement(Op::Declare(variable), &[value], span)
        }))
    }

    /// Puts the value of each constant that `value` reads in its place. To NVIDIA's compiler a name is no constant.
    fn inline_constants(&mut self, value: Id) {
        for touch in self.program.touches(&self.program.tree(value)) {
            if let Op::Variable(constant) = self.program[touch.by].op
                && let Some(initial) = self.program[constant].initial
                && self.program.tree(initial).len() <= LARGEST_INLINED
            {
                self.program.replace(touch.by, |program, _| {
                    let copy = program.copy(initial);
                    // Its own declaration made a conversion go without saying.
                    if let Op::Convert { is_implicit } = &mut program[copy].op {
                        *is_implicit = false;
                    }
                    copy
                });
            }
        }
    }

    /// The same constant from an earlier reading of this function, or else `variable`.
    fn shared_with_other_instances(
        &mut self,
        variable: crate::ir::VariableId,
    ) -> crate::ir::VariableId {
        let earlier = *self.hoisted.entry(self.frame.position).or_insert(variable);
        // A struct that the function declares is another type each time.
        if self.program[earlier].ty == self.program[variable].ty {
            earlier
        } else {
            variable
        }
    }

    /// Whether the device's compiler can work out `value` when compiling.
    fn is_static(&self, value: Id) -> bool {
        self.program
            .tree(value)
            .into_iter()
            .all(|id| match &self.program[id].op {
                Op::Variable(variable) => self.program[*variable].lifetime == Lifetime::Program,
                Op::Access(_, method) => method.form == Form::Constant,
                Op::Global(name) => is_constant_global(name),
                Op::Builtin(name, _) => name.starts_with("as_"),
                Op::Index | Op::Deref | Op::Member(_) | Op::Swizzle(_) | Op::Comma => false,
                op => !op.has_effect(),
            })
    }
}
