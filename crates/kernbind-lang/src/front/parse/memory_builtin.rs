//! The types of OpenCL's functions on pointers and images.

use kernbind_types::Scalar;

use super::{Parser, Result};
use crate::diagnostic::Diagnostic;
use crate::front::Token;
use crate::front::builtins::Builtin;
use crate::ir::{Effect, Id, Space, Type};

impl Parser<'_> {
    pub(super) fn memory_builtin(
        &mut self,
        name: &Token,
        builtin: Builtin,
        mut arguments: Vec<Id>,
    ) -> Result<Id> {
        let (span, refusal) = (self.span_of(name), self.refusal(name, &arguments));
        let types: Vec<Type> = arguments
            .iter()
            .map(|&argument| self.ty(argument))
            .collect();
        let (effect, ty) = match (builtin, &*name.text, &types[..]) {
            (Builtin::Transfer(effect, is_half), ..) => (
                effect,
                self.transfer(effect, is_half, &mut arguments, refusal)?,
            ),
            (Builtin::Atomic(count), ..) => return self.atomic(name, count, arguments, refusal),
            (_, "vload", [_, _]) => return self.subscript(arguments[1], arguments[0]),
            (_, "vstore", [_, _, _]) => {
                let place = self.subscript(arguments[2], arguments[1])?;
                return self.assign(place, None, arguments[0], span);
            }
            (_, "prefetch", [Type::Pointer(_), _]) => (Effect::Pure, Type::Void),
            (_, "wait_group_events", [_, Type::Pointer(_)]) => (Effect::Group, Type::Void),
            (_, "async_work_group_copy", [Type::Pointer(to), Type::Pointer(from), _, _])
            | (
                _,
                "async_work_group_strided_copy",
                [Type::Pointer(to), Type::Pointer(from), _, _, _],
            ) if to.ty == from.ty => {
                for (index, argument) in arguments.iter_mut().enumerate().skip(2) {
                    *argument = self.convert(
                        *argument,
                        if index + 1 == types.len() {
                            &Type::Event
                        } else {
                            &Type::ULONG
                        },
                    )?;
                }
                (Effect::Copy, Type::Event)
            }
            (_, word, [Type::Image { .. }, rest @ ..]) if word.contains("_image") => {
                self.image(word, rest, &mut arguments, refusal)?
            }
            _ => return Err(refusal),
        };
        Ok(self.call_builtin(name, effect, &arguments, ty))
    }

    /// The result of a vector's load or store.
    fn transfer(
        &mut self,
        effect: Effect,
        is_half: bool,
        arguments: &mut [Id],
        refusal: Diagnostic,
    ) -> Result<Type> {
        let (width, value, offset, pointer) = match (effect, arguments) {
            (Effect::Load(run), [offset, pointer]) => (run.width, None, offset, *pointer),
            (Effect::Store(run), [value, offset, pointer]) => {
                (run.width, Some(value), offset, *pointer)
            }
            _ => {
                return Err(refusal.help(
                    "a load takes an offset and a pointer, and a store a value before those",
                ));
            }
        };
        let scalar = match self.ty(pointer).pointee().map(|pointee| &pointee.ty) {
            Some(Type::Number(Scalar::F16, 1)) if is_half => Scalar::F32,
            Some(&Type::Number(scalar, 1)) if !is_half => scalar,
            _ => {
                return Err(refusal.help(if is_half {
                    "it takes a pointer to `half`"
                } else {
                    "it takes a pointer to single numbers"
                }));
            }
        };
        *offset = if self.ty(*offset).is_float() {
            self.convert(*offset, &Type::ULONG)?
        } else {
            self.whole_number(*offset, "an offset")?
        };
        let Some(value) = value else {
            return Ok(Type::Number(scalar, width));
        };
        let place = self.program.dereference(pointer);
        self.require_writable(place)?;
        let scalar = if is_half && self.ty(*value).scalar() == Some(Scalar::F64) {
            Scalar::F64
        } else {
            scalar
        };
        *value = self.convert(*value, &Type::Number(scalar, width))?;
        Ok(Type::Void)
    }

    fn atomic(
        &mut self,
        name: &Token,
        count: usize,
        mut arguments: Vec<Id>,
        refusal: Diagnostic,
    ) -> Result<Id> {
        let pointer = arguments
            .first()
            .filter(|_| arguments.len() == count + 1)
            .map(|&pointer| self.ty(pointer));
        let Some(target) = pointer.as_ref().and_then(Type::pointee) else {
            return Err(refusal.help(format!(
                "it takes a pointer, such as `@total.data`, and {count} number(s)"
            )));
        };
        if matches!(
            target.space.map(|space| self.spaces.find(space)),
            Some(Space::Private | Space::Constant)
        ) || target.is_const
        {
            return Err(refusal
                .help("it takes a pointer to `global` or `local` memory that may be written"));
        }
        let (operation, mut name) = (
            name.text.rsplit('_').next().unwrap_or_default(),
            name.clone(),
        );
        match (operation, &target.ty) {
            ("float" | "xchg", &Type::FLOAT) | ("double", Type::Number(Scalar::F64, 1)) => {}
            ("float" | "double", _) => return Err(refusal.help(format!("it takes a pointer to `{operation}`"))),
            (_, &Type::INT | &Type::UINT) => {}
            (_, &Type::LONG | &Type::ULONG) => {
                name.text = format!("atom_{operation}").into();
                self.enable("cl_khr_int64_base_atomics");
                self.enable("cl_khr_int64_extended_atomics");
            }
            _ => return Err(refusal.help("it takes a pointer to `int` or `uint`; for floats there are `atomic_add_float`, `atomic_min_float` and `atomic_max_float`")),
        }
        for argument in &mut arguments[1..] {
            *argument = self.convert(*argument, &target.ty)?;
        }
        Ok(self.call_builtin(&name, Effect::Atomic, &arguments, target.ty.clone()))
    }

    /// The effect and result of the function `name`, whose arguments after the image are of the types `rest`.
    fn image(
        &mut self,
        name: &str,
        rest: &[Type],
        arguments: &mut [Id],
        refusal: Diagnostic,
    ) -> Result<(Effect, Type)> {
        let pixel = match name.rsplit("image").next() {
            Some("i") => Type::Number(Scalar::I32, 4),
            Some("ui") => Type::Number(Scalar::U32, 4),
            _ => Type::Number(Scalar::F32, 4),
        };
        Ok(match (name.split('_').next().unwrap_or_default(), rest) {
            ("get", []) if name.ends_with("dim") => (Effect::Pure, Type::Number(Scalar::I32, 2)),
            ("get", []) => (
                Effect::Pure,
                if name.ends_with("size") {
                    Type::ULONG
                } else {
                    Type::INT
                },
            ),
            ("read", [Type::Number(Scalar::I32, 2 | 4)]) => (Effect::ReadImage, pixel),
            ("read", [_, Type::Number(Scalar::I32 | Scalar::F32, 2 | 4)]) => {
                arguments[1] = self.convert(arguments[1], &Type::Sampler)?;
                (Effect::ReadImage, pixel)
            }
            ("write", [Type::Number(Scalar::I32, 2 | 4), _]) => {
                arguments[2] = self.convert(arguments[2], &pixel)?;
                (Effect::WriteImage, Type::Void)
            }
            _ => {
                return Err(refusal
                    .help("a pixel's position is an `int2`, or after a sampler also a `float2`"));
            }
        })
    }
}
