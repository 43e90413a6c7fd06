//! Guards every load and store that is not proved in range: a read gives 0, and a write does nothing.
//!
//! A subscript of an array is held to the array's length. An access through a pointer is held to the objects
//! that the pointer may lead to, so it cannot leave them even where the analysis lost track.

mod condition;
mod copy;
mod proof;
mod report;
mod start;

use std::collections::HashMap;

use super::Checks;
use crate::analysis::{Object, Pointers, Ranges};
use crate::front::Facts;
use crate::ir::{Address, Binary, Effect, Id, Op, Program, Run, Space, Touch, Type, VariableId};
use crate::kernel::{Access, Binding};
use crate::remark::Remarks;

/// An operand of more nodes is worked out once, into a temporary.
const LARGEST_REPEATED: usize = 12;

struct Guard<'a> {
    program: &'a mut Program,
    pointers: &'a Pointers,
    ranges: &'a Ranges,
    bindings: &'a [Binding],
    facts: &'a Facts,
    checks: Option<&'a mut Checks>,
    remarks: &'a mut Remarks,
    /// For a variable that a pointer is held to, the one that holds its address.
    starts: HashMap<VariableId, VariableId>,
    /// For a string that a pointer is held to, the constant that it became.
    texts: HashMap<Id, VariableId>,
    /// What must be worked out before the access at hand.
    effects: Vec<Id>,
}

/// `bytes` at `pointer`, moved by `index` times `step`, and then by `shift`. The operands may be repeated.
#[derive(Clone, Copy)]
struct Extent {
    pointer: Id,
    index: Option<Id>,
    step: i128,
    shift: i128,
    bytes: i128,
}

pub(crate) fn guard(
    program: &mut Program,
    (pointers, ranges): (&Pointers, &Ranges),
    (bindings, facts): (&[Binding], &Facts),
    checks: Option<&mut Checks>,
    remarks: &mut Remarks,
) {
    let nodes = program.reached_nodes();
    let statements = program.statements(&nodes);
    let touches = program.touches(&nodes);
    let (starts, texts, effects) = Default::default();
    let mut guard = Guard {
        program,
        pointers,
        ranges,
        bindings,
        facts,
        checks,
        remarks,
        starts,
        texts,
        effects,
    };
    for touches in touches.chunk_by(|one, other| one.by == other.by) {
        match guard.program[touches[0].by].op {
            Op::Builtin(_, Effect::Copy) => guard.copy(touches),
            _ => guard.access(touches, statements.contains(&touches[0].by)),
        }
    }
    guard.record_starts();
    super::lift(program);
}

