//! The footprint of a kernel's call, from the reach of each of its accesses.

use std::rc::Rc;

use kernbind_lang::{Diagnostic, Edge, Line, Reach, Target};

use super::step::{Footprint, Role, Touch, whole};
use super::survey::Survey;
use super::touches::{needs_spare, operand_touches};
use crate::cost::{self, Parms};
use crate::error::Result;
use crate::{BlockCall, Value};

impl Survey<'_> {
    pub fn call(&self, call: &BlockCall, targets: &[Target]) -> Result<Footprint> {
        let (stage, size, kernel) = (call.stage(targets[0]), call.domain.size(), &call.kernel);
        let parms = call
            .site
            .iter()
            .flat_map(|site| site.parms.iter().flatten());
        let parms: Box<Parms> = parms
            .map(|(parm, _)| (parm.binding, parm.bytes.clone()))
            .collect();
        let operands = || {
            call.operands
                .iter()
                .enumerate()
                .filter_map(|(binding, own)| Some((binding, own.as_ref()?)))
        };
        let is_aligned =
            |binding: usize, value: &Value| kernel.is_aligned(binding, value.size, call.domain);
        let mut leaf = Footprint {
            is_tied: !targets[1..].iter().all(|&target| stage.holds_for(target)),
            seconds: cost::seconds(&stage, &parms),
            effort: cost::most_operations(&stage, &parms),
            has_spare: needs_spare(call),
            ..whole(
                (0..call.operands.len())
                    .flat_map(|binding| operand_touches(call, binding))
                    .collect(),
            )
        };
        let mut held = operands().flat_map(|(_, own)| own.value.buffers.iter().chain(&own.written));
        if call.domain.count() <= 1 || !held.any(|&id| self.bytes(id) > self.small) {
            return Ok(leaf);
        }
        let key = (stage.clone(), parms);
        let known = self.reaches.borrow().get(&key).cloned();
        let found = known.map_or_else(|| stage.reach(&key.1).map(Rc::new), Ok)?;
        self.reaches.borrow_mut().insert(key, found.clone());
        let explain =
            |problem: &Diagnostic| Some(Rc::<str>::from(kernel.explain(problem).to_string()));
        let reaches = match &*found {
            Ok(reaches) => reaches,
            Err(obstacle) => {
                return Ok(Footprint {
                    burden: explain(obstacle),
                    ..leaf
                });
            }
        };
        let unbounded = |reach: &Reach, axis: usize| {
            let (name, axis) = (&kernel.bindings[reach.binding].name, ["x", "y", "z"][axis]);
            let help = "bound its distance from the element's own position, as with `clamp(step, -8, 8)`; `border=WRAP` goes around the edges";
            explain(
                &Diagnostic::at(
                    reach.span,
                    format!("this may reach any element of `{name}` along {axis}"),
                )
                .help(help),
            )
        };

        (leaf.size, leaf.is_core_only) =
            (Some(size), targets[0].check || stage.has_side_effects()?);
        let (mut scatters, mut touches) = ([None; 3], Vec::<Touch>::new());
        for (binding, operand) in operands() {
            let (value, declared, mut touched) = (
                &operand.value,
                &kernel.bindings[binding],
                operand_touches(call, binding),
            );
            let reaches = reaches.iter().filter(|reach| reach.binding == binding);
            let at_binding = |text: &str| {
                explain(&Diagnostic::at(
                    declared.span,
                    format!("`{}` {text}", declared.name),
                ))
            };
            let mut role = Role::Whole;
            if is_aligned(binding, value) {
                let mut radius = [0; 3];
                for (reach, axis) in reaches
                    .flat_map(|reach| (0..3).map(move |axis| (reach, axis)))
                    .filter(|&(_, axis)| size[axis] > 1)
                {
                    let Line {
                        low, high, edge, ..
                    } = reach.axes[axis];
                    let distance = (-low).max(high).floor().clamp(0.0, size[axis] as f64) as usize;
                    if 2 * distance + 1 >= size[axis] && leaf.obstacles[axis].is_none() {
                        leaf.obstacles[axis] = unbounded(reach, axis);
                    }
                    let far = if reach.writes {
                        &mut leaf.scatter
                    } else {
                        &mut radius
                    };
                    far[axis] = far[axis].max(distance);
                    scatters[axis] =
                        scatters[axis].or((reach.writes && distance > 0).then_some(reach));
                    leaf.is_cyclic[axis] |= matches!(edge, Edge::Wraps | Edge::Folds);
                    leaf.folded.extend((edge == Edge::Folds).then_some(binding));
                }
                role = Role::Own(radius);
                if touched
                    .iter()
                    .any(|own| self.grids[own.buffer].size != size)
                {
                    leaf.obstacles = [(); 3]
                        .map(|()| at_binding("lies as a pointer needs it, and so cannot be cut"));
                }
            } else {
                leaf.other_sizes.push(value.size);
                let is_large = touched
                    .iter()
                    .any(|own| self.bytes(own.buffer) > self.small);
                let is_plain = kernel.blocks[call.block].usage[binding].raw.is_none()
                    && touched
                        .iter()
                        .all(|own| !own.writes && self.grids[own.buffer].size == value.size);
                let lines = reaches
                    .clone()
                    .map(|reach| Role::Mapped(reach.axes))
                    .reduce(|one, other| one.and(other).unwrap_or(Role::Whole));
                role = lines.filter(|_| is_large && is_plain).unwrap_or(role);
                leaf.is_core_only |= touched.iter().any(|own| own.writes);
                let mut lines = reaches.flat_map(|reach| (0..3).map(move |axis| (reach, axis)));
                let wide = lines.find(|&(reach, axis)| {
                    value.size[axis] > 1
                        && super::cut::span(reach.axes[axis], 1) >= value.size[axis]
                });
                leaf.burden = leaf.burden.or(match wide {
                    _ if !is_large => None,
                    Some((reach, axis)) => unbounded(reach, axis),
                    None => at_binding("does not line up with the work, so all of it must be held")
                        .filter(|_| role == Role::Whole),
                });
            }
            touched.iter_mut().for_each(|own| own.role = role);
            for new in touched {
                if !merge(&mut touches, new) {
                    leaf.obstacles =
                        [(); 3].map(|()| at_binding("is also bound as another kind of data"));
                }
            }
        }
        for (axis, reach) in scatters
            .into_iter()
            .enumerate()
            .filter(|_| leaf.is_core_only)
        {
            let text =
                "this writes to other elements, in a kernel that must do each element only once";
            leaf.obstacles[axis] = leaf.obstacles[axis]
                .take()
                .or(reach.and_then(|reach| explain(&Diagnostic::at(reach.span, text))));
        }
        Ok(Footprint { touches, ..leaf })
    }
}

/// Adds `new` to what is known of its buffer, unless the two roles do not go together.
fn merge(touches: &mut Vec<Touch>, new: Touch) -> bool {
    let Some(old) = touches.iter_mut().find(|old| old.buffer == new.buffer) else {
        touches.push(new);
        return true;
    };
    let Some(role) = old.role.and(new.role) else {
        return false;
    };
    *old = Touch {
        role,
        reads: old.reads || new.reads,
        writes: old.writes || new.writes,
        ..new
    };
    true
}
