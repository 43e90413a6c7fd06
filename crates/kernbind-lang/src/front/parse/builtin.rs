//! The types of OpenCL's functions on numbers.
//!
//! Every argument is converted to exactly one overload's type, so that all devices choose alike. Where
//! OpenCL calls `max(x, 0)` or `sin(1)` ambiguous, C's usual conversions decide.

use kernbind_types::Scalar;

use super::conversion::{VECTOR_HELP, common};
use super::operator::truth;
use super::{Parser, Result};
use crate::diagnostic::Diagnostic;
use crate::front::Token;
use crate::front::builtins::{Builtin, Domain};
use crate::ir::{Binary, Effect, Id, Lifetime, Op, Type, integer_of};

impl Parser<'_> {
    pub(super) fn builtin(
        &mut self,
        name: &Token,
        builtin: Builtin,
        mut arguments: Vec<Id>,
    ) -> Result<Id> {
        for argument in &mut arguments {
            if self.ty(*argument) == Type::Bool {
                *argument = self.promote(*argument)?;
            }
        }
        let given = arguments
            .first()
            .map_or(Type::Void, |&first| self.ty(first));
        let is_known = given != Type::Unknown;
        let (effect, ty) = match (builtin, &*name.text, arguments.len()) {
            (Builtin::Generic(effect, domain, signature), ..) => {
                return self.generic(name, effect, domain, signature, arguments);
            }
            (Builtin::Convert(scalar, lanes), _, 1)
                if !is_known || given.scalar().is_some() && given.lanes() == lanes =>
            {
                (Effect::Lanewise, Type::Number(scalar, lanes))
            }
            (Builtin::Reinterpret(scalar, lanes), _, 1)
                if !is_known
                    || self.program.size_of(&given)
                        == self.program.size_of(&Type::Number(scalar, lanes))
                        && given.scalar().is_some() =>
            {
                (
                    if given.lanes() == lanes {
                        Effect::Lanewise
                    } else {
                        Effect::Pure
                    },
                    Type::Number(scalar, lanes),
                )
            }
            (Builtin::Convert(..), ..) => {
                return Err(self
                    .refusal(name, &arguments)
                    .help("it takes one value of as many components"));
            }
            (Builtin::Reinterpret(..), ..) => {
                return Err(self
                    .refusal(name, &arguments)
                    .help("it takes one value of as many bytes"));
            }
            (_, "nan", 1) if given.is_integer() => {
                let size = given.scalar().map_or(4, Scalar::size).max(4);
                arguments[0] = self.convert(
                    arguments[0],
                    &Type::Number(integer_of(size, true), given.lanes()),
                )?;
                (
                    Effect::Lanewise,
                    Type::Number(
                        if size == 8 { Scalar::F64 } else { Scalar::F32 },
                        given.lanes(),
                    ),
                )
            }
            (_, "shuffle", 2) | (_, "shuffle2", 3) => {
                let mask = self.ty(arguments[arguments.len() - 1]);
                let scalar = given.scalar().filter(|scalar| {
                    given.is_vector()
                        && mask.is_vector()
                        && mask.scalar() == Some(integer_of(scalar.size(), true))
                });
                let help = "it takes vectors, and a mask of unsigned numbers of their size";
                (
                    Effect::Pure,
                    Type::Number(
                        scalar.ok_or_else(|| self.refusal(name, &arguments).help(help))?,
                        mask.lanes(),
                    ),
                )
            }
            (_, "printf", 1..) if given.pointee().is_some() => (Effect::Print, Type::INT),
            _ => return self.memory_builtin(name, builtin, arguments),
        };
        Ok(self.call_builtin(name, effect, &arguments, ty))
    }

    pub(super) fn call_builtin(
        &mut self,
        name: &Token,
        effect: Effect,
        arguments: &[Id],
        ty: Type,
    ) -> Id {
        self.program.add(
            Op::Builtin(name.text.clone(), effect),
            arguments,
            ty,
            self.span_of(name),
        )
    }

    pub(super) fn refusal(&self, name: &Token, arguments: &[Id]) -> Diagnostic {
        Diagnostic::at(
            self.span_of(name),
            format!(
                "`{}` does not take ({})",
                name.text,
                self.describe_all(arguments)
            ),
        )
    }

    fn generic(
        &mut self,
        name: &Token,
        effect: Effect,
        domain: Domain,
        signature: &str,
        mut arguments: Vec<Id>,
    ) -> Result<Id> {
        let (result, letters) = (signature.as_bytes()[0], &signature.as_bytes()[1..]);
        if arguments.len() != letters.len() {
            return Err(self.refusal(name, &arguments).help(match &*name.text {
                "fract" => {
                    "`fract` also returns the floor, through a pointer; write `x - floor(x)`"
                        .to_owned()
                }
                "atan" => "`atan2(y, x)` takes two".to_owned(),
                _ => format!("it takes {} argument(s)", letters.len()),
            }));
        }
        let with = |wanted: u8| -> Vec<Id> {
            arguments
                .iter()
                .zip(letters)
                .filter(|(_, letter)| **letter == wanted)
                .map(|(&id, _)| id)
                .collect()
        };
        let generic = with(b'g');
        if generic
            .iter()
            .any(|&argument| self.ty(argument) == Type::Unknown)
            && effect != Effect::Output
        {
            return Ok(self.call_builtin(name, effect, &arguments, Type::Unknown));
        }
        let lanes = [with(b'g'), with(b'm'), with(b'i')]
            .concat()
            .iter()
            .map(|&argument| self.ty(argument).lanes())
            .max()
            .unwrap_or(1);
        let scalar = self
            .generic_scalar(&name.text, domain, &generic)
            .map_err(|help| self.refusal(name, &arguments).help(help))?;
        if name.is("cross") && !(3..=4).contains(&lanes)
            || effect == Effect::Pure && domain != Domain::Integers && lanes > 4
        {
            return Err(self
                .refusal(name, &arguments)
                .help("it has no form for so many components"));
        }
        let ty = |letter: u8| match letter {
            b'g' | b'p' => Type::Number(scalar, lanes),
            b'e' => Type::Number(scalar, 1),
            b'u' => Type::Number(integer_of(scalar.size(), true), lanes),
            b'w' => Type::Number(integer_of(2 * scalar.size(), scalar.is_unsigned()), lanes),
            b'i' | b'q' => Type::Number(Scalar::I32, lanes),
            b'm' => Type::Number(integer_of(scalar.size(), false), lanes),
            b'r' => truth(&Type::Number(scalar, lanes)),
            b'n' => Type::INT,
            b't' => Type::UINT,
            b'z' => Type::ULONG,
            _ => Type::Void,
        };
        let refusal = self.refusal(name, &arguments).help(VECTOR_HELP);
        let mut output = None;
        for (argument, &letter) in arguments.iter_mut().zip(letters) {
            let (given, span) = (self.ty(*argument), self.program[*argument].span);
            match letter {
                b'p' | b'q'
                    if given
                        .pointee()
                        .is_some_and(|pointee| pointee.ty == ty(letter)) =>
                {
                    output = Some(*argument)
                }
                b'p' | b'q' => {
                    return Err(refusal.help(format!(
                        "its last argument is the address of {}",
                        self.describe_type(&ty(letter))
                    )));
                }
                b'm' if given.is_integer()
                    && given.lanes() == lanes
                    && given.scalar().map(Scalar::size) == Some(scalar.size()) => {}
                b'm' if lanes == 1 => {
                    let zero = self.program.integer(0, Type::INT, span);
                    let holds = self.binary(Binary::NotEqual, *argument, zero, span)?;
                    *argument = self.convert(holds, &ty(letter))?;
                }
                b'm' => {
                    return Err(
                        refusal.help(format!("its mask is {}", self.describe_type(&ty(letter))))
                    );
                }
                b't' if given.is_integer() && given.is_scalar() => {}
                _ => {
                    *argument = self
                        .convert(*argument, &ty(letter))
                        .map_err(|_| refusal.clone())?
                }
            }
        }
        match output {
            Some(pointer) => self.call_with_output(name, arguments, pointer, ty(result)),
            None => Ok(self.call_builtin(name, effect, &arguments, ty(result))),
        }
    }

    /// The scalar of the generic type that `arguments` call for, or else advice.
    fn generic_scalar(
        &self,
        name: &str,
        domain: Domain,
        arguments: &[Id],
    ) -> std::result::Result<Scalar, &'static str> {
        let scalars: Option<Vec<Scalar>> = arguments
            .iter()
            .map(|&argument| self.ty(argument).scalar())
            .collect();
        let scalars = scalars.ok_or("it takes numbers")?;
        let vector = arguments
            .iter()
            .map(|&argument| self.ty(argument))
            .find(Type::is_vector)
            .and_then(|ty| ty.scalar());
        let met = scalars.iter().copied().reduce(|one, other| {
            if one == other {
                one
            } else {
                common(one, other)
            }
        });
        let scalar = vector.or(met).unwrap_or(Scalar::I32);
        let may_be_negative = |(&argument, own): (&Id, &Scalar)| {
            !own.is_unsigned()
                && self
                    .program
                    .constant(argument)
                    .is_none_or(|value| value < 0)
        };
        match domain {
            Domain::Floats | Domain::Single if vector.is_some() && !scalar.is_float() => {
                Err("convert the vector, as in `convert_float2(v)`")
            }
            Domain::Single => Ok(Scalar::F32),
            Domain::Floats => Ok(if scalar.is_float() { scalar } else { self.real }),
            Domain::Integers if scalar.is_float() && name == "abs" => {
                Err("`abs` is for integers; use `fabs` on floats")
            }
            Domain::Integers if scalar.is_float() => Err("it takes whole numbers"),
            Domain::Integers if ["any", "all"].contains(&name) && scalar.is_unsigned() => {
                Err("it takes signed numbers, as comparisons give")
            }
            Domain::Integers if name.ends_with("24") && vector.is_none() => {
                Ok(if scalar.is_unsigned() && scalar.size() >= 4 {
                    Scalar::U32
                } else {
                    Scalar::I32
                })
            }
            _ if vector.is_none()
                && scalar.is_unsigned()
                && arguments.iter().zip(&scalars).any(may_be_negative) =>
            {
                Err(
                    "a negative number would become a huge one; give every argument the same type, as in `(int)n`",
                )
            }
            _ => Ok(scalar),
        }
    }

    /// Calls a function such as `sincos`. Unless `pointer` is a variable's address, its second result goes through a temporary.
    fn call_with_output(
        &mut self,
        name: &Token,
        mut arguments: Vec<Id>,
        pointer: Id,
        ty: Type,
    ) -> Result<Id> {
        let (span, place) = (self.span_of(name), self.program.dereference(pointer));
        self.require_writable(place)?;
        if matches!(self.program.parts(pointer), (Op::Address, &[inner]) if matches!(self.program[inner].op, Op::Variable(_)))
        {
            return Ok(self.call_builtin(name, Effect::Output, &arguments, ty));
        }
        let second = self
            .program
            .declare("second", self.ty(place), Lifetime::Temporary, span);
        let [target, source] = [(); 2].map(|()| self.program.variable(second, span));
        arguments.pop();
        arguments.push(self.program.address_of(target));
        let (call, mut effects) = (
            self.call_builtin(name, Effect::Output, &arguments, ty),
            Vec::new(),
        );
        let first = self.program.spill("first", call, &mut effects);
        effects.push(self.program.assign(place, source));
        Ok(self.program.sequence(effects, first))
    }
}
