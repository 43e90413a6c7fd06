//! General code: one program for data of any size.
//!
//! A general placement has a stand-in for each size that may vary. That is an upper bound of the size, so what the
//! analyses prove of positions holds, and it is equal for equal sizes, so data that lines up still does. Code is
//! generated from stand-ins alone, and names each as an argument.

use super::placement::{Linear, Place, Placement, Residence, Storage, Write};
use super::{DeviceCode, Fusion, Generator, Schedule, Stage};
use crate::diagnostic::Error;
use crate::front::{Facts, Question};
use crate::ir::{Lifetime, Op};
use crate::kernel::{Border, Kind, Tuple};
use crate::nest::SHORTEST_SIDE;
use crate::remark::Remark;
use crate::source::Span;

const SUBJECT: &str = "general code";
/// No size may reach these: that of data with one axis that varies, and the side of any other.
const LONGEST_LINE: usize = 1 << 28;
const LONGEST_SIDE: usize = 32_700;
const MOST_SIZES: usize = 12;
/// Every index into a smaller buffer is an `int`.
pub(crate) const MOST_BYTES: usize = 1 << 30;
/// The most programs whose code is kept.
const REMEMBERED: usize = 64;

/// A schedule that serves for other sizes too.
#[derive(Clone, Debug)]
pub struct General {
    /// It takes the same arguments, and [`Slot::Size`](super::Slot::Size)s.
    pub schedule: Schedule,
    /// Those, for the data at hand.
    pub sizes: Vec<usize>,
    /// That it was applied, for when it is.
    pub remark: Remark,
}

/// The ways for numbers to lie whose strides follow from the size.
#[derive(Clone, Copy, PartialEq)]
enum Arrangement {
    Dense,
    BottomUp,
    Bordered,
}

impl Arrangement {
    fn of(linear: Linear, size: [usize; 3]) -> Option<Self> {
        let mut all = [Self::Dense, Self::BottomUp, Self::Bordered].into_iter();
        all.find(|arrangement| arrangement.resize(linear, size) == linear && !linear.planar)
    }

    fn resize(self, linear: Linear, size: [usize; 3]) -> Linear {
        let arrange = match self {
            Self::Dense => Linear::dense,
            Self::BottomUp => Linear::bottom_up,
            Self::Bordered => Linear::bordered,
        };
        let Linear {
            strides, offset, ..
        } = arrange(linear.scalar, linear.channels, size);
        Linear {
            strides,
            offset,
            ..linear
        }
    }
}

/// The sizes that have been given a stand-in, each with its axis and its bound.
#[derive(Default)]
struct Variables(Vec<[usize; 3]>);

impl Variables {
    fn stand_ins(&self) -> Vec<usize> {
        let each = self.0.iter().enumerate();
        each.map(|(number, &[.., bound])| bound - number).collect()
    }

    /// `size`, with stand-ins where it `may_vary`. It must not be so long as to be taken for one.
    fn replace(&mut self, mut size: [usize; 3], may_vary: bool) -> Option<[usize; 3]> {
        let may_vary = may_vary && !size.contains(&0);
        let is_line = size.iter().filter(|&&side| side > 1).count() == 1;
        let varies = size.map(|side| may_vary && side >= if is_line { 2 } else { SHORTEST_SIDE });
        let bound = match varies.iter().filter(|&&varies| varies).count() {
            1 => LONGEST_LINE,
            _ => LONGEST_SIDE,
        };
        for (axis, side) in size.iter_mut().enumerate() {
            let is_taken = (LONGEST_SIDE - MOST_SIZES..=LONGEST_SIDE).contains(side);
            let longest = if varies[axis] { bound } else { LONGEST_LINE };
            if *side >= longest - MOST_SIZES || is_taken && !varies[axis] {
                return None;
            } else if varies[axis] {
                let variable = [*side, axis, bound];
                let known = self.0.iter().position(|&other| other == variable);
                self.0.extend(known.is_none().then_some(variable));
                *side = bound - known.unwrap_or(self.0.len() - 1);
            }
        }
        (self.0.len() <= MOST_SIZES).then_some(size)
    }

