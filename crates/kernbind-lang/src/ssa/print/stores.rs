//! Finds the stores that together fill a stretch of memory, so that they can be made as one.

use std::collections::HashMap;

use super::Dialect;
use crate::ssa::{Function, Live, Memory, Op, Shape, Shapes, Value};

/// The bytes that a GPU moves in one go, to which every buffer is aligned.
const WIDEST_WORD: usize = 16;
/// The most stores that wait for the rest of their stretch.
const MOST_WAITING: usize = 64;

/// How many numbers are in the aligned words of `memory` that the terms of `index` step by.
pub(super) fn word_length(function: &Function, memory: Memory, index: Value) -> i64 {
    let factors = function.affine(index).terms.into_iter().map(|term| term.1);
    let most = (WIDEST_WORD / memory.scalar.size()) as i64;
    match memory.scalar {
        kernbind_types::Scalar::F16 => 1,
        _ => {
            1 << factors
                .fold(most, |all, factor| all | factor)
                .trailing_zeros()
        }
    }
}

/// Where each lane of `index` is, from where its terms lead in the first.
pub(super) fn offsets(function: &Function, shapes: &Shapes, index: Value) -> Option<Vec<i64>> {
    let constant = function.affine(index).constant;
    match &shapes[index] {
        Shape::Uniform => Some(vec![constant]),
        Shape::Pattern(offsets, _) => Some(
            offsets
                .iter()
                .map(|offset| constant.saturating_add(*offset))
                .collect(),
        ),
        Shape::Varying => None,
    }
}

/// For the last store of each group, all of them. A store that is in none is a group by itself.
pub(super) fn group_stores(
    function: &Function,
    live: &Live,
    shapes: &Shapes,
    dialect: Dialect,
) -> HashMap<Value, Vec<Value>> {
    let mut groups = HashMap::new();
    for block in &live.blocks {
        let mut waiting: Vec<(Memory, Value)> = Vec::new();
        for &value in block {
            let (&Op::Store(memory), &[predicate, index, _]) = function.parts(value) else {
                let op = &function[value].op;
                // What waits is stored later, so nothing that could tell may come between.
                if op.is_ordered() && *op != Op::Exit {
                    waiting.retain(|(own, _)| {
                        op.access()
                            .is_some_and(|(other, _)| other.buffer != own.buffer)
                    });
                }
                continue;
            };
            let (terms, own) = (
                function.affine(index).terms,
                offsets(function, shapes, index).unwrap_or_default(),
            );
            let places = |store: Value| {
                offsets(function, shapes, function[store].operands[1]).unwrap_or_default()
            };
            let is_alike = |other: Memory, store: Value| {
                let operands = &function[store].operands;
                (other, operands[0]) == (memory, predicate)
                    && function.affine(operands[1]).terms == terms
                    && !places(store).iter().any(|place| own.contains(place))
            };
            waiting
                .retain(|&(other, store)| other.buffer != memory.buffer || is_alike(other, store));
            waiting.truncate(MOST_WAITING);
            groups.insert(value, vec![value]);
            let word = word_length(function, memory, index);
            let is_near = |store: Value| match own[..] {
                [only] => {
                    dialect.is_word_wide
                        && places(store)[0].div_euclid(word) == only.div_euclid(word)
                }
                _ => own.len() > 1,
            };
            let others = waiting
                .iter()
                .filter(|&&(other, store)| other == memory && is_near(store));
            let members = Vec::from_iter(others.map(|&(_, store)| store).chain([value]));
            let mut filled = Vec::from_iter(members.iter().flat_map(|&store| places(store)));
            filled.sort_unstable();
            let is_gapless = filled
                .windows(2)
                .all(|pair| pair[0].saturating_add(1) == pair[1]);
            if is_gapless && (own.len() > 1 || filled.len() as i64 == word) {
                waiting.retain(|(_, store)| !members.contains(store));
                members
                    .iter()
                    .for_each(|member| drop(groups.remove(member)));
                groups.insert(value, members);
            } else if !own.is_empty() {
                waiting.push((memory, value));
            }
        }
    }
    groups
}
