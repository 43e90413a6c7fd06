//! `--check`: the report that a checked launch fills.

use super::DeviceCode;
use super::template::Values;
use crate::diagnostic::Diagnostic;
use crate::kernel::{Kernel, Kind};
use crate::source::Span;
use crate::transform::Checks;

/// Records that each channel of the report keeps.
const RING: usize = 64;
const RECORD: usize = 5;
const CHANNEL: usize = 2 + RECORD * RING;

pub(super) const ATOMIC_HELP: &str = "use an atomic function, as in `atomic_add(@count.data, 1)` or `atomic_add_float(@sum.data, x)`";

/// The ways to go wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// An index was out of range.
    OutOfRange,
    /// A NaN or an infinity was written.
    NotFinite,
    /// Two elements updated one number with no atomic function.
    Race,
}

/// The first fault of one kind in one binding, during one launch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CheckRecord {
    /// What went wrong.
    pub fault: Fault,
    /// The binding, unless it is about other memory.
    pub binding: Option<usize>,
    /// The name of that other memory, if it has one.
    pub array: Option<String>,
    /// The `@elemnum` of the work-item.
    pub element: usize,
    /// The access in the text.
    pub span: Span,
    /// The index, or the position in a grid. For a race, the number and the other element.
    pub index: [i32; 3],
}

/// The report has two channels for each binding and for other memory, one more for each binding's races, and then
/// the notes of who updated what.
#[derive(Clone, Debug)]
pub(super) struct Report {
    pub checks: Checks,
    pub bindings: usize,
}

fn first_race_channel(bindings: usize) -> usize {
    2 * (bindings + 1)
}

fn start_of_notes(bindings: usize) -> usize {
    (first_race_channel(bindings) + bindings) * CHANNEL
}

/// The functions that fill the report of a kernel with so many `bindings`.
pub(super) fn support(bindings: usize) -> String {
    let mut values = Values::default();
    values
        .set("RING", RING)
        .set("RACES", first_race_channel(bindings))
        .set("NOTES", start_of_notes(bindings));
    values.fill(include_str!("templates/check.cl"))
}

impl Fault {
    /// What to do about it, where that is the same for every kernel.
    fn advice(self) -> Option<&'static str> {
        (self == Self::Race).then_some(ATOMIC_HELP)
    }
}

impl DeviceCode {
    /// The number of `int`s in the report of a checked launch.
    pub fn report_length(&self) -> usize {
        self.report.as_ref().map_or(0, |report| {
            start_of_notes(report.bindings) + report.checks.watched
        })
    }

    /// What a checked launch reported.
    pub fn check_records(&self, words: &[i32]) -> Vec<CheckRecord> {
        let Some(Report { checks, bindings }) = &self.report else {
            return Vec::new();
        };
        let first = |(channel, words): (usize, &[i32])| {
            let record = words[2..]
                .chunks_exact(RECORD)
                .take(words[1] as usize)
                .min_by_key(|record| record[0])?;
            let site = checks.sites.get(record[1] as usize)?;
            let (fault, subject) = match channel.checked_sub(first_race_channel(*bindings)) {
                Some(binding) => (Fault::Race, binding),
                None => (
                    [Fault::OutOfRange, Fault::NotFinite][channel % 2],
                    channel / 2,
                ),
            };
            Some(CheckRecord {
                fault,
                binding: Some(subject).filter(|subject| subject < bindings),
                array: site.array.clone(),
                element: record[0] as usize,
                span: site.span,
                index: [record[2], record[3], record[4]],
            })
        };
        let channels = words
            .chunks_exact(CHANNEL)
            .take(start_of_notes(*bindings) / CHANNEL);
        channels.enumerate().filter_map(first).collect()
    }
}

impl CheckRecord {
    /// That the write at `span` gave NaN or infinity to `element` of `binding`, whose data has `size`.
    pub fn not_finite(binding: usize, element: usize, size: [usize; 3], span: Span) -> Self {
        Self {
            fault: Fault::NotFinite,
            binding: Some(binding),
            array: None,
            element,
            span,
            index: super::placement::position(element, size).map(|at| at as i32),
        }
    }

    /// The fault with its line in `kernel`. `shapes` describes each binding's data, and `when` the launch.
    pub fn explain(&self, kernel: &Kernel, shapes: &[String], when: &str) -> String {
        let binding = self.binding.map(|number| &kernel.bindings[number]);
        let name = binding.map(|binding| &binding.name).or(self.array.as_ref());
        let name = name.map_or("a pointer".to_owned(), |name| format!("`{name}`"));
        let through_pointer = self
            .binding
            .is_none_or(|number| kernel.usage(number).raw.is_some());
        let index = match (binding.map(|binding| binding.kind), self.index) {
            (Some(Kind::Layer), [x, y, _]) if !through_pointer => format!("({x}, {y})"),
            (Some(Kind::Volume), [x, y, z]) if !through_pointer => format!("({x}, {y}, {z})"),
            (_, [index, ..]) => index.to_string(),
        };
        let (element, shape) = (
            self.element,
            self.binding.and_then(|number| shapes.get(number)),
        );
        let (message, more) = match self.fault {
            Fault::NotFinite => (
                format!("{name} is given NaN or infinity at element {element}"),
                None,
            ),
            Fault::OutOfRange => (
                format!("index {index} is out of range for {name} at element {element}"),
                shape.map(|shape| format!("{name} is {shape}")),
            ),
            Fault::Race => {
                let [number, other, _] = self.index;
                let (one, other) = (element.min(other as usize), element.max(other as usize));
                let message = format!(
                    "elements {one} and {other} both update number {number} of {name}, so updates are lost"
                );
                (message, self.fault.advice().map(str::to_owned))
            }
        };
        let more = more.map(|more| format!("; {more}")).unwrap_or_default();
        let diagnostic = Diagnostic::at(self.span, message).help(format!("first {when}{more}"));
        kernel.explain(&diagnostic).to_string()
    }
}