    fn place(&mut self, place: &Place, may_vary: bool) -> Option<Place> {
        let mut general = Place {
            size: self.replace(place.size, may_vary)?,
            ..place.clone()
        };
        if place.entries.is_some() {
            general.entries = Some(self.replace(place.extent(), may_vary)?[0]);
        }
        let extent = general.extent();
        let resize = |storage: Storage| match storage {
            Storage::Default(_) => Some(storage),
            Storage::Rgb(_) => None,
            Storage::Linear(linear) => {
                let fits = linear.bytes(place.extent()) < MOST_BYTES;
                let arrangement = Arrangement::of(linear, place.extent()).filter(|_| fits)?;
                Some(Storage::Linear(arrangement.resize(linear, extent)))
            }
        };
        general.storage = resize(place.storage)?;
        if let Write::Fresh(storage) = place.write {
            general.write = Write::Fresh(resize(storage)?);
        }
        Some(general)
    }

    fn placement(&mut self, generator: &Generator) -> Option<Placement> {
        let (mut general, old) = (generator.placement.clone(), generator.placement.domain);
        general.domain = old.resized(self.replace(old.size(), old.count() < MOST_BYTES)?);
        for (number, place) in general.places.iter_mut().enumerate() {
            let Some(place) = place else { continue };
            let is_table = |alias: usize| {
                let binding = &generator.kernel.bindings[alias];
                binding.kind == Kind::Ramp || binding.kind.is_detail()
            };
            // A table that elements combine their values in is private to a work-item, which needs its size.
            let is_tally = generator.data_usage(number).writes_raw.is_some();
            let is_fixed = place.size != old.size() && is_tally;
            *place = self.place(place, !is_fixed && !generator.aliases(number).any(is_table))?;
        }
        Some(general)
    }
}

impl Schedule {
    /// This for any size of data, or the stage that needs its sizes, and why.
    pub fn generalize(&self) -> Result<Result<General, (&Stage, Remark)>, Error> {
        let mut schedule = self.clone();
        let (originals, stages) = match (self, &mut schedule) {
            (Self::Single(original), Self::Single(stage)) => (vec![original], vec![stage]),
            (Self::Fused(originals), Self::Fused(Fusion { stages })) => (
                Vec::from_iter(originals.stages.iter().map(|stage| &stage.0)),
                Vec::from_iter(stages.iter_mut().map(|stage| &mut stage.0)),
            ),
            _ => {
                let (stage, text) = (self.last_stage(), "this schedule is made for one size");
                return Ok(Err((stage, Remark::missed(SUBJECT, stage.span(), text))));
            }
        };
        let (mut variables, mut placements) = (Variables::default(), Vec::new());
        for stage in originals {
            let generator = stage.generator()?;
            let placement = variables.placement(&generator);
            let (span, text) =
                match placement.map(|placement| (generator.needs_sizes(&placement), placement)) {
                    Some((None, placement)) => {
                        placements.push(placement);
                        continue;
                    }
                    Some((Some(reason), _)) => reason,
                    None => (
                        stage.span(),
                        "the data is very large, or is a video's frame",
                    ),
                };
            return Ok(Err((stage, Remark::missed(SUBJECT, span, text))));
        }
        for (stage, placement) in stages.into_iter().zip(placements) {
            stage.placement = Placement {
                stand_ins: variables.stand_ins(),
                ..placement
            };
        }
        let text = "sizes are arguments, so other sizes compile nothing";
        Ok(Ok(General {
            remark: Remark::applied(SUBJECT, self.last_stage().span(), text),
            schedule,
            sizes: variables.0.iter().map(|variable| variable[0]).collect(),
        }))
    }

