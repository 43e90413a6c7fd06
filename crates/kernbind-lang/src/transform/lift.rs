//! Moves variables that any function may name into the entry, and hands their addresses down the calls.
//!
//! OpenCL C has no such variables, but a parm that is assigned to is one, and so is `local` memory in a helper.

use std::collections::{BTreeMap, BTreeSet};

use crate::ir::{Id, Lifetime, Op, Program, VariableId};

pub(crate) fn lift(program: &mut Program) {
    let lifted = declare_in_entry(program);
    if lifted.is_empty() {
        return;
    }
    let mut needs: Vec<BTreeSet<VariableId>> = vec![BTreeSet::new(); program.functions.len()];
    for function in program.reached_functions() {
        let (nodes, is_entry) = (
            program.tree(program[function].body),
            function == program.entry,
        );
        let mut needed: BTreeSet<VariableId> = BTreeSet::new();
        for &id in &nodes {
            match program[id].op {
                Op::Variable(variable) => needed.extend(lifted.get(&variable)),
                Op::Call(callee) => needed.extend(&needs[callee.0]),
                _ => {}
            }
        }
        let mut parameters = BTreeMap::new();
        for &variable in needed.iter().filter(|_| !is_entry) {
            let crate::ir::Variable { name, ty, span, .. } = program[variable].clone();
            let parameter = program.declare(&name, ty.pointer(), Lifetime::Block, span);
            program[function].parameters.push(parameter);
            parameters.insert(variable, parameter);
        }
        for id in nodes {
            pass(program, id, &parameters, &needs);
        }
        needs[function.0] = needed;
    }
}

/// Declares each such variable that is reached, in the order of the text.
fn declare_in_entry(program: &mut Program) -> BTreeSet<VariableId> {
    let (mut lifted, body) = (BTreeSet::new(), program[program.entry].body);
    loop {
        let of_entry = |id: Id| match program[id].op {
            Op::Variable(variable) if program[variable].lifetime == Lifetime::Entry => {
                Some(variable)
            }
            _ => None,
        };
        let found: BTreeSet<VariableId> = program
            .reached_nodes()
            .into_iter()
            .filter_map(of_entry)
            .collect();
        if found.is_empty() {
            break;
        }
        for variable in found {
            program[variable].lifetime = Lifetime::Block;
            let (initial, span) = (program[variable].initial, program[variable].span);
            let declaration = program.statement(Op::Declare(variable), initial.as_slice(), span);
            let position = lifted.range(..variable).count();
            program[body].operands.insert(position, declaration);
            lifted.insert(variable);
        }
    }
    lifted
}

/// Rewrites one node of a function that has `parameters` for the addresses of some variables.
fn pass(
    program: &mut Program,
    id: Id,
    parameters: &BTreeMap<VariableId, VariableId>,
    needs: &[BTreeSet<VariableId>],
) {
    let span = program[id].span;
    let address = |program: &mut Program, variable: VariableId| match parameters.get(&variable) {
        Some(&parameter) => program.variable(parameter, span),
        None => {
            let place = program.variable(variable, span);
            program.address_of(place)
        }
    };
    match program[id].op {
        Op::Variable(variable) if parameters.contains_key(&variable) => {
            program.replace(id, |program, _| {
                let pointer = address(program, variable);
                program.dereference(pointer)
            })
        }
        Op::Call(callee) => {
            for &variable in &needs[callee.0] {
                let argument = address(program, variable);
                program[id].operands.push(argument);
            }
        }
        _ => {}
    }
}
