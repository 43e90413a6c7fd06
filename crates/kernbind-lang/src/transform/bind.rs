//! Turns the arguments of a kernel function into variables that take their values from the bindings.
//!
//! After this, all three notations are one.

use kernbind_types::Scalar;

use crate::diagnostic::Diagnostic;
use crate::ir::{Effect, Id, Op, Program, Space, Type, VariableId};
use crate::kernel::{Binding, Kind, Method, Role, arithmetic, methods_of};

/// `role` says what the argument of a given name receives.
pub(crate) fn bind_parameters(
    program: &mut Program,
    bindings: &[Binding],
    is_wide: bool,
    role: impl Fn(&str) -> Option<Role>,
) -> Result<(), Diagnostic> {
    let (entry, mut declarations) = (program.entry, Vec::new());
    for parameter in std::mem::take(&mut program[entry].parameters) {
        let span = program[parameter].span;
        let value = role(&program[parameter].name)
            .and_then(|role| value(program, bindings, is_wide, parameter, role))
            .ok_or_else(|| {
                Diagnostic::at(span, "this argument does not fit its binding").help(
                    "give it one type, and put an optional one within a plain `#ifdef HAS_name`",
                )
            })?;
        declarations.push(program.statement(Op::Declare(parameter), &[value], span));
    }
    program.begin_with(declarations);
    Ok(())
}

fn value(
    program: &mut Program,
    bindings: &[Binding],
    is_wide: bool,
    parameter: VariableId,
    role: Role,
) -> Option<Id> {
    let (ty, span) = (program[parameter].ty.ty.clone(), program[parameter].span);
    let real = if is_wide { Scalar::F64 } else { Scalar::F32 };
    let (op, own) = match role {
        Role::Null => return Some(program.zero(&ty, span)),
        Role::Image(binding) => (Op::Access(binding, Method::IMAGE), ty.clone()),
        Role::Offsets(binding) => (
            Op::Access(binding, Method::OFFSETS),
            Type::INT.pointer_in(Space::Global),
        ),
        Role::Data(binding) => {
            let space = if bindings[binding].constant {
                Space::Constant
            } else {
                Space::Global
            };
            (
                Op::Access(binding, Method::DATA),
                Type::Number(bindings[binding].value_type.scalar, 1).pointer_in(space),
            )
        }
        Role::Method(binding, name) => {
            let (method, value_type) = (
                methods_of(&bindings[binding]).find(|method| method.name == name)?,
                bindings[binding].value_type,
            );
            let own = match method.gives {
                _ if bindings[binding].kind == Kind::Parm => {
                    Type::Number(arithmetic(value_type.scalar), value_type.tuple_size_or(1))
                }
                'r' => Type::Number(real, 1),
                'm' => Type::Number(real, 16),
                _ => Type::INT,
            };
            (Op::Access(binding, method), own)
        }
        Role::Global(name) => (
            Op::Global(name),
            if name.starts_with("Time") {
                Type::Number(real, 1)
            } else {
                Type::INT
            },
        ),
        Role::WorksetBegin => (Op::Global("workset_begin"), Type::INT),
        Role::WorksetLength => (Op::Global("workset_length"), Type::INT),
    };
    let fits = match (own.pointee(), ty.pointee()) {
        (Some(own), Some(wanted)) => own.space == wanted.space,
        _ => !own.is_vector() || own.lanes() == ty.lanes(),
    };
    let value = program.add(op, &[], own.clone(), span);
    fits.then(|| match own.is_vector() && own != ty {
        true => program.add(
            Op::Builtin(
                format!("convert_{}", program.describe(&ty)).into(),
                Effect::Lanewise,
            ),
            &[value],
            ty,
            span,
        ),
        false => program.cast(value, &ty),
    })
}
