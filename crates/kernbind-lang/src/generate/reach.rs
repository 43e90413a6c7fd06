//! Which elements of its data a launch reaches, as a function of each element's position.
//!
//! The accessors are written so that they store their indices, and the code of one element is flattened. So samples,
//! derivatives and helpers need no rules of their own.

use std::collections::HashMap;

use kernbind_types::Scalar;

use super::flat::ElementCode;
use super::number::arithmetic;
use super::parameter::{Slot, identifier};
use super::support::Preamble;
use super::{Generator, Stage, Target};
use crate::diagnostic::{Diagnostic, Error};
use crate::ir::Op;
use crate::kernel::{Border, Kind, Tuple};
use crate::source::Span;
use crate::ssa::{Bounds, Number, Position};

/// One access by index or position.
#[derive(Clone, Debug)]
pub struct Reach {
    /// Whose data it is to.
    pub binding: usize,
    /// Whether it is a write.
    pub writes: bool,
    /// Where it is in the text.
    pub span: Span,
    /// Along x, y and z, in stored order.
    pub axes: [Line; 3],
}

/// Where an access lies along one axis, before any border: at `slope * position`, plus something from `low` to `high`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Line {
    /// It is 1 in data that lines up with the work.
    pub slope: f64,
    /// The least that is added.
    pub low: f64,
    /// The most.
    pub high: f64,
    /// What it does at the data's edge.
    pub edge: Edge,
}

/// What an access does at the edge of its data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edge {
    /// It stays within, or stops there.
    Stops,
    /// The border turns it back.
    Mirrors,
    /// The border takes it to the other side.
    Wraps,
    /// The kernel itself does.
    Folds,
}

impl Stage {
    /// Its accesses by index or position to grids and to attributes that line up with the work, or why it cannot run
    /// in tiles. `parms` has the argument of each parm, by its binding.
    pub fn reach(
        &self,
        parms: &[(usize, Vec<u8>)],
    ) -> Result<Result<Vec<Reach>, Diagnostic>, Error> {
        let mut placement = self.placement.clone();
        (placement.target.optimize, placement.target.check) = (true, false);
        let mut generator = Generator::new(&self.kernel, self.block, &placement)?;
        generator.is_traced = true;
        match generator.tiling_obstacle() {
            Some(obstacle) => Ok(Err(obstacle)),
            None => (generator.reach(parms)).map_err(|problem| self.kernel.explain(&problem)),
        }
    }

    /// Whether its text means the same on `target`.
    pub fn holds_for(&self, target: Target) -> bool {
        let mut placement = self.placement.clone();
        placement.target = target;
        let facts = crate::front::Facts::of(&self.kernel, &placement);
        (self.generator()).is_ok_and(|own| own.translation.answers.hold_for(&facts))
    }

    /// Whether doing an element twice would show, even in a copy of its data.
    pub fn has_side_effects(&self) -> Result<bool, Error> {
        Ok(self.generator()?.side_effect().is_some())
    }
}