    /// What `generate` gives for this general schedule, which it is asked for once.
    pub(super) fn remembered(
        &self,
        generate: impl FnOnce() -> Result<DeviceCode, Error>,
    ) -> Result<DeviceCode, Error> {
        use std::sync::{Mutex, PoisonError};
        static KNOWN: Mutex<Vec<(Schedule, DeviceCode)>> = Mutex::new(Vec::new());
        let known = || KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, code)) = known().iter().find(|(other, _)| other == self) {
            return Ok(code.clone());
        }
        let (code, mut known) = (generate()?, known());
        let oldest = known.len().saturating_sub(REMEMBERED - 1);
        known.splice(..oldest, []);
        known.push((self.clone(), code.clone()));
        Ok(code)
    }
}

impl Generator<'_> {
    /// Where the block needs those sizes when it is compiled that are `general`, and what for.
    fn needs_sizes(&self, general: &Placement) -> Option<(Span, &'static str)> {
        let (program, whole) = (self.program(), self.block.span);
        let is_size = |op: &Op| match op {
            Op::Access(_, method) => method.name == "res",
            Op::Global(name) => *name == "res",
            _ => false,
        } || Question::of(op).is_some_and(|question| question.is_of_size());
        let constants = (program.variables.iter())
            .filter(|variable| variable.lifetime == Lifetime::Program)
            .filter_map(|variable| variable.initial);
        let mut within = constants.flat_map(|initial| program.tree(initial));
        let is_coarse = |number: usize| {
            self.kernel.bindings[number].kind == Kind::Layer
                && !self.is_aligned(number)
                && self.data_usage(number).writes_own.is_some()
        };
        if self.block.grouped || self.has_worksets() {
            let text = "a launch with work-groups or worksets is made for one size";
            Some((self.translated().effects.groups.unwrap_or(whole), text))
        } else if let Some(id) = within.find(|&id| is_size(&program[id].op)) {
            Some((program[id].span, "a constant holds this size"))
        } else if !(self.translation.answers).hold_for(&Facts::of(self.kernel, general)) {
            Some((whole, "an `#if` or an array's length depends on a size"))
        } else {
            let text = "this writes a layer of another size than it runs over";
            let mut numbers = 0..self.kernel.bindings.len();
            numbers.any(is_coarse).then_some((whole, text))
        }
    }

    /// Whether every index at which the block loads from the data of binding `number` has been clamped, whatever
    /// the branches around the load say. The accessors of whole elements see to that.
    pub(super) fn is_clamped(&self, number: usize) -> bool {
        let program = self.program();
        let is_plain = |alias: usize| {
            let binding = &self.kernel.bindings[alias];
            let is_part = |&id: &crate::ir::Id| matches!(program[id].op, Op::Access(own, method) if own == alias && method.name.starts_with("comp"));
            binding.value_type.tuple != Tuple::List
                && binding.border != Border::Constant
                && (self.is_aligned(alias) || self.place(alias).write != Write::Copied)
                && !program.reached_nodes().iter().any(is_part)
        };
        self.data_usage(number).raw.is_none() && self.aliases(number).all(is_plain)
    }
}

/// Writes sizes in code: as they are, or as the arguments that they stand in for.
#[derive(Clone, Copy)]
pub(super) struct Sizes<'a> {
    pub stand_ins: &'a [usize],
    /// What leads to an argument where the code stands.
    pub prefix: &'static str,
}

