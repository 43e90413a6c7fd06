//! Where the numbers of a type lie, for a caller that fills a plain kernel's arguments.

use kernbind_types::{Constant, Number};

use crate::ir::{Program, Type};

/// The numbers of a larger type are not listed.
const MAX_SIZE: usize = 1 << 16;

/// Each number of a `ty` that starts at `offset`. A union or a pointer leaves that open.
pub(super) fn numbers(program: &Program, ty: &Type, offset: usize) -> Option<Vec<Number>> {
    let parts: Option<Vec<Vec<Number>>> = match ty {
        _ if !(1..=MAX_SIZE).contains(&program.size_of(ty)) => None,
        &Type::Number(scalar, lanes) => {
            return Some(
                (0..lanes)
                    .map(|lane| (offset + lane * scalar.size(), scalar))
                    .collect(),
            );
        }
        Type::Array(element, length) => (0..*length)
            .map(|index| numbers(program, element, offset + index * program.size_of(element)))
            .collect(),
        Type::Record(record) if !program[*record].is_union => program[*record]
            .members
            .iter()
            .map(|member| numbers(program, &member.ty.ty, offset + member.offset))
            .collect(),
        _ => None,
    };
    parts.map(|parts| parts.concat())
}

/// The members of a variable called `name`, by their paths. One that is no struct is its own only member.
pub(super) fn members(
    program: &Program,
    name: &str,
    ty: &Type,
    offset: usize,
) -> Option<Vec<Constant>> {
    let numbers = numbers(program, ty, offset)?;
    let Type::Record(record) = ty else {
        let type_name = if ty.is_array() {
            "array".to_owned()
        } else {
            program.describe(ty)
        };
        return Some(vec![Constant {
            name: name.to_owned(),
            type_name,
            numbers,
            default: None,
            used: true,
        }]);
    };
    let each = program[*record].members.iter().map(|member| {
        let path = member
            .name
            .as_ref()
            .map_or(name.to_owned(), |own| format!("{name}.{own}"));
        members(program, &path, &member.ty.ty, offset + member.offset)
    });
    each.collect::<Option<Vec<_>>>()
        .map(|members| members.concat())
}