impl Generator<'_> {
    /// Whether the accesses to binding `number` are followed.
    pub(super) fn is_followed(&self, number: usize) -> bool {
        let kind = self.kernel.bindings[number].kind;
        self.placement.places[number].is_some()
            && (matches!(kind, Kind::Layer | Kind::Volume) || self.is_aligned(number))
    }

    fn tiling_obstacle(&self) -> Option<Diagnostic> {
        let (program, own) = (self.program(), self.translated());
        let at = |span: Option<Span>, text: &str| Diagnostic::at(span.unwrap_or(own.span), text);
        if self.block.grouped {
            return Some(at(own.effects.groups, "this needs real work-groups"));
        } else if self.has_worksets() || self.order().or(self.covered_vdbs().next()).is_some() {
            return Some(at(None, "this does not take its elements in their order"));
        }
        let is_long = |count: usize| count > i32::MAX as usize;
        program.reached_nodes().into_iter().find_map(|id| {
            let span = Some(program[id].span);
            let counts = || at(span, "this counts more elements than an `int` holds");
            let (number, method) = match program[id].op {
                Op::Global("elemnum") if is_long(self.placement.domain.count()) => {
                    return Some(counts().help("use `@ix`, `@iy` and `@iz`"));
                }
                Op::Access(number, method) => (number, method),
                _ => return None,
            };
            let (binding, usage) = (&self.kernel.bindings[number], self.data_usage(number));
            let is_flat = method.access == crate::kernel::Access::Raw
                || method.name.starts_with("comp")
                || binding.value_type.tuple == Tuple::List;
            if method.name == "len" && is_long(self.place(number).size.iter().product()) {
                Some(counts().help("use `.xres`, `.yres` and `.zres`"))
            } else if !self.is_followed(number) {
                None
            } else if self.is_aligned(number) && is_flat {
                let text = format!("a pointer may reach any element of `{}`", binding.name);
                Some(at(span, &text).help("use `@name` and its methods, such as `.getAt`"))
            } else if !self.is_aligned(number) && usage.could_race(false) {
                Some(at(
                    span,
                    "this changes data of another size than the work, and reads it too",
                ))
            } else {
                None
            }
        })
    }

    fn reach(
        &self,
        parms: &[(usize, Vec<u8>)],
    ) -> Result<Result<Vec<Reach>, Diagnostic>, Diagnostic> {
        let is_indexed = |number: usize| {
            let usage = &self.block.usage[number];
            self.is_followed(number)
                && (usage.reads_indexed.or(usage.writes_indexed).is_some()
                    || usage.reads_own.is_some() && !self.is_aligned(number))
        };
        if !(0..self.kernel.bindings.len()).any(is_indexed) {
            return Ok(Ok(Vec::new()));
        }
        let arguments = self.arguments();
        let (entry, extent) = self.element_entry(&arguments);
        let (code, lowered) = self.code(&entry, &arguments)?;
        // There `sin` and its like stay calls, whose ranges are known.
        let target = Target {
            fp64: self.placement.target.fp64,
            ..Target::SMALL_GPU
        };
        let element = ElementCode {
            code,
            parameters: &arguments.parameters,
            extent,
            sizes: self.placement.parameter_sizes(),
            preamble: Preamble {
                target,
                ..self.preamble()
            },
        };
        let lost = |span: Option<Span>, text: &str| {
            let text = format!("what the kernel reaches cannot be worked out, since {text}");
            Ok(Err(Diagnostic::at(span.unwrap_or(self.block.span), text)))
        };
        let function = match element.flatten() {
            Ok(function) => function,
            Err(obstacle) => return lost(obstacle.span, obstacle.text),
        };
        let mut inputs = HashMap::new();
        for parameter in &arguments.parameters {
            inputs.extend(self.known_argument(parameter.slot, parameter.identifier(), parms));
        }
        let Some(stored) = function.stored_in(&identifier("report"), &inputs) else {
            return lost(None, "its accesses cannot be told apart");
        };
        let (sites, mut found) = (lowered.checks.unwrap_or_default().sites, Vec::new());
        let slots = 2 * self.kernel.bindings.len();
        for access in stored
            .keys()
            .filter(|index| *index % 3 == 0)
            .map(|index| index / 3)
        {
            let (binding, writes) = (access % slots / 2, access % 2 == 1);
            let line = |axis: usize| {
                let numbers = stored
                    .get(&(3 * access + axis))
                    .map_or(&[][..], Vec::as_slice);
                self.line(binding, axis, numbers, &function.positions(), writes)
            };
            found.push(Reach {
                binding,
                writes,
                span: sites
                    .get(access / slots)
                    .map_or(self.block.span, |site| site.span),
                axes: [0, 1, 2].map(line),
            });
        }
        Ok(Ok(found))
    }

    /// What is known of each lane of the argument called `name`.
    fn known_argument(
        &self,
        slot: Slot,
        name: String,
        parms: &[(usize, Vec<u8>)],
    ) -> Vec<(String, Number)> {
        let given = parms
            .iter()
            .find(|(binding, _)| slot == Slot::Parm(*binding));
        let Some((binding, bytes)) = given else {
            let is_time = matches!(slot, Slot::Time(_) | Slot::TimeStep(_));
            return Vec::from_iter(is_time.then(|| (name, Bounds::new(-1e30, 1e30).into())));
        };
        let scalar = arithmetic(self.kernel.bindings[*binding].value_type.scalar);
        let number = |bytes: &[u8]| {
            let bits = bytes
                .iter()
                .rev()
                .fold(0, |bits, &byte| bits << 8 | u64::from(byte));
            Number::of(match scalar {
                Scalar::F32 => f32::from_bits(bits as u32).into(),
                Scalar::F64 => f64::from_bits(bits),
                // A flat function's integers have no sign of their own.
                Scalar::U32 => (bits as i32).into(),
                Scalar::U64 => bits as i64 as f64,
                _ => crate::ir::wrap(bits.into(), scalar) as f64,
            })
        };
        let lanes = bytes.chunks(scalar.size()).map(number).enumerate();
        Vec::from_iter(
            lanes.map(|(lane, number)| match bytes.len() == scalar.size() {
                true => (name.clone(), number),
                false => (format!("{name}.s{lane:x}"), number),
            }),
        )
    }

    /// The line of an index that may be any of `numbers`.
    fn line(
        &self,
        binding: usize,
        axis: usize,
        numbers: &[Number],
        position: &Position,
        writes: bool,
    ) -> Line {
        let (side, is_aligned) = (
            self.place(binding).size[axis] as f64,
            self.is_aligned(binding),
        );
        let followed = numbers.iter().map(|number| number.exact().slopes[axis]);
        let slope = match is_aligned {
            true => 1.0,
            false => followed
                .into_iter()
                .find(|&slope| slope != 0.0)
                .unwrap_or(0.0),
        };
        let slopes = [0, 1, 2].map(|other| if other == axis { slope } else { 0.0 });
        let is_inside = |number: &Number| number.range.is_within(Bounds::new(0.0, side - 1.0));
        let folds = |number: &Number| {
            is_aligned
                && (number.period, number.slopes) == (Some(side), slopes)
                && is_inside(number)
        };
        let offsets = numbers.iter().map(|number| match folds(number) {
            true => number.offset,
            false => number.offset_from(slopes, position),
        });
        let Bounds { low, high } = offsets.reduce(Bounds::hull).unwrap_or(Bounds::ALL);
        let edge = match self.kernel.bindings[binding].border {
            _ if numbers.iter().any(folds) => Edge::Folds,
            _ if writes || numbers.iter().all(is_inside) => Edge::Stops,
            Border::Wrap => Edge::Wraps,
            Border::Mirror => Edge::Mirrors,
            Border::Clamp | Border::Constant => Edge::Stops,
        };
        Line {
            slope,
            low,
            high,
            edge,
        }
    }
}
