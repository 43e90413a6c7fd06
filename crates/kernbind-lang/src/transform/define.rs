//! Gives 0 to what C leaves undefined: a variable with no initial value, and a function that runs off its end.
//!
//! The device's compiler may take an undefined index to be in range and not, and devices would differ.

use crate::ir::{Op, Program, Space, Type};

pub(crate) fn define_values(program: &mut Program) {
    for id in program.reached_nodes() {
        if let (&Op::Declare(variable), []) = program.parts(id)
            && let (ty, None | Some(Space::Private)) =
                (program[variable].ty.ty.clone(), program[variable].ty.space)
            && matches!(ty, Type::Bool | Type::Number(..) | Type::Pointer(_))
        {
            let zero = program.zero(&ty, program[id].span);
            program[id].operands.push(zero);
        }
    }
    for function in program.reached_functions() {
        let (body, result) = (program[function].body, program[function].result.clone());
        let last = program[body].operands.last();
        if matches!(result, Type::Bool | Type::Number(..) | Type::Pointer(_))
            && last.is_none_or(|&last| program[last].op != Op::Return)
        {
            let zero = program.zero(&result, program[function].span);
            let fallback = program.statement(Op::Return, &[zero], program[function].span);
            program[body].operands.push(fallback);
        }
    }
}
