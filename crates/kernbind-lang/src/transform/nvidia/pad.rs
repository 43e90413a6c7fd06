//! Pads the vectors of three in tables.
//!
//! The compiler leaves out their fourth place when it writes a constant's bytes, though it reads them with it.

use std::collections::HashSet;
use std::sync::Arc;

use crate::ir::{Effect, Id, Member, Op, Program, Record, Type, VariableId, recurse};

pub(super) fn pad_tables(program: &mut Program) {
    let (constants, mut nodes) = (program.reached_constants(), program.reached_nodes());
    // A private table is copied from such bytes too, unless its values look as if they had to be worked out.
    for &id in &nodes {
        if matches!(program[id].op, Op::Aggregate(_)) {
            for value in program[id].operands.clone() {
                if let ty @ Type::Number(_, 3) = program[value].ty.clone() {
                    let same = Op::Builtin(
                        format!("convert_{}", program.describe(&ty)).into(),
                        Effect::Lanewise,
                    );
                    program.replace(value, |program, value| {
                        program.add(same, &[value], ty, program[value].span)
                    });
                }
            }
        }
    }
    let values = constants
        .iter()
        .filter_map(|&constant| program[constant].initial);
    nodes.extend(Vec::from_iter(values.flat_map(|value| program.tree(value))));
    let overlaid = constants
        .into_iter()
        .filter(|&constant| overlay(program, constant).is_some());
    let overlaid = HashSet::<VariableId>::from_iter(overlaid);
    for id in nodes {
        if let Op::Variable(constant) = program[id].op
            && overlaid.contains(&constant)
        {
            program.replace(id, |program, own| {
                let (ty, span) = (program[own].ty.clone(), program[own].span);
                let whole = program.variable(constant, span);
                program.add(Op::Member(1), &[whole], ty, span)
            });
        }
    }
}

/// Makes `constant` a union of its padded form, which gets the values, and its own. Unless it needs none.
fn overlay(program: &mut Program, constant: VariableId) -> Option<()> {
    let (own, value) = (program[constant].ty.ty.clone(), program[constant].initial?);
    let padded = Some(padded(program, &own)).filter(|padded| *padded != own && !own.is_vector())?;
    let (alignment, span) = (program.alignment_of(&own), program[value].span);
    let value = padded_value(program, value, &padded)?;
    let member = |(name, ty): (&str, &Type)| Member {
        name: Some(name.into()),
        ty: ty.clone().into(),
        offset: 0,
        alignment,
    };
    let union = Type::Record(program.add_record(Record {
        name: Some("table".into()),
        is_union: true,
        is_complete: true,
        members: [("padded", &padded), ("values", &own)].map(member).into(),
        size: program.size_of(&own),
        alignment,
        depth: program.depth_of(&padded),
        ..Record::default()
    }));
    program[constant].initial =
        Some(program.add(Op::Aggregate(vec![0]), &[value], union.clone(), span));
    program[constant].ty.ty = union;
    Some(())
}

/// `ty` with vectors of four for those of three. It lies in memory alike.
fn padded(program: &mut Program, ty: &Type) -> Type {
    match *ty {
        Type::Number(scalar, 3) => Type::Number(scalar, 4),
        Type::Array(ref element, length) => Type::Array(Arc::new(padded(program, element)), length),
        Type::Record(own) => {
            let (mut record, mut has_changed) = (program[own].clone(), false);
            for member in &mut record.members {
                let ty = recurse(|| padded(program, &member.ty.ty));
                has_changed |= std::mem::replace(&mut member.ty.ty, ty.clone()) != ty;
            }
            Type::Record(if has_changed {
                program.add_record(record)
            } else {
                own
            })
        }
        _ => ty.clone(),
    }
}

/// `value` as its `padded` type, if it is spelled out.
fn padded_value(program: &mut Program, value: Id, padded: &Type) -> Option<Id> {
    let node = program[value].clone();
    match (&node.op, padded) {
        _ if node.ty == *padded => Some(value),
        (_, &Type::Number(scalar, _)) => {
            let zero = program.zero(&Type::Number(scalar, 1), node.span);
            Some(program.add(Op::Vector, &[value, zero], padded.clone(), node.span))
        }
        (Op::Aggregate(positions), _) => {
            let parts = positions
                .iter()
                .zip(&node.operands)
                .map(|(&position, &part)| {
                    let ty = match padded {
                        Type::Array(element, _) => (**element).clone(),
                        &Type::Record(record) => program[record].members[position].ty.ty.clone(),
                        _ => return None,
                    };
                    recurse(|| padded_value(program, part, &ty))
                });
            let parts = parts.collect::<Option<Vec<_>>>()?;
            Some(program.add(node.op.clone(), &parts, padded.clone(), node.span))
        }
        _ => None,
    }
}