impl Sizes<'_> {
    /// The name of argument number `number`, less what leads to it.
    pub fn name(number: usize) -> String {
        format!("size_{number}")
    }

    /// That of the argument that `side` stands in for, if it does.
    pub fn variable(self, side: usize) -> Option<String> {
        let number = self.stand_ins.iter().position(|&other| other == side)?;
        Some(format!("{}{}", self.prefix, Self::name(number)))
    }

    pub fn vary(self, sides: &[usize]) -> bool {
        sides.iter().any(|side| self.stand_ins.contains(side))
    }

    pub fn side(self, side: usize) -> String {
        self.shifted(side, 0)
    }

    /// `side + by`
    pub fn shifted(self, side: usize, by: i64) -> String {
        match self.variable(side) {
            Some(name) if by == 0 => name,
            Some(name) => format!("({name} {} {})", if by < 0 { '-' } else { '+' }, by.abs()),
            None => (side as i64 + by).to_string(),
        }
    }

    pub fn longest(self, sides: [usize; 2]) -> String {
        match self.vary(&sides) {
            true => format!("max({}, {})", self.side(sides[0]), self.side(sides[1])),
            false => sides[0].max(sides[1]).to_string(),
        }
    }

    pub fn product(self, sides: &[usize]) -> String {
        match self.vary(sides) {
            true => product(sides.iter().map(|&side| self.side(side))),
            false => sides.iter().product::<usize>().to_string(),
        }
    }

    /// The sides of what lies in the buffer, any border included, and how wide that border is.
    fn outer(self, linear: Linear, size: [usize; 3]) -> [(String, i64); 3] {
        let is_bordered = Arrangement::of(linear, size) == Some(Arrangement::Bordered);
        size.map(|side| {
            let border = i64::from(is_bordered && side > 1);
            (self.shifted(side, 2 * border), border)
        })
    }

    /// The elements in a buffer that holds `size` of them.
    pub fn elements(self, linear: Linear, size: [usize; 3]) -> String {
        product(self.outer(linear, size).map(|(side, _)| side))
    }

    /// Where the element at `position` starts, if a size varies.
    pub fn index(self, linear: Linear, size: [usize; 3], position: [&str; 3]) -> Option<String> {
        if !self.vary(&size) || linear.residence != Residence::Global {
            return None;
        }
        let (outer, is_flipped) = (self.outer(linear, size), linear.strides[1] < 0);
        let along = |axis: usize| match outer[axis].1 {
            _ if axis == 1 && is_flipped => {
                format!("{} - {}", self.shifted(size[1], -1), position[1])
            }
            0 => position[axis].to_owned(),
            border => format!("{} + {border}", position[axis]),
        };
        let mut axes = (0..3).rev().filter(|&axis| axis == 0 || size[axis] > 1);
        let outermost = along(axes.next()?);
        let number = axes.fold(outermost, |later, axis| {
            format!("{} + {} * ({later})", along(axis), outer[axis].0)
        });
        Some(match linear.channels {
            1 => number,
            channels => format!("({number}) * {channels}"),
        })
    }

    /// The three strides and the offset.
    pub fn steps(self, linear: Linear, size: [usize; 3]) -> [String; 4] {
        let [x, y, z] = linear.strides;
        if !self.vary(&size) {
            return [x, y, z, linear.offset].map(|number| number.to_string());
        }
        let sides = self.outer(linear, size).map(|(side, _)| side);
        let strides = [0, 1, 2].map(|axis| {
            let factor = linear.strides[axis].signum() * linear.channels as i64;
            product(sides[..axis].iter().cloned().chain([factor.to_string()]))
        });
        let whole = Linear {
            residence: Residence::Global,
            ..linear
        };
        let offset = self.index(whole, size, ["0"; 3]).unwrap_or_default();
        let [x, y, z] = strides;
        [x, y, z, format!("({offset})")]
    }
}

fn product(factors: impl IntoIterator<Item = String>) -> String {
    let factors = Vec::from_iter(factors.into_iter().filter(|factor| factor != "1"));
    match &factors[..] {
        [] => "1".to_owned(),
        [only] => only.clone(),
        _ => format!("({})", factors.join(" * ")),
    }
}

impl Placement {
    /// For code that has the context at hand.
    pub(super) fn sizes(&self) -> Sizes<'_> {
        Sizes {
            stand_ins: &self.stand_ins,
            prefix: "kb->",
        }
    }

    /// For code that has the entry's parameters at hand.
    pub(super) fn parameter_sizes(&self) -> Sizes<'_> {
        Sizes {
            prefix: "kb_",
            ..self.sizes()
        }
    }

    /// Whether its code serves for other sizes too.
    pub fn is_general(&self) -> bool {
        !self.stand_ins.is_empty()
    }
}
