//! `--check`: the report that a checked launch fills.

use super::DeviceCode;
use super::template::Values;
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
    pub fn advice(self) -> Option<&'static str> {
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