impl Guard<'_> {
    /// Guards one node, which makes `touches`.
    fn access(&mut self, touches: &[Touch], is_statement: bool) {
        let Touch { by, place, .. } = touches[0];
        let (ty, span) = (self.program[by].ty.clone(), self.program[by].span);
        let is_open = |&part: &Id| {
            self.subscript(part)
                .is_some_and(|(index, length)| !self.is_proved_index(index, length))
        };
        let mut subscripts: Vec<Id> = place
            .into_iter()
            .flat_map(|place| self.program.path(place))
            .filter(is_open)
            .collect();
        let open: Vec<&Touch> = touches
            .iter()
            .filter(|touch| !self.is_proved(touch))
            .collect();
        if ty.is_array() || subscripts.is_empty() && open.is_empty() {
            return;
        }
        // A value with effects comes first, and has them whether or not it is stored.
        let is_addressing = |operand: Id| {
            Some(operand) == place || touches.iter().any(|touch| matches!(touch.reach, Address::Pointer { pointer, index, .. } if operand == pointer || Some(operand) == index))
        };
        let operands = if place == Some(by) {
            Vec::new()
        } else {
            self.program[by].operands.clone()
        };
        let is_value_used = self.program[by].op == Op::Assign(None) && !is_statement;
        for operand in operands
            .iter()
            .copied()
            .filter(|&operand| !is_addressing(operand))
        {
            if is_value_used || self.program.has_effects(operand) {
                self.make_repeatable(operand, "value");
            }
        }
        // So do the effects in the parts of the place that need no guard.
        let parts: Vec<Id> = place
            .into_iter()
            .flat_map(|place| self.program.path(place))
            .collect();
        for &part in parts.iter().rev() {
            let finders = match self.program[part].op {
                Op::Deref | Op::Index | Op::Variable(_) | Op::Member(_) | Op::Swizzle(_) => {
                    self.program[part].operands.clone()
                }
                _ => vec![part],
            };
            for finder in finders {
                if self.program.whole(part) != Some(finder) && self.program.has_effects(finder) {
                    self.make_repeatable(finder, "index");
                }
            }
        }
        let mut conditions = Vec::new();
        let mut lanes = None;
        for touch in open {
            let (objects, extent) = (self.objects(touch), self.extent(touch.reach));
            self.remark(&objects, span);
            if let Some(extent) = extent {
                let holds = self.holds(&objects, extent);
                conditions.push(self.or_report(holds, &objects, extent, span));
            }
            lanes = extent.and_then(|extent| self.lane_by_lane(by, &objects, extent));
        }
        subscripts.reverse();
        conditions.extend(
            subscripts
                .into_iter()
                .filter_map(|part| self.subscript_holds(part))
                .collect::<Vec<_>>(),
        );
        let program = &mut *self.program;
        let Some(condition) = conditions
            .into_iter()
            .reduce(|all, next| program.binary(Binary::And, all, next))
        else {
            return;
        };
        let otherwise = match (lanes, operands.last()) {
            (Some(lanes), _) => lanes,
            _ if is_statement => program.statement(Op::Block, &[], span),
            (_, Some(&last)) if is_value_used => program.copy(last),
            _ => program.zero(&ty, span),
        };
        let mut effects = std::mem::take(&mut self.effects);
        program.replace(by, |program, access| match is_statement {
            true => {
                effects.push(program.statement(Op::If, &[condition, access, otherwise], span));
                if let [only] = effects[..] {
                    only
                } else {
                    program.statement(Op::Block, &effects, span)
                }
            }
            false => {
                let choice = program.add(Op::Select, &[condition, access, otherwise], ty, span);
                program.sequence(effects, choice)
            }
        });
    }

    /// Has the node `id` worked out beforehand, unless that may be done twice at little cost.
    fn make_repeatable(&mut self, id: Id, name: &str) {
        let program = &mut *self.program;
        let is_steady = |id: Id| match &program[id].op {
            Op::Variable(variable) => program[*variable].ty.space != Some(Space::Local),
            Op::Access(_, method) => matches!(method.access, Access::None | Access::Raw),
            Op::Deref | Op::Index | Op::Text(_) | Op::Builtin(_, Effect::Load(_)) => false,
            op => !op.has_effect(),
        };
        let tree = program.tree(id);
        if tree.len() > LARGEST_REPEATED || !tree.into_iter().all(is_steady) {
            program.replace(id, |program, value| {
                program.spill(name, value, &mut self.effects)
            });
        }
    }

    /// What `reach` covers, with `*(p + i)` and `&p[i]` taken as `p[i]`.
    fn extent(&mut self, reach: Address) -> Option<Extent> {
        let Address::Pointer {
            pointer,
            index,
            step,
            bytes,
            ..
        } = reach
        else {
            return None;
        };
        let mut extent = Extent {
            pointer,
            index,
            step: step as i128,
            shift: 0,
            bytes: bytes as i128,
        };
        let is_pointer = |id: Id| {
            self.program[id].ty.pointee().is_some() && !matches!(self.program[id].op, Op::Binary(_))
        };
        let inner = match self.program.parts(pointer) {
            (Op::Address, &[place])
                if self.program[place].op == Op::Index && !self.program[place].ty.is_array() =>
            {
                place
            }
            _ => pointer,
        };
        if let (op @ (Op::Index | Op::Binary(_)), &[base, offset]) = self.program.parts(inner)
            && index.is_none()
            && is_pointer(base)
            && (inner != pointer || *op != Op::Index)
        {
            let step = if *op == Op::Binary(Binary::Subtract) {
                -extent.step
            } else {
                extent.step
            };
            extent = Extent {
                pointer: base,
                index: Some(offset),
                step,
                ..extent
            };
        }
        self.make_repeatable(extent.pointer, "pointer");
        extent
            .index
            .inspect(|&index| self.make_repeatable(index, "index"));
        Some(extent)
    }

    /// For a vector that may lie partly outside, the load or store of each lane that does not.
    fn lane_by_lane(&mut self, by: Id, objects: &[Object], extent: Extent) -> Option<Id> {
        let Op::Builtin(name, Effect::Load(Run { width, .. }) | Effect::Store(Run { width, .. })) =
            self.program[by].op.clone()
        else {
            return None;
        };
        let start = self.ranges.constant(extent.pointer);
        let is_even = |&object: &Object| {
            self.is_fixed(object)
                && start.is_some_and(|start| {
                    start % extent.step == 0 && self.least_bytes(object) % extent.step == 0
                })
        };
        if name.contains("half") || objects.iter().all(is_even) {
            return None;
        }
        let (ty, span, size) = (
            self.program[by].ty.clone(),
            self.program[by].span,
            extent.bytes / width as i128,
        );
        let stored = (ty == Type::Void).then(|| self.program[by].operands[0]);
        stored.inspect(|&value| self.make_repeatable(value, "value"));
        let mut lanes = Vec::new();
        for lane in 0..width {
            let holds = self.holds(
                objects,
                Extent {
                    shift: lane as i128 * size,
                    bytes: size,
                    ..extent
                },
            );
            let index = self.scaled(extent.index, width as i128, lane as i128, &Type::LONG, span);
            let program = &mut *self.program;
            let pointer = program.copy(extent.pointer);
            let number = program[pointer].ty.pointee()?.ty.clone();
            let mut access = program.add(Op::Index, &[pointer, index], number.clone(), span);
            if let Some(value) = stored {
                let value = program.copy(value);
                let value = program.add(Op::Swizzle(vec![lane]), &[value], number.clone(), span);
                access = program.assign(access, value);
            }
            let zero = program.zero(&number, span);
            lanes.push(program.add(Op::Select, &[holds, access, zero], number, span));
        }
        Some(match stored {
            Some(_) => {
                let nothing = self.program.zero(&Type::Void, span);
                self.program.sequence(lanes, nothing)
            }
            None => self.program.add(Op::Vector, &lanes, ty, span),
        })
    }
}
