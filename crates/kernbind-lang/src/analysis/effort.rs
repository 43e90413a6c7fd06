//! About how many operations a kernel takes for one element, for choosing a device or a schedule.

use super::{Dependence, Pointers, Ranges};
use crate::ir::{Effect, Id, Op, Program, Type, recurse};
use crate::kernel::{Access, Binding};

/// The rounds that a loop is mostly taken to make when nothing bounds it.
pub const USUAL_TRIP_COUNT: f64 = 12.0;
/// A bound beyond this is only that of an integer type.
const MOST_ROUNDS: u64 = 1 << 30;
/// How much slower a CPU is where the lanes of a vector wait for the last one to leave a loop.
const DIVERGENCE_PENALTY: f64 = 2.0;
const ATOMIC: f64 = 400.0;
/// An atomic on a detail becomes a reduction.
const REDUCTION: f64 = 2.0;
const ELEMENTARY: f64 = 40.0;
const ELEMENTARY_FUNCTIONS: [&str; 13] = [
    "sin", "cos", "tan", "asin", "acos", "atan", "exp", "log", "pow", "cbrt", "erf", "tgamma",
    "lgamma",
];

pub(crate) fn effort(
    program: &Program,
    pointers: &Pointers,
    ranges: &Ranges,
    bindings: &[Binding],
    unknown_trip_count: f64,
) -> f64 {
    let dependence = Dependence::on_element(program, pointers, bindings);
    let statements = program.statements(&program.reached_nodes());
    let is_detail = |id: Id| matches!(program[id].op, Op::Access(binding, _) if bindings[binding].kind.is_detail());
    let is_reduction = |id: Id| {
        let is_atomic = match &program[id].op {
            Op::Builtin(_, effect) => *effect == Effect::Atomic,
            &Op::Call(callee) => {
                program[callee].is_library && program[callee].name.starts_with("atomic_")
            }
            _ => false,
        };
        is_atomic
            && statements.contains(&id)
            && program
                .tree(program[id].operands[0])
                .into_iter()
                .any(is_detail)
    };
    // What is the same for all elements is hoisted, or is done once for a whole vector.
    let fixed_cost = |id: Id| match is_reduction(id) {
        true => Some(REDUCTION),
        false => (!program[id].op.is_statement()
            && program[id].ty != Type::Void
            && !dependence.decides_value(id))
        .then_some(0.0),
    };
    let mut of_functions = vec![0.0; program.functions.len()];
    for function in program.reached_functions() {
        of_functions[function.0] = cost(
            program,
            ranges,
            &of_functions,
            &fixed_cost,
            unknown_trip_count,
            program[function].body,
        );
    }
    let is_open = |id: Id| program[id].op.is_loop() && dependence.decides_value(id);
    let penalty = if program.user_nodes().into_iter().any(is_open) {
        DIVERGENCE_PENALTY
    } else {
        1.0
    };
    penalty * of_functions[program.entry.0]
}

fn cost(
    program: &Program,
    ranges: &Ranges,
    of_functions: &[f64],
    fixed_cost: &dyn Fn(Id) -> Option<f64>,
    unknown_trip_count: f64,
    id: Id,
) -> f64 {
    if ranges.is_unreachable(id) && !program[id].op.is_statement() {
        return 0.0;
    }
    let within: f64 = program[id]
        .operands
        .iter()
        .map(|&operand| {
            recurse(|| {
                cost(
                    program,
                    ranges,
                    of_functions,
                    fixed_cost,
                    unknown_trip_count,
                    operand,
                )
            })
        })
        .sum();
    match &program[id].op {
        Op::For(_) | Op::DoWhile(_) => {
            let trips = ranges.trips(id);
            let rounds = trips
                .and_then(|trips| trips.most)
                .filter(|&most| most < MOST_ROUNDS);
            within
                * rounds.map_or(unknown_trip_count, |most| most as f64)
                * trips.map_or(1.0, |trips| trips.share)
        }
        _ if let Some(own) = fixed_cost(id) => within + own,
        Op::Call(callee) => within + of_functions[callee.0],
        Op::Builtin(_, Effect::Atomic) => within + ATOMIC,
        Op::Builtin(name, _)
            if ELEMENTARY_FUNCTIONS
                .iter()
                .any(|start| name.starts_with(start)) =>
        {
            within + ELEMENTARY
        }
        Op::Access(_, method) if method.access == Access::None => within,
        Op::Builtin(..) | Op::Access(..) | Op::Opaque(_) | Op::Deref | Op::Index => within + 1.0,
        Op::Binary(_) | Op::Assign(Some(_)) | Op::Select => within + 0.5,
        _ => within,
    }
}
